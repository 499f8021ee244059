"""What a run returns: the record, its equations and bands, and the model file."""
