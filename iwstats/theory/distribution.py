"""The exact sampling distribution of the weighted estimate, in one dimension."""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from iwstats import validation
from iwstats.arrays import Floats
from iwstats.problems.linear import Problem, as_problem
from iwstats.theory.formulas import target_risk
from iwstats.theory.law import SAME, Law
from iwstats.theory.sums import Sum

MAX_N = 10**7
_BRACKETS = (0, *(10**k for k in range(8)))
_BITS = 2 ** np.arange(62, -1, -1)
_PDF_WINDOW = 1e-3
_ROUNDING = 1e-13  # of a sum of masses
_NEAR_ATOM = 3 * SAME
_LONGEST_TOOTH = 32


class SamplingDistribution:
    """The law of mean(w ℓ) over n source points. Its methods take a number or an array."""

    def __init__(self, problem: Problem, n: int) -> None:
        self.problem, self.n = problem, n
        self._sum = Sum(_law(problem), n)

    def __repr__(self) -> str:
        return f"SamplingDistribution({self.problem!r}, n={self.n})"

    def cdf(self, t: ArrayLike) -> Any:
        """P(estimate ≤ t)."""
        return _elementwise(self._cdf, "t", t)

    def pdf(self, t: ArrayLike) -> Any:
        """The density at t. Atoms, such as 0-1 loss has, show in `cdf` alone."""
        return _elementwise(self._pdf, "t", t)

    def ppf(self, q: ArrayLike) -> Any:
        """The least t with cdf(t) ≥ q."""
        return _elementwise(self._ppf, "q", q)

    def _cdf(self, t: Floats, *, strict: bool = False) -> Floats:
        atoms, masses = self._sum.atoms
        sums, beyond = self.n * t, t > self._sum.law.whole.high.max() * (1 + SAME)
        edges = sums * (1 - SAME) if strict else np.nextafter(sums * (1 + SAME), np.inf)
        total = np.append(0, masses.cumsum())[np.searchsorted(atoms, edges)]
        total[~beyond] += self._sum.smooth_cdf(sums[~beyond])
        return np.where(beyond, 1, total.clip(0, 1))

    def _pdf(self, t: Floats) -> Floats:
        sums = self.n * t
        step = _PDF_WINDOW * (sums - self._sum.start)
        rise = self._sum.smooth_cdf(sums + step) - self._sum.smooth_cdf(sums - step)
        return np.asarray(np.fmax(self.n * rise / (2 * step), 0))

    def _ppf(self, q: Floats) -> Floats:
        if len(wrong := q[(q < 0) | (q > 1)]):
            raise ValueError(f"q must be from 0 to 1, not {wrong[0]:g}")
        start, bits = self._sum.start / self.n, np.zeros(len(q), np.int64)
        # Floats are ordered as their bits are, so this bisects over all scales at once.
        for bit in _BITS:
            bits += bit * (self._cdf(start + (bits + bit - 1).view(float)) < q - _ROUNDING)
        t = start + bits.view(float)
        atoms = np.append(self._sum.atoms[0] / self.n, np.inf)
        nearest = atoms[np.searchsorted(atoms, t)]
        t = np.where(nearest - t <= _NEAR_ATOM * t, nearest, t)
        return np.select([q == 0, q == 1], self._sum.law.support, t)


@np.errstate(all="ignore")
def sampling_distribution(problem: Problem, n: int) -> SamplingDistribution:
    """The distribution of the weighted estimate from `n` points, with `cdf`, `pdf` and `ppf`.

    It needs no finite moment. The CDF is right to 1e-5. The problem must have one dimension.

    Examples
    --------
    >>> round(sampling_distribution(Problem.paper(), 8).ppf(0.5), 4)
    0.7319
    """
    return SamplingDistribution(as_problem(problem), validation.count("n", n, most=MAX_N))


@np.errstate(all="ignore")
def underestimation_probability(problem: Problem, n: int) -> float:
    """The probability that the weighted estimate from `n` points is strictly under the risk.

    Examples
    --------
    >>> round(underestimation_probability(Problem.paper(), 2), 4)
    0.6751
    """
    distribution = sampling_distribution(problem, n)
    return float(distribution._cdf(np.array([target_risk(problem)]), strict=True)[0])


@np.errstate(all="ignore")
def required_sample_size(problem: Problem, rtol: float = 0.1, confidence: float = 0.95) -> int:
    """The least n with P(|estimate - R| ≤ rtol · R) ≥ confidence, for the weighted estimate.

    Examples
    --------
    >>> required_sample_size(Problem.paper(), rtol=0.1, confidence=0.95)
    83
    """
    rtol = validation.number("rtol", rtol, above=0)
    confidence = validation.number("confidence", confidence, above=0, below=1 - 1e-5)
    law, risk = _law(as_problem(problem)), target_risk(problem)
    if risk == math.inf:
        raise ValueError("the target risk is infinite, so no sample size comes within rtol of it")

    @cache
    def coverage(n: int) -> float:
        cdf, ends = SamplingDistribution(problem, n)._cdf, risk * np.array([[1 - rtol], [1 + rtol]])
        return float((cdf(ends[1]) - cdf(ends[0], strict=True))[0])

    n = _crossing(coverage, confidence)
    if not len(law.atoms.mass):
        return n
    # A tooth lasts until one more term is expected off the main atom.
    period = min(np.reciprocal(np.abs(1 - law.atoms.mass.max())), _LONGEST_TOOTH)
    return _first_tooth(coverage, confidence, n, period)


def _law(problem: Problem) -> Law:
    return problem.terms.points.law


@np.errstate(all="ignore")
def _elementwise(function: Callable[[Floats], Floats], name: str, values: ArrayLike) -> Any:
    values = validation.floats(name, values)
    if np.isnan(values).any():
        raise ValueError(f"{name} must be a number, not NaN")
    out = function(values.ravel()).reshape(values.shape)
    return out if out.ndim else float(out)


def _crossing(coverage: Callable[[int], float], confidence: float) -> int:
    """An n that reaches the confidence where n - 1 does not."""
    for low, high in pairwise(_BRACKETS):
        if coverage(high) >= confidence:
            return bisect_left(range(high), confidence, low + 1, key=coverage)
    raise ValueError(f"the sample size is over the limit of {MAX_N:,}: raise rtol")


def _first_tooth(coverage: Callable[[int], float], confidence: float, n: int, period: float) -> int:
    """Atoms make the coverage a saw, so look back until its teeth are well under the line."""
    tooth, clear = 0.0, 0
    for size in range(n - 1, 0, -1):
        tooth = max(tooth, coverage(size) - coverage(size + 1))
        clear = clear + 1 if coverage(size) < confidence - tooth else 0
        n = size if coverage(size) >= confidence else n
        if clear > 2 * period:
            break
    return n
