"""Formulas as trees over monomial leaves, which the search and the networks share."""
