"""Formulas: the operator table, the formula type, parsing, printing and canonical form."""
