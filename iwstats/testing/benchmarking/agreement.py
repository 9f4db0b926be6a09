"""Whether two implementations of an estimator give the same numbers."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from iwstats._engine.calling import EstimatorError, spell_input
from iwstats.arrays import Floats
from iwstats.definitions.sample import Sample
from iwstats.testing.auditing.subject import TYPICAL_N, Subject
from iwstats.testing.benchmarking.entrant import Entrant, Stopwatch, Unfit
from iwstats.testing.simplifying import simplest, simplest_error

_SECONDS_TO_SIMPLIFY = 1.0
_MOST_SHOWN = 2  # data sets of a batch; of a longer one, only the one at fault is shown


def compare_on_awkward_data(first: Entrant, second: Entrant) -> None:
    """Raise if they differ on a data set of the audit. Either of them may refuse one."""
    for data, _, _ in first.subject.seen:
        if data.loss.size in second.subject.costs and (found := _tried(first, second, data)):
            raise _simplest(found, first, second, data)


def compare_results(first: Entrant, second: Entrant, sample: Sample, *results: Floats) -> None:
    """Raise if their results on this sample differ."""
    if found := _disagreement(first, second, sample, *results):
        raise _simplest(found, first, second, sample)


def refusals(refusing: Entrant, other: Entrant) -> Iterator[str]:
    """A note on each kind of data set on which only the other gives a number."""
    least, noted = refusing.subject.least_n, set()
    for data, _, kind in other.subject.seen:
        n = data.loss.size
        what = kind.name if n >= least else f"under {least} rows"
        if what in noted or n > TYPICAL_N:
            continue
        try:
            refusing.subject.estimate(data)
        except EstimatorError as error:
            noted.add(what)
            small = simplest_error(error, refusing.subject.estimate, min(n, least))
            yield (
                f"With {what}, {other.name} gives a number but {refusing.name} {small.reason} "
                f"on {spell_input(small.loss, small.weights)}"
            )


def coarsest(*entrants: Entrant) -> Subject:
    """The one whose precision they are all held to."""
    return max((each.subject for each in entrants), key=lambda subject: subject.precision.rtol)


def _simplest(found: Unfit, first: Entrant, second: Entrant, sample: Sample) -> Unfit:
    least = max(first.subject.least_n, second.subject.least_n)
    return simplest(found, sample, partial(_tried, first, second), least, _SECONDS_TO_SIMPLIFY)


def _tried(first: Entrant, second: Entrant, sample: Sample) -> Unfit | None:
    """Their disagreement, where both give numbers."""
    with suppress(EstimatorError):
        results = [Stopwatch(each, sample).estimates for each in (first, second)]
        if np.isfinite(results).all():
            return _disagreement(first, second, sample, *results)
    return None


def _disagreement(
    first: Entrant, second: Entrant, sample: Sample, *results: Floats
) -> Unfit | None:
    (ones, others), agree = results, coarsest(first, second).agree
    for row in np.flatnonzero(~np.isclose(ones, others, rtol=1e-9, atol=0)):
        if not agree(sample[row : row + 1], ones[row], others[row]):
            count = len(sample)
            where = f" on data set {row + 1:,} of a batch of {count:,}" if count > 1 else ""
            reason = (
                f"they disagree{where}: {first.name} gives {ones[row]:.9g}, "
                f"but {second.name} gives {others[row]:.9g}"
            )
            shown = slice(None) if 1 < count <= _MOST_SHOWN else row
            return Unfit(reason, sample.loss[shown], sample.weights[shown])
    return None
