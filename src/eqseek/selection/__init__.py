"""Scores fits by description length, keeps the front, and gives the verdict."""
