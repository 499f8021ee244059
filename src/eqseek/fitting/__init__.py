"""Fits the constants of a given model."""
