"""The search for a system of differential equations."""
