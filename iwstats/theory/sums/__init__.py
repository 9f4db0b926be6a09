"""The law of a sum of independent terms. What a lattice would smear is worked out exactly."""
