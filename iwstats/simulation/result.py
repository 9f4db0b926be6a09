"""What `simulate` returns, and how it is read from the pipeline's tally."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from iwstats._engine.tallies import Frame, MomentTally
from iwstats.arrays import Floats
from iwstats.empirical import Summary
from iwstats.simulation.existence import Existence

Value = TypeVar("Value")
_MOMENTS = ("mean", "variance", "skewness")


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
    mean, variance, skewness
        inf where the moment is known to diverge and nan where it is undefined, because no
        sample moment converges there.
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
        lines = [f"{self.repetitions:,} data sets of n = {self.n:,}"]
        lines.append(f"{'target risk':22}{self.target_risk:.6g}")
        for name, error in self.standard_errors._asdict().items():
            bar = "" if error is None else f" ± {error:.2g}"
            lines.append(f"{name.replace('_', ' '):22}{getattr(self, name):.6g}{bar}")
        return "\n".join([*lines, *self.notes])


def read_plain(tally: MomentTally) -> tuple[Statistics[float], Statistics[float]]:
    """The sample's statistics, and their standard errors by the delta method."""
    summary = Summary(tally.states[0])
    m3, m4, m5, m6 = map(summary.standardized, range(3, 7))
    rate = tally.under / summary.count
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


def qualify(
    sample: Statistics[float],
    errors: Statistics[float],
    exists: Existence,
    doubling: int,
    unreached: Callable[[int], bool],
) -> tuple[Statistics[float], Statistics[float | None], tuple[str, ...]]:
    """Withhold what does not exist, and say why.

    A sample moment of order k has a standard error if the moment of order doubling · k is finite.
    """
    values, notes, unknown = list(sample), [], []
    bars = [error if math.isfinite(error) else None for error in errors]
    for i, name in enumerate(_MOMENTS):
        order, needed = i + 1, doubling * (i + 1)
        has_error = exists(needed)
        if has_error and not (doubling > 1 and unreached(order)):
            continue
        bars[i] = None
        if has_error:
            notes.append(
                f"The sample {name} has no standard error, since the {name} rests on weights too "
                "rare for this run, and may read far too low. Tail-boosted sampling measures it."
            )
        elif exists(order) is False:
            values[i] = math.nan if i and exists(i) is False else math.inf
            state = "undefined" if math.isnan(values[i]) else "infinite"
            notes.append(f"The {name} is {state}, so the sample {name} cannot converge.")
        elif has_error is False:
            notes.append(
                f"The sample {name} has no standard error, since the moment of order {needed} is "
                "infinite, and tends to read low. Tail-boosted sampling measures it."
            )
        else:
            unknown.append(name)
    if unknown:
        notes.append(
            f"No standard error for the sample {', '.join(unknown)}: this estimator's moments are "
            "not known to be finite. If they are, say how many with finite_moments."
        )
    return Statistics(*values), Statistics(*bars), tuple(notes)
