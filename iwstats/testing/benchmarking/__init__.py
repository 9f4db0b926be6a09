"""Timing implementations of one estimator, once they have been shown to agree."""
