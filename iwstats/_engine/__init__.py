"""The Monte Carlo engine. It never imports `theory`, so that each can witness the other."""
