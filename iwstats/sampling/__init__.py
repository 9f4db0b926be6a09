"""The Monte Carlo pipeline. It never imports `theory`: each is the other's witness."""

from iwstats.sampling.data import DataSets, draw

__all__ = ["DataSets", "draw"]
