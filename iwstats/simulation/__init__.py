"""The sampling distribution of an estimator, by Monte Carlo."""

from iwstats.simulation.result import Simulation
from iwstats.simulation.simulating import simulate

__all__ = ["Simulation", "simulate"]
