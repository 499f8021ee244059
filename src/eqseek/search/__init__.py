"""Proposers that search."""
