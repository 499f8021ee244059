"""Where tasks run: in place, on threads, in processes or on a cluster. The answer is the same."""
