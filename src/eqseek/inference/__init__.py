"""Fits forms that are given, with no search: templates, groups, likelihoods, bands and checks."""
