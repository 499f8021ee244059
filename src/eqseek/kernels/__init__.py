"""Compiled evaluation, Jacobians and least squares."""
