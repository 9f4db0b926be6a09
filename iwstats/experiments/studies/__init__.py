"""Studies of what the paper leaves open. Each module is a script."""
