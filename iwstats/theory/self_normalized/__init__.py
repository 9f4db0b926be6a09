"""The exact moments of the self-normalised estimate."""
