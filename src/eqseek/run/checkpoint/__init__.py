"""What a run keeps of itself, so that another can go on from it."""
