"""The least sample size at which the weighted estimate is likely to be near the risk."""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from itertools import pairwise

import numpy as np

from iwstats import validation
from iwstats.definitions.problem import ShiftProblem, as_problem
from iwstats.theory.distribution import MAX_N, SamplingDistribution
from iwstats.theory.formulas import target_risk

_BRACKETS = (0, *(10**k for k in range(8)))  # the search first finds the decade, up to MAX_N
# How far a search for the least n looks at each size, by what one size costs.
_LONGEST_TOOTH, _LONGEST_BINOMIAL_TOOTH = 32, 2000
_FEW_POINTS = 8  # with atoms, each size up to this is tried

Coverage = Callable[[int], float]


@np.errstate(all="ignore")
def required_sample_size(problem: ShiftProblem, rtol: float = 0.1, confidence: float = 0.95) -> int:
    """The least n with P(|estimate - R| ≤ rtol · |R|) ≥ confidence, for the weighted estimate.

    Examples
    --------
    >>> from iwstats import Problem
    >>> required_sample_size(Problem.paper(), rtol=0.1, confidence=0.95)
    83
    """
    rtol = validation.number("rtol", rtol, above=0)
    confidence = validation.number("confidence", confidence, above=0, below=1 - 1e-5)
    atoms, risk = as_problem(problem).terms.points.law.atoms, target_risk(problem)
    if risk == math.inf:
        raise ValueError("the target risk is infinite, so no sample size comes within rtol of it")
    low, high = risk - rtol * abs(risk), risk + rtol * abs(risk)

    @cache
    def coverage(n: int) -> float:
        distribution = SamplingDistribution(problem, n)
        return float(distribution.cdf(high) - distribution.below(low))

    if not len(atoms.mass):
        return _crossing(coverage, confidence)
    # A few points can be enough where more are not, if they are likely to miss a rare term.
    for n in range(1, _FEW_POINTS + 1):
        if coverage(n) >= confidence:
            return n
    if risk == 0:
        raise ValueError("the target risk is 0, so no sample size comes within rtol of it")
    # A tooth lasts until one more term is expected off the main atom.
    is_binomial = len(atoms.mass) == 2 and atoms.total > 1 - 1e-9
    longest = _LONGEST_BINOMIAL_TOOTH if is_binomial else _LONGEST_TOOTH
    period = min(np.reciprocal(np.abs(1 - atoms.mass.max())), longest)
    return _first_tooth(coverage, confidence, _crossing(coverage, confidence), period)


def _crossing(coverage: Coverage, confidence: float) -> int:
    """An n that reaches the confidence where n - 1 does not."""
    for low, high in pairwise(_BRACKETS):
        if coverage(high) >= confidence:
            return bisect_left(range(high), confidence, low + 1, key=coverage)
    raise ValueError(f"the sample size is over the limit of {MAX_N:,}: raise rtol")


def _first_tooth(coverage: Coverage, confidence: float, n: int, period: float) -> int:
    """Atoms make the coverage a saw, so look back until its teeth are well under the line."""
    tooth, clear = 0.0, 0
    for size in range(n - 1, 0, -1):
        tooth = max(tooth, coverage(size) - coverage(size + 1))
        clear = clear + 1 if coverage(size) < confidence - tooth else 0
        n = size if coverage(size) >= confidence else n
        if clear > 2 * period:
            break
    return n
