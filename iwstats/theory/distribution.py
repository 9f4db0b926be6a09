"""The exact sampling distribution of the weighted estimate."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from iwstats import validation
from iwstats.arrays import Floats
from iwstats.definitions.problem import ShiftProblem, UndecidedError, as_problem
from iwstats.theory.formulas import target_risk
from iwstats.theory.sums.laws import SAME

MAX_N = 10**7  # the largest sample whose distribution is worked out
_BITS = 2 ** np.arange(62, -1, -1)  # those of a positive float64, the highest first
_NO_SUM = 1e295  # no estimate is this large, and n times it fits in float64
_PDF_WINDOW = 1e-3  # either side of a point, relative to its distance from the law's lower end
_STEP_WIDTH = 1e-3  # relative, of a step that the finest lattice may fail to resolve
_MASS_ROUNDING = 1e-13  # so that a level which an atom just reaches has that atom as quantile
_RARE = 1e-6  # the chance of a sample whose terms cancel by more than is allowed for
_CANCELLATION = 1e-14  # of the size of terms of both signs, in their sum


class SamplingDistribution:
    """The law of mean(w ℓ) over n source points. Its methods take a number or an array."""

    def __init__(self, problem: ShiftProblem, n: int) -> None:
        self.problem, self.n = problem, n
        self._law = problem.terms.points.law
        self._sum = self._law.sum_of(n)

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

    def below(self, t: ArrayLike) -> Any:
        """P(estimate < t), which is less than `cdf` at an atom."""
        return _elementwise(partial(self._cdf, strict=True), "t", t)

    def _cdf(self, t: Floats, *, strict: bool = False) -> Floats:
        return _decided(self.cdf_or_nan(t, strict=strict))

    @np.errstate(all="ignore")
    def cdf_or_nan(self, t: Floats, *, strict: bool = False) -> Floats:
        """As `cdf` for an array, with NaN where it cannot be decided."""
        (least, greatest), slack = self._law.support, self._slack(t)
        edges = t - slack if strict else np.nextafter(t + slack, np.inf)
        out = np.asarray(t > np.minimum(greatest + slack, _NO_SUM), dtype=np.float64)
        inside = (edges > least) & (out == 0)
        out[inside] = self._sum.cdf(self.n * t[inside], self.n * edges[inside])
        return out.clip(0, 1)

    def _pdf(self, t: Floats) -> Floats:
        sums = self.n * t.clip(-_NO_SUM, _NO_SUM)
        step = _PDF_WINDOW * (sums - self._sum.start)
        rise = _decided(self._sum.smooth_cdf(sums + step) - self._sum.smooth_cdf(sums - step))
        return np.asarray(np.fmax(self.n * rise / (2 * step), 0))

    def _ppf(self, q: Floats) -> Floats:
        if len(wrong := q[(q < 0) | (q > 1)]):
            raise ValueError(f"q must be from 0 to 1, not {wrong[0]:g}")
        start, bits = self._sum.start / self.n, np.zeros(len(q), np.int64)
        # Floats are ordered as their bits are, so this bisects over all scales at once.
        for bit in _BITS:
            probes = start + (bits + bit - 1).view(float)
            masses = self.cdf_or_nan(probes)
            # A step too steep to resolve is narrow, so the mass just past it serves.
            if (steep := np.isnan(masses)).any():
                masses[steep] = self._cdf(probes[steep] + _STEP_WIDTH * (probes[steep] - start))
            bits += bit * (masses < q - _MASS_ROUNDING)
        t = start + bits.view(float)
        # The CDF counts an atom from just under it.
        atoms = np.append(self._sum.atoms.values / self.n, np.inf)
        next_atom = atoms[np.searchsorted(atoms, t)]
        t = np.where(next_atom - t <= 3 * self._slack(t), next_atom, t)
        return np.asarray(np.select([q == 0, q == 1], self._law.support, t) + 0.0)  # not -0.0

    def _slack(self, t: Floats) -> Floats:
        """An estimate this near to t ties with it."""
        return SAME * np.minimum(np.abs(t), _NO_SUM) + _CANCELLATION * self._cancelling

    @cached_property
    def _cancelling(self) -> float:
        """The size of the largest terms of opposite signs that a sample may well hold."""
        if self._law.support[0] >= 0:
            return 0.0
        low, high = self._law.atoms.quantiles(np.array([_RARE / self.n, 1 - _RARE / self.n]))
        return max(min(-float(low), float(high)), 0.0)


@np.errstate(all="ignore")
def sampling_distribution(problem: ShiftProblem, n: int) -> SamplingDistribution:
    """The distribution of the weighted estimate from `n` points, with `cdf`, `pdf` and `ppf`.

    It needs no finite moment. The CDF is right to 1e-5 for a `Problem`, which must have one
    dimension, and to 1e-4 for a `Population`.

    Examples
    --------
    >>> from iwstats import Problem
    >>> round(sampling_distribution(Problem.paper(), 8).ppf(0.5), 4)
    0.7319
    """
    return SamplingDistribution(as_problem(problem), validation.count("n", n, most=MAX_N))


@np.errstate(all="ignore")
def underestimation_probability(problem: ShiftProblem, n: int) -> float:
    """The probability that the weighted estimate from `n` points is strictly under the risk.

    Examples
    --------
    >>> from iwstats import Problem
    >>> round(underestimation_probability(Problem.paper(), 2), 4)
    0.6751
    """
    return float(sampling_distribution(problem, n).below(target_risk(problem)))


@np.errstate(all="ignore")
def _elementwise(function: Callable[[Floats], Floats], name: str, values: ArrayLike) -> Any:
    values = validation.floats(name, values)
    if np.isnan(values).any():
        raise ValueError(f"{name} must be a number, not NaN")
    out = function(values.ravel()).reshape(values.shape)
    return out if out.ndim else float(out)


def _decided(values: Floats) -> Floats:
    if np.isnan(values).any():
        raise UndecidedError(
            "the distribution cannot be decided where it rises so steeply: use iwstats.simulate"
        )
    return values
