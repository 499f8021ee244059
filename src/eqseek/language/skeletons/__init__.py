"""Skeletons over monomial leaves: what the large set network reads, writes and learns from."""
