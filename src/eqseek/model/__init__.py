"""Formulas with their constants: free, fixed, named, bounded, or one for each group."""
