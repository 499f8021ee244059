"""The server: who may reach it, and the files that go in and out."""
