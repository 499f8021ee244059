"""The rows to explain, and what the user knows of them."""
