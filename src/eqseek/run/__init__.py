"""Assembles proposers and drives them within a budget."""
