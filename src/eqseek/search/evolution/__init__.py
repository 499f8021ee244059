"""Genetic programming over trees whose leaves are monomials."""
