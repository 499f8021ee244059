"""What networks read and write, with no torch: vocabularies, grammar masks and point sets."""
