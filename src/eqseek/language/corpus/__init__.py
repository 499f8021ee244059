"""A corpus of random expressions with prompts, for a language model to learn from."""
