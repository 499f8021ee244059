"""What the page knows and does. Nothing here imports a library for the web."""
