"""What a command does, apart from any terminal. The command line and the page share it."""
