"""Applying any estimator to each data set of a sample, and naming the data set that it fails on."""

import copy
from typing import Any

import numba
import numpy as np

from iwstats import validation
from iwstats._engine import leaks
from iwstats._engine.convention import Convention
from iwstats._engine.misbehaviour import (
    ChangedInput,
    EstimatorError,
    Leaked,
    NotFinite,
    Raised,
    WrongResult,
    spell_input,
)
from iwstats._engine.turns import users_turn
from iwstats.arrays import Floats
from iwstats.definitions.estimator import EstimatorFunction
from iwstats.definitions.sample import Sample
from iwstats.estimators.table import record_of

__all__ = [
    "ChangedInput",
    "Estimator",
    "EstimatorError",
    "EstimatorFunction",
    "Leaked",
    "NotFinite",
    "Raised",
    "WrongResult",
    "spell_input",
]

_LONGEST_REASON = 500  # characters of an exception's message
# The search for leaks tries this many data sets of the first batch. Then it tries one data set of
# each batch up to the second number, and from there one of every so many batches.
_FIRST_TRIES, _BATCHES_A_TRY = 16, 16


class Estimator:
    """Calls an estimator in the fastest way that it allows.

    One whose record has a kernel runs as that. A function with an `axis` parameter gets whole
    batches, a jitted one runs in a jitted loop, and any other gets one data set at a time. Such
    functions are given copies of the data, and never run in two threads at once.

    With `guarded`, changing the copies is an error.
    """

    def __init__(self, function: EstimatorFunction, *, guarded: bool = False) -> None:
        self.record = record_of(function)
        self.function, self.guarded = function, guarded
        self.label = "estimator"  # what its errors call it
        self.sums_code = self.record.sums_code
        self._kernel = self.record.kernel
        self._convention = Convention.of(self.record)
        self.needs = frozenset(self._convention.extras)
        self.is_batched = self._convention.takes_batches
        self.is_jitted = self._convention.fits_jitted_loop
        # Whether it runs Python for each data set, which threads cannot speed up.
        self.is_slow = not (self._kernel or self.is_batched or self.is_jitted)
        self._may_leak = self.is_batched and not self._kernel
        self._batches_seen = 0

    @property
    def has_kernel(self) -> bool:
        """Whether it runs as a kernel, which computes in float64 and validates nothing."""
        return self._kernel is not None

    def one_at_a_time(self) -> "Estimator":
        """The same estimator called as its users call it: on one data set, with no `axis` unless
        it requires one."""
        single = copy.copy(self)
        single._kernel = single.sums_code = None
        single.is_batched = single.is_jitted = single._may_leak = False
        single.is_slow = True
        return single

    def __call__(self, sample: Sample) -> Floats:
        """The finite estimate of each data set, or an EstimatorError with the one at fault."""
        estimates = self.unchecked(sample)
        if not np.isfinite(estimates).all():
            row = int(np.isfinite(estimates).argmin())
            cause = "" if sample.weights[row].any() else ", since all of the weights are 0,"
            raise self._error(NotFinite, f"returned {estimates[row]}{cause}", sample, row)
        if self._may_leak and len(sample) > 1:
            self._refuse_leaks(sample, estimates)
        return estimates

    def unchecked(self, sample: Sample) -> Floats:
        """As a call, but the estimates may be NaN or infinite, and leaks are not looked for."""
        if self._kernel:
            estimates = np.empty(len(sample))
            self._kernel(sample.loss, sample.weights, estimates)
            return estimates
        originals = self._inputs(sample)
        given = {name: array.copy() for name, array in originals.items()}
        try:
            with users_turn(), np.errstate(all="ignore"):
                estimates = self._on_batch(**given) if self.is_batched else self._on_each(**given)
        except Exception as error:
            return self._recover(sample, error)
        if self.guarded:
            self._refuse_changes(sample, given)
        return estimates

    def _inputs(self, sample: Sample) -> dict[str, Floats]:
        names = ("loss", "weights", *self._convention.extras)
        inputs = {name: getattr(sample, name) for name in names}
        if missing := [name for name, array in inputs.items() if array is None]:
            raise ValueError(f"estimator asks for {' and '.join(missing)}, which these data lack")
        return inputs

    def _on_batch(self, loss: Floats, weights: Floats, **extras: Floats) -> Floats:
        function, axis = self._convention.bind(self.function), self._convention.batch_axis
        return _as_estimates(function(loss, weights, **extras, **axis), (len(loss),))

    def _on_each(self, loss: Floats, weights: Floats, **extras: Floats) -> Floats:
        function, keywords = self._convention.bind(self.function), self._convention.single_axis
        # Of a jitted function, only the first data set goes through Python, for its clearer errors.
        count = 1 if self.is_jitted else len(loss)
        results = []
        for row, (its_loss, its_weights) in enumerate(zip(loss[:count], weights, strict=False)):
            if extras:
                keywords = keywords | {name: array[row] for name, array in extras.items()}
            result = function(its_loss, its_weights, **keywords)
            results.append(result if isinstance(result, float) else _as_estimates(result, ()))
        estimates = np.empty(len(loss))
        estimates[:count] = results
        if self.is_jitted:
            _on_the_rest(function, (loss, weights, *extras.values()), estimates)
        return estimates

    def _recover(self, sample: Sample, error: Exception) -> Floats:
        """Raise for the smallest part of a failing batch that fails alone."""
        if self.is_batched and self._convention.is_wrapper:
            # Only the function inside it promised to take batches.
            estimates = self.one_at_a_time().unchecked(sample)
            self.is_batched = self._may_leak = False
            return estimates
        if half := len(sample) // 2:
            self.unchecked(sample[:half])
            self.unchecked(sample[half:])
        kind: type[EstimatorError]
        if isinstance(error, _NotEstimates):
            kind, reason = WrongResult, str(error)
        else:
            kind, reason = Raised, f"raised {error!r}"
        reason = " ".join(reason.split())[:_LONGEST_REASON]
        raise self._error(kind, reason, sample, slice(None) if half else 0) from error

    def _refuse_changes(self, sample: Sample, given: dict[str, Floats]) -> None:
        for name, before in self._inputs(sample).items():
            after = given[name]
            # Allowing for NaN is slow, so it comes second.
            if not (np.array_equal(before, after) or np.array_equal(before, after, equal_nan=True)):
                changed = (before != after.reshape(before.shape)).reshape(len(sample), -1)
                row = int(changed.any(axis=1).argmax())
                raise self._error(ChangedInput, f"changed its input {name}", sample, row)

    def _refuse_leaks(self, sample: Sample, estimates: Floats) -> None:
        seen, self._batches_seen = self._batches_seen, self._batches_seen + 1
        if seen > _BATCHES_A_TRY and seen % _BATCHES_A_TRY:
            return
        tries = 1 if seen else _FIRST_TRIES
        for suspect in leaks.find_suspects(self.unchecked, sample, estimates, tries):
            if found := suspect.leak():
                reason = (
                    "lets the data sets of a batch leak into each other (is `axis` missing from a "
                    f"sum or a mean?): it gave {found[0]:.6g} in a batch, but {found[1]:.6g} alone,"
                )
                raise self._error(Leaked, reason, sample, suspect.row)
            self._may_leak = False  # it is random, and would be a suspect in every batch

    def _error(
        self, kind: type[EstimatorError], reason: str, sample: Sample, rows: int | slice
    ) -> EstimatorError:
        inputs = {name: array[rows] for name, array in self._inputs(sample).items()}
        error = kind(reason, inputs.pop("loss"), inputs.pop("weights"), inputs)
        error.label = self.label
        return error


def _rows(arrays: tuple[Floats, ...], row: int) -> tuple[Floats, ...]:
    return tuple(array[row] for array in arrays)


@numba.extending.overload(_rows)
def _compiled_rows(arrays, row):  # type: ignore[no-untyped-def]
    # By recursion, because numba cannot loop over arrays of several ranks.
    if len(arrays) == 1:
        return lambda arrays, row: (arrays[0][row],)
    return lambda arrays, row: (arrays[0][row], *_rows(arrays[1:], row))


def _loop(function: EstimatorFunction, arrays: tuple[Floats, ...], out: Floats) -> None:
    for row in range(1, len(out)):
        out[row] = function(*_rows(arrays, row))


# Not a cached kernel: numba compiles it anew for each function that it is given.
_on_the_rest = numba.njit(nogil=True)(_loop)


class _NotEstimates(Exception):
    """A result is not one real number a data set."""


def _as_estimates(result: Any, shape: tuple[int, ...]) -> Floats:
    try:
        # NumPy would read None as NaN.
        estimates = validation.floats("result", "" if result is None else result)
    except ValueError:
        raise _NotEstimates(f"returned {result!r} instead of real numbers") from None
    if estimates.shape != shape:
        raise _NotEstimates(f"returned shape {estimates.shape} instead of {shape}")
    # A copy, because the function may hand back a view or a buffer that it reuses.
    return estimates.copy()
