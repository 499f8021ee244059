"""Where tasks run. The answer is the same everywhere."""
