"""The result of a check."""

import logging
import math
from dataclasses import dataclass, field, replace
from typing import Literal

from iwstats._engine.calling import EstimatorError, spell_input
from iwstats.arrays import Floats
from iwstats.definitions.sample import EXTRAS, Sample

Outcome = Literal["pass", "fail", "inconclusive", "undefined"]

# pytest cuts a long value short in a failed assertion, but shows in full what a failed test
# logged. The null handler keeps the log quiet wherever nobody has asked for it.
_LOG = logging.getLogger("iwstats.testing")
_LOG.addHandler(logging.NullHandler())


@dataclass(frozen=True, repr=False)
class Verdict:
    """What a check found. Only the outcome "pass" is truthy.

    Taking the truth of any other verdict logs it as a warning, to the logger "iwstats.testing".
    That is how pytest shows the whole of it when ``assert verdict`` fails.

    Attributes
    ----------
    outcome
        "pass", "fail", "inconclusive" (the data could not decide) or "undefined" (the formula's
        moment does not exist).
    reason
        The finding in words.
    expected, observed, tolerance
        None where there is no such number.
    interval
        Holds the true value except with probability `false_alarm`.
    repetitions
        The number of data sets used.
    loss, weights
        The input on which an estimator misbehaved, or two estimators differ.
    extras
        That input's x, y and x_target by name, as far as an estimator asked for them.
    replay
        A call that gives this verdict again. Anything between < and > has to be filled in.
    """

    outcome: Outcome
    reason: str
    expected: float | None = None
    observed: float | None = None
    tolerance: float | None = None
    interval: tuple[float, float] | None = None
    repetitions: int = 0
    loss: Floats | None = field(default=None, compare=False)
    weights: Floats | None = field(default=None, compare=False)
    extras: dict[str, Floats] = field(default_factory=dict, compare=False, kw_only=True)
    replay: str = ""

    def __bool__(self) -> bool:
        if self.outcome != "pass":
            _LOG.warning("%s", self, stacklevel=2)
        return self.outcome == "pass"

    def __repr__(self) -> str:
        rows = {}
        # Two estimates of one data set may differ only in a late digit.
        digits = 6 if self.loss is None else 12
        if self.expected is not None and math.isfinite(self.expected):
            within = f" (tolerance {self.tolerance:.3g})" if self.tolerance else ""
            rows["expected"] = f"{self.expected:.{digits}g}{within}"
        if self.observed is not None:
            rows["observed"] = f"{self.observed:.{digits}g}"
        if self.interval is not None:
            rows["interval"] = "[{:.6g}, {:.6g}]".format(*self.interval)
        if spelled := input_of(self):
            rows["input"] = spelled
        rows["data sets"] = f"{self.repetitions:,}"
        rows["replay"] = self.replay
        if "<" in self.replay:
            rows["replay"] += "  # fill in each <...>"
        lines = (f"  {name:10} {text}" for name, text in rows.items())
        return "\n".join([f"{self.outcome}: {self.reason}", *lines])


def input_of(verdict: Verdict) -> str:
    """The verdict's input as text, which is empty if it has none."""
    if verdict.loss is None or verdict.weights is None:
        return ""
    extras = f", and {' and '.join(verdict.extras)} as in .extras" if verdict.extras else ""
    return spell_input(verdict.loss, verdict.weights) + extras


def showing(data_set: Sample, verdict: Verdict) -> Verdict:
    """The verdict with this data set as its input."""
    extras = {name: array[0] for name, array in data_set.arrays().items() if name in EXTRAS}
    return replace(verdict, loss=data_set.loss[0], weights=data_set.weights[0], extras=extras)


def blame(error: EstimatorError) -> Verdict:
    """The verdict on an estimator that misbehaved."""
    verdict = Verdict("fail", f"the estimator {error.reason}")
    if not error.weights.any():
        verdict = Verdict("inconclusive", f"{verdict.reason} where all weights are zero")
    return replace(verdict, loss=error.loss, weights=error.weights, extras=error.extras)
