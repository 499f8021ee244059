"""A fitted system in words, in other languages, and in pictures."""
