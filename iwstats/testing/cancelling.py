"""A control variate for a population's skewness, where two huge tails cancel.

Rare rows of both signs can each add thousands to a skewness whose sum is near zero, and no number
of data sets would measure that difference. But the noise is that of the single rows' cubes, whose
mean over a finite population is known. Subtracting it changes no expectation, whatever the
estimator is.
"""

from collections.abc import Callable

import numpy as np

from iwstats.arrays import Floats
from iwstats.definitions.problem import ShiftProblem
from iwstats.problems.population import Population

_LEAST_CANCELLATION = 3.0  # under this, plain sampling settles the skewness quickly


def row_cubes(population: ShiftProblem) -> Callable[..., Floats] | None:
    """A statistic of mean zero, called like an estimator, or None where none is needed."""
    if not isinstance(population, Population):
        return None
    risk, chances = population.risk(), population.probabilities
    deviations = population.weights * population.loss - risk
    largest = np.abs(deviations).max() or 1.0  # the unit, so that no cube overflows
    deviations /= largest
    net, gross = chances @ deviations**3, chances @ np.abs(deviations) ** 3
    cubed_spread = (chances @ deviations**2) ** 1.5
    if gross <= _LEAST_CANCELLATION * max(abs(net), cubed_spread):
        return None

    def control(loss: Floats, weights: Floats, axis: int = -1) -> Floats:
        terms = (loss * weights - risk) / largest
        return np.asarray(((terms * terms * terms).mean(axis) - net) / gross)

    return control
