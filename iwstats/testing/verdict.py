"""The result of a check."""

import math
from dataclasses import dataclass, field
from typing import Literal

from iwstats._engine.calling import spell_input
from iwstats.arrays import Floats

Outcome = Literal["pass", "fail", "inconclusive", "undefined"]


@dataclass(frozen=True, repr=False)
class Verdict:
    """What a check found. Only the outcome "pass" is truthy.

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
    replay
        A call that gives this verdict again.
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
    replay: str = ""

    def __bool__(self) -> bool:
        return self.outcome == "pass"

    def __repr__(self) -> str:
        rows = {}
        if self.expected is not None and math.isfinite(self.expected):
            within = f" (tolerance {self.tolerance:.3g})" if self.tolerance else ""
            rows["expected"] = f"{self.expected:.{self._digits}g}{within}"
        if self.observed is not None:
            rows["observed"] = f"{self.observed:.{self._digits}g}"
        if self.interval is not None:
            rows["interval"] = "[{:.6g}, {:.6g}]".format(*self.interval)
        if self.loss is not None and self.weights is not None:
            rows["input"] = spell_input(self.loss, self.weights)
        rows["data sets"] = f"{self.repetitions:,}"
        rows["replay"] = self.replay
        lines = (f"  {name:10} {text}" for name, text in rows.items())
        return "\n".join([f"{self.outcome}: {self.reason}", *lines])

    @property
    def _digits(self) -> int:
        # Two estimates of one data set may differ only in a late digit.
        return 6 if self.loss is None else 12
