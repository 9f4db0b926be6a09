"""The third stage: any function of losses and weights, applied to each data set of a batch."""

import copy
import inspect
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from iwstats import estimators, validation
from iwstats.arrays import Floats
from iwstats.definitions.sample import EXTRAS, Sample

EstimatorFunction = Callable[..., Any]


class EstimatorError(ValueError):
    """An estimator misbehaved on this input."""

    def __init__(self, reason: str, loss: Floats, weights: Floats) -> None:
        super().__init__(reason, loss.copy(), weights.copy())
        self.reason, self.loss, self.weights = self.args

    def __str__(self) -> str:
        return f"estimator {self.reason} on {spell_input(self.loss, self.weights)}"


class Raised(EstimatorError):
    """It raised the exception that is this one's cause."""


class ChangedInput(EstimatorError):
    """It wrote to an array that it was given."""


class WrongResult(EstimatorError):
    """It returned something other than one real number a data set."""


class NotFinite(EstimatorError):
    """It returned NaN or an infinity."""


def spell_input(loss: Floats, weights: Floats) -> str:
    """Keyword arguments on one line, exact unless the data set is too long to read."""
    if loss.size > 64:
        return f"a data set of {loss.size} rows with weights up to {weights.max():.6g}"
    return f"loss={loss.tolist()}, weights={weights.tolist()}"


def _each_row(function: EstimatorFunction, loss: Floats, weights: Floats, out: Floats) -> None:
    for row in range(len(out)):
        out[row] = function(loss[row], weights[row])


# Not a cached kernel: numba compiles it anew for each function that it is given.
_each_row_jitted = numba.njit(nogil=True)(_each_row)


class Estimator:
    """One of ours runs as its kernel, one with an `axis` parameter on whole batches, a jitted
    one in a jitted loop, and any other on one data set at a time.

    With `guarded`, the function gets copies, and changing them is an error.
    """

    def __init__(self, function: EstimatorFunction, *, guarded: bool = False) -> None:
        if not callable(function):
            raise ValueError(f"estimator must be a function f(loss, weights), not {function!r}")
        self.function, self.guarded = function, guarded
        self.is_ours = any(function is ours for ours in estimators.KERNELS)
        self.is_batched = self.is_ours or "axis" in _parameters(function)
        self.needs = frozenset(EXTRAS) & _parameters(function)
        self.is_jitted = bool(getattr(function, "targetoptions", {}).get("nopython"))

    @property
    def is_slow(self) -> bool:
        """Whether it runs Python for each data set, which threads cannot speed up."""
        return not (self.is_batched or self.is_jitted)

    def __call__(self, sample: Sample) -> Floats:
        """The finite estimate of each row, or an EstimatorError with the row at fault."""
        loss, weights = sample.loss, sample.weights
        out = self.unchecked(sample)
        if not np.isfinite(out).all():
            row = np.argmin(np.isfinite(out))
            cause = "" if weights[row].any() else ", since all of the weights are 0,"
            raise NotFinite(f"returned {out[row]}{cause}", loss[row], weights[row])
        return out

    def one_at_a_time(self) -> "Estimator":
        """The same estimator called as its users call it: on one data set, with no `axis`."""
        single = copy.copy(self)
        single.is_ours = single.is_batched = single.is_jitted = False
        return single

    def unchecked(self, sample: Sample) -> Floats:
        """As a call, but the estimates may be NaN or infinite."""
        loss, weights = sample.loss, sample.weights
        if self.is_ours:
            out = np.empty(len(loss))
            estimators.KERNELS[self.function](loss, weights, out)
            return out
        given = (loss.copy(), weights.copy()) if self.guarded else (loss, weights)
        try:
            with np.errstate(all="ignore"):
                out = self._apply(*given)
        except Exception as error:
            self._blame(loss, weights)
            reason = str(error) if isinstance(error, _WrongResult) else f"raised {error!r}"
            culprit = (loss[0], weights[0]) if len(loss) == 1 else (loss, weights)
            kind = WrongResult if isinstance(error, _WrongResult) else Raised
            raise kind(" ".join(reason.split())[:500], *culprit) from error
        if self.guarded:
            for name, before, after in zip(
                ("loss", "weights"), (loss, weights), given, strict=True
            ):
                if not np.array_equal(before, after):
                    row = np.argmax((before != after.reshape(before.shape)).any(axis=1))
                    raise ChangedInput(f"changed its input {name}", loss[row], weights[row])
        return out

    def _blame(self, loss: Floats, weights: Floats) -> None:
        """Raise for a smaller part of a failing batch, if one fails alone."""
        if len(loss) > 1:
            half = len(loss) // 2
            for part in (slice(half), slice(half, None)):
                try:
                    self.unchecked(Sample(loss[part], weights[part]))
                except EstimatorError as smaller:
                    raise smaller from smaller.__cause__

    def _apply(self, loss: Floats, weights: Floats) -> Floats:
        if self.is_batched:
            return _as_estimates(self.function(loss, weights, axis=-1), (len(loss),))
        out = np.empty(len(loss))
        # The first row goes through Python, which finds a wrong shape before numba has to.
        out[0] = _as_estimates(self.function(loss[0], weights[0]), ())
        if self.is_jitted:
            _each_row_jitted(self.function, loss[1:], weights[1:], out[1:])
        elif len(out) > 1:
            results = list(map(self.function, loss[1:], weights[1:]))
            out[1:] = _as_estimates(results, (len(results),))
        return out


class _WrongResult(Exception):
    pass


def _as_estimates(result: Any, shape: tuple[int, ...]) -> Floats:
    try:
        # NumPy would read None as NaN.
        estimates = validation.floats("result", "" if result is None else result)
    except ValueError:
        raise _WrongResult(f"returned {result!r} instead of real numbers") from None
    if estimates.shape != shape:
        raise _WrongResult(f"returned shape {estimates.shape} instead of {shape}")
    # A copy, because the function may hand back a view or a buffer that it reuses.
    return estimates.copy()


def _parameters(function: EstimatorFunction) -> set[str]:
    try:
        return set(inspect.signature(function).parameters)
    except ValueError:  # compiled functions may have no signature
        return set()
