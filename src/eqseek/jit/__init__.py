"""Compilation and vector maths. Nothing else imports Numba."""
