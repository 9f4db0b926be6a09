"""The exact sampling distribution of the weighted estimate, in one dimension."""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from iwstats import validation
from iwstats.domains import Floats, check_overlap
from iwstats.problem import Problem, as_problem
from iwstats.theory.formulas import target_risk
from iwstats.theory.law import SAME, Law, law_of
from iwstats.theory.sums import Sum
from iwstats.theory.univariate import UnivariateTerm

MAX_N = 10**7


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
        sums, (atoms, masses) = self.n * np.clip(t, -1, 1e291), self._sum.atoms
        if strict:
            count = np.searchsorted(atoms, sums * (1 - SAME), "left")
        else:
            count = np.searchsorted(atoms, sums * (1 + SAME), "right")
        total = np.append(0, masses.cumsum())[count] + self._sum.smooth_cdf(sums)
        return np.where(t > self._sum.law.whole.high.max() * (1 + SAME), 1, np.clip(total, 0, 1))

    def _pdf(self, t: Floats) -> Floats:
        sums = self.n * np.clip(t, -1, 1e291)
        step = np.maximum(1e-3 * np.abs(sums - self._sum.start), 1e-290)
        rise = self._sum.smooth_cdf(sums + step) - self._sum.smooth_cdf(sums - step)
        return np.asarray(np.maximum(self.n * rise / (2 * step), 0))

    def _ppf(self, q: Floats) -> Floats:
        if ((q < 0) | (q > 1)).any():
            raise ValueError(f"q must be from 0 to 1, not {q[(q < 0) | (q > 1)][0]:g}")
        start, law = self._sum.start / self.n, self._sum.law
        # Floats are ordered as their bits are, so this bisects over all scales at once.
        low = np.full(len(q), -1)
        high = np.full(len(q), max(law.whole.high.max() * (1 + 2 * SAME) - start, 0)).view(np.int64)
        while (high - low > 2**12).any():
            middle = low + (high - low + 1) // 2
            reached = self._cdf(start + middle.view(np.float64)) >= q - 1e-13
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        t = start + np.where(low < 0, 0, high).view(np.float64)
        atoms = np.append(self._sum.atoms[0] / self.n, np.inf)
        nearest = atoms[np.searchsorted(atoms, t * (1 - 3 * SAME))]
        t = np.where(nearest <= t * (1 + 3 * SAME), nearest, t)
        return np.select([q == 0, q == 1], law.support, t)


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
    if n > MAX_N:
        raise ValueError(f"the sample size is over the limit of {MAX_N:,}: raise rtol")
    if not len(law.atoms.mass):
        return n
    return _first_tooth(coverage, confidence, n, 1 / max(1 - law.atoms.mass.max(), 1 / 32))


@lru_cache(maxsize=16)
def _law(problem: Problem) -> Law:
    if problem.dimension > 1:
        raise ValueError(
            f"the exact distribution needs a problem in one dimension, not {problem.dimension}: "
            "use iwstats.simulate"
        )
    source, target = problem.source_domain, problem.target_domain
    if not problem.is_gaussian:
        check_overlap(source, target)
    return law_of(UnivariateTerm(source, target, problem.theta, problem.slope, problem.loss))


@np.errstate(all="ignore")
def _elementwise(function: Callable[[Floats], Floats], name: str, values: ArrayLike) -> Any:
    values = validation.floats(name, values)
    if np.isnan(values).any():
        raise ValueError(f"{name} must be a number, not NaN")
    out = function(values.ravel()).reshape(values.shape)
    return out if out.ndim else float(out)


def _crossing(coverage: Callable[[int], float], confidence: float) -> int:
    """An n that reaches the confidence where n - 1 does not; over MAX_N if that does not."""
    low, high = 0, 1
    while coverage(high) < confidence:
        if high == MAX_N:
            return MAX_N + 1
        low, high = high, min(16 * high, MAX_N)

    def score(chance: float) -> float:
        """About linear in ln n, as for a normal estimate."""
        return float(np.log(special.erfinv(np.clip(chance, 1e-9, 1 - 1e-9))))

    for step in range(200):
        if high - low == 1:
            break
        under, over = score(coverage(low)), score(coverage(high))
        share = 0.5 if step % 4 == 3 else (score(confidence) - under) / max(over - under, 1e-12)
        middle = min(max(round(low * (high / low) ** share), low + 1), high - 1)
        low, high = (middle, high) if coverage(middle) < confidence else (low, middle)
    return high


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
