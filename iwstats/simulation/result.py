"""What `simulate` returns, and how it is read from the pipeline's tally."""

import math
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from iwstats._engine.tallies import Frame, MomentTally
from iwstats.arrays import Floats
from iwstats.empirical import Summary
from iwstats.text_tables import table

Value = TypeVar("Value")


class Statistics(NamedTuple, Generic[Value]):
    mean: Value
    variance: Value
    skewness: Value
    underestimation_rate: Value


@dataclass(frozen=True, repr=False)
class Simulation:
    """Monte Carlo estimates of an estimator's sampling distribution.

    Attributes
    ----------
    n, repetitions, target_risk
        The size of a data set, the number of data sets, and the true risk.
    mean, variance, skewness
        Infinite where the moment diverges, and NaN where it is undefined or may not exist.
        No sample moment converges there.
    underestimation_rate
        The share of estimates strictly under `target_risk`.
    standard_errors
        The same four fields; None where a standard error is not known to exist.
    sample
        The same four fields as this run happened to read them, whether they converge or not.
    notes
        Why a moment or a standard error is missing.
    estimates, log_ratios
        With ``keep=True``, each data set's estimate and, if tail-boosted, its log likelihood ratio.
    """

    n: int
    repetitions: int
    target_risk: float
    mean: float
    variance: float
    skewness: float
    underestimation_rate: float
    standard_errors: Statistics[float | None]
    sample: Statistics[float]
    notes: tuple[str, ...]
    estimates: Floats | None = field(default=None, compare=False)
    log_ratios: Floats | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        rows = [("target risk", f"{self.target_risk:.6g}")]
        for name, error in self.standard_errors._asdict().items():
            bar = "" if error is None else f" ± {error:.2g}"
            rows.append((name.replace("_", " "), f"{getattr(self, name):.6g}{bar}"))
        title = f"{self.repetitions:,} data sets of n = {self.n:,}"
        return "\n".join([title, table(rows), *self.notes])


def read_plain(tally: MomentTally) -> tuple[Statistics[float], Statistics[float]]:
    """The sample's statistics, and their standard errors by the delta method."""
    summary = Summary(tally.states[0])
    m3, m4, m5, m6 = map(summary.standardized, range(3, 7))
    rate = tally.under / summary.count
    # The variance of the skewness's influence function, in standardised moments.
    skew_variance = m6 - 6 * m4 + 9 - 3 * m3 * m5 + m3 * m3 * (9 * m4 + 35) / 4
    spreads = (
        summary.std,
        summary.variance * math.sqrt(max(m4 - 1, 0)),
        math.sqrt(max(skew_variance, 0)),
        math.sqrt(rate * (1 - rate)),
    )
    return Statistics(summary.mean, summary.variance, m3, rate), _errors(spreads, summary.count)


def read_boosted(tally: MomentTally, frame: Frame) -> tuple[Statistics[float], Statistics[float]]:
    """As `read_plain`. Each term is its moment's influence function, to the pilot's accuracy."""
    first, second, third, under = map(Summary, tally.states)
    values = Statistics(
        frame.mean(first.mean),
        frame.variance(first.mean, second.mean),
        frame.skewness(first.mean, second.mean, third.mean),
        min(max(0.5 + under.mean, 0.0), 1.0),
    )
    spreads = (
        frame.scale * first.std,
        frame.scale * frame.scale * second.std,
        max(1.0, abs(frame.skew)) * third.std,
        under.std,
    )
    return values, _errors(spreads, first.count)


def _errors(spreads: tuple[float, ...], count: float) -> Statistics[float]:
    return Statistics(*(s / math.sqrt(count - 1) if count > 1 else math.nan for s in spreads))
