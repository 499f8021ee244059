"""What the search's guide reads and writes, and the random problems that it learns from."""
