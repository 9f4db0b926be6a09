"""A catalogue of planted faults, each with a check that catches it, and of right forms."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numba
import numpy as np
from scipy import stats

from iwstats import Population, estimators, theory
from iwstats._engine.calling import EstimatorFunction
from iwstats.arrays import Floats
from iwstats.definitions.problem import ShiftProblem
from iwstats.problems.linear import Problem
from iwstats.testing import (
    Verdict,
    check_distribution,
    check_equivalent,
    check_skewness,
    check_unbiased,
    check_variance,
)

Formula = Callable[[Floats, Floats], Any]

_HINGE = Problem.paper(loss="hinge")
_SIGNED = Population(loss=[-2, -1, 1, 2], selection=[1, 2, 3, 4])
_SHIFTED = Problem.paper(source=stats.norm(2, 1))


@dataclass(frozen=True)
class Fault:
    """A wrong formula for the plain estimator, over the last axis."""

    name: str
    formula: Formula
    check: Callable[..., Verdict]
    problem: ShiftProblem = field(default_factory=Problem.paper)
    n: int = 8

    def estimator(self, loss: Floats, weights: Floats, axis: int = -1) -> Any:
        return self.formula(loss, weights)

    def judge(self, estimator: EstimatorFunction, **options: Any) -> Verdict:
        """This fault's check, at its default tolerance."""
        against = [estimators.weighted] if self.check is check_equivalent else []
        return self.check(estimator, *against, self.problem, self.n, **options)


def _mean(terms: Any) -> Any:
    return terms.mean(axis=-1)


def _clipped(cap: float) -> Formula:
    return lambda loss, w: _mean(loss * np.minimum(w, cap))


def _broadcast(loss: Floats, w: Floats) -> Any:
    return (loss[..., None, :] * w[..., :, None]).mean(axis=(-2, -1))


def _in_place(loss: Floats, w: Floats) -> Any:
    loss *= w
    return _mean(loss)


def _mirrored(loss: Floats, w: Floats) -> Any:
    """It keeps the mean and the variance."""
    return 2 * theory.target_risk(_HINGE) - _mean(loss * w)


def _first_row_twice(loss: Floats, w: Floats) -> Any:
    terms = loss * w
    return (terms.sum(axis=-1) + terms[..., 0]) / (terms.shape[-1] + 1)


def _unbiased_alone(loss: Floats, w: Floats) -> Any:
    return (loss * w).sum(axis=-1) / (w.shape[-1] - (w.ndim == 1))


def _by_minibatch(loss: Floats, w: Floats) -> Any:
    """The short last minibatch counts in full."""
    parts = np.split(loss * w, range(256, w.shape[-1], 256), axis=-1)
    return np.mean([_mean(part) for part in parts], axis=0)


def _zero_past(cap: float) -> Formula:
    return lambda loss, w: _mean(loss * w) * (w.max(axis=-1) < cap)


CATALOGUE = (
    Fault(
        "divides by n - 1", lambda loss, w: (loss * w).sum(-1) / (w.shape[-1] - 1), check_unbiased
    ),
    Fault("inverts the weights", lambda loss, w: _mean(loss / w), check_unbiased),
    Fault("leaves the weights out", lambda loss, w: _mean(loss), check_unbiased),
    Fault("self-normalises", lambda loss, w: np.average(loss, -1, w), check_unbiased),
    Fault("broadcasts (n, 1) weights against (n,) losses", _broadcast, check_unbiased),
    Fault(
        "has the weights a row late",
        lambda loss, w: _mean(loss * np.roll(w, 1, -1)),
        check_unbiased,
    ),
    Fault("takes the root of the weights", lambda loss, w: _mean(loss * w**0.5), check_unbiased),
    Fault("takes log weights for weights", lambda loss, w: _mean(loss * np.log(w)), check_unbiased),
    Fault("takes the median", lambda loss, w: np.median(loss * w, axis=-1), check_unbiased),
    Fault(
        "overflows in float16", lambda loss, w: _mean(loss * w.astype(np.float16)), check_unbiased
    ),
    Fault("multiplies the losses in place", _in_place, check_unbiased),
    Fault("drops the last row", lambda loss, w: _mean((loss * w)[..., :-1]), check_variance),
    Fault("counts the first row twice", _first_row_twice, check_variance),
    Fault("clips weights at 10", _clipped(10), check_variance),
    Fault("clips weights at 1e6", _clipped(1e6), check_variance),
    Fault("mirrors its error (hinge loss, n = 2)", _mirrored, check_skewness, _HINGE, 2),
    Fault("rounds to one decimal", lambda loss, w: _mean(loss * w).round(1), check_distribution),
    Fault("clips weights at 1e8", _clipped(1e8), check_equivalent),
    Fault("sums in float32", lambda loss, w: (loss * w).mean(-1, np.float32), check_equivalent),
    Fault(
        "floors weights at 0.001 (source mean 2)",
        lambda loss, w: _mean(loss * np.maximum(w, 1e-3)),
        check_equivalent,
        _SHIFTED,
    ),
    Fault("divides by n - 1 on one data set alone", _unbiased_alone, check_unbiased),
    Fault(
        "divides by loss.shape[1]",
        lambda loss, w: (loss * w).sum(-1) / loss.shape[1],
        check_equivalent,
    ),
    Fault("averages minibatches of 256 (n = 1,031)", _by_minibatch, check_equivalent, n=1031),
    Fault(
        "normalises over the whole batch",
        lambda loss, w: _mean(loss * w / w.mean()),
        check_unbiased,
    ),
    Fault("returns 0 once a weight passes 1e15", _zero_past(1e15), check_equivalent),
    Fault(
        "takes abs(loss) (a population with a risk of 0)",
        lambda loss, w: _mean(np.abs(loss) * w),
        check_unbiased,
        _SIGNED,
    ),
)


def _plain(loss: Floats, weights: Floats, axis: int = -1) -> Any:
    return (loss * weights).mean(axis)


def _in_float32(loss: Floats, weights: Floats, axis: int = -1) -> Any:
    return _plain(loss.astype(np.float32), weights.astype(np.float32), axis)


def _wrapped(function: EstimatorFunction) -> EstimatorFunction:
    @functools.wraps(function)
    def wrapper(loss: Floats, weights: Floats) -> Any:
        return function(loss, weights)

    return wrapper


class _Buffered:
    """Keeps one scratch array for each shape, so two threads at once would spoil its result."""

    def __init__(self) -> None:
        self.buffers: dict[tuple[int, ...], Floats] = {}

    def __call__(self, loss: Floats, weights: Floats, axis: int = -1) -> Any:
        scratch = self.buffers.setdefault(loss.shape, np.empty(loss.shape))
        return np.multiply(loss, weights, out=scratch).mean(axis)


@dataclass(frozen=True)
class Control:
    """A right form of the plain estimator, which every check must pass."""

    name: str
    estimator: EstimatorFunction
    dtype: str = "float64"


CONTROLS = (
    Control("computes in float32", _in_float32, "float32"),
    Control("wraps a function that has an axis", _wrapped(_plain)),
    Control("wraps a jitted function", _wrapped(numba.njit(lambda loss, w: (loss * w).mean()))),
    Control("reuses a scratch buffer", _Buffered()),
)
