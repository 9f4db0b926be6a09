"""The laws that hold on every single data set, and the search for a counterexample.

Each law is a function that lists what it claims, given one data set and the estimate on it.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from iwstats._engine.calling import EstimatorError
from iwstats.definitions.sample import Sample
from iwstats.testing.auditing.loss_domains import LossDomain
from iwstats.testing.auditing.subject import ALWAYS_REACHED, Subject
from iwstats.testing.samples import data_set, stacked, with_rows
from iwstats.testing.simplifying import simplest
from iwstats.testing.verdict import Verdict, showing

_LONG_BATCH = 1031  # data sets, past the usual chunks
_MOST_BATCH_POINTS = 2**13
_SECONDS_TO_SIMPLIFY = 0.5  # for one law; only slow estimators and long data sets need more


class Claim(NamedTuple):
    """On `data`, changed into `variant` as `change` says, the estimate should be `expected`."""

    data: Sample
    change: str
    variant: Sample
    expected: float
    meaning: str = ""  # what the expected value is, unless the estimate before the change
    call: Callable[[Sample], float] | None = None  # unless it is the usual one


Claims = Callable[[Subject, Sample, float], Iterator[Claim]]


def batch(subject: Subject, data: Sample, estimate: float) -> Iterator[Claim]:
    n, estimator = data.loss.size, subject.estimator
    other = _companion(data, subject.domain)
    subject.estimate(other)  # between two calls on `data`, to show a memory of earlier calls

    def among(count: int, place: int, data: Sample) -> float:
        picks = (np.arange(count) != place).astype(int)
        return float(estimator.unchecked(stacked([data, other])[picks])[place])

    yield Claim(data, "called a second time", data, estimate)
    if not estimator.is_batched:
        return
    alone = estimator.one_at_a_time()
    yield Claim(
        data, "as a 1-D call", data, estimate, "its value in a batch", lambda d: alone(d)[0]
    )
    # In a square batch, a sum along the wrong axis raises no error.
    for count in sorted({1, 2, n, _LONG_BATCH}):
        if count <= 2 or (count * n <= _MOST_BATCH_POINTS and not subject.needs):
            for place in sorted({0, count - 1}):
                change = f"as data set {place + 1:,} in a batch of {count:,}"
                call = partial(among, count, place)
                yield Claim(data, change, data, estimate, "its value alone", call)


def _companion(data: Sample, domain: LossDomain) -> Sample:
    """A data set of the same size that differs in every way."""
    inputs = {name: array + 1 for name, array in data.arrays().items() if name in ("x", "x_target")}
    loss = np.abs(data.loss) + 1 if math.isinf(domain.largest) else domain.largest - data.loss
    other = replace(data, loss=loss, weights=data.weights + 1, **inputs)
    return with_rows(other, np.arange(data.loss.size)[::-1])


def order(subject: Subject, data: Sample, estimate: float) -> Iterator[Claim]:
    orders = {
        "reversed": np.arange(data.loss.size)[::-1],
        "sorted by loss": np.argsort(data.loss[0]),
        "sorted by weight": np.argsort(data.weights[0]),
    }
    for name, rows in orders.items():
        yield Claim(data, f"with the rows {name}", with_rows(data, rows), estimate)
    if data.x_target is not None:
        variant = replace(data, x_target=data.x_target[:, ::-1].copy())
        yield Claim(data, "with the rows of x_target reversed", variant, estimate)


def no_shift(subject: Subject, data: Sample, estimate: float) -> Iterator[Claim]:
    data = replace(data, weights=np.ones_like(data.weights))
    yield Claim(data, "with weights of 1", data, float(data.loss.mean()), "the mean loss")


def scale_free(subject: Subject, data: Sample, estimate: float) -> Iterator[Claim]:
    # Powers of two scale without rounding.
    for factor in (2, 0.5, 1024):
        variant = replace(data, weights=factor * data.weights)
        yield Claim(data, f"with the weights multiplied by {factor}", variant, estimate)


def zero_weight(subject: Subject, data: Sample, estimate: float) -> Iterator[Claim]:
    loss, weights = data.loss[0], data.weights[0]
    new = min(9.0, subject.domain.largest)
    for name, place in (("last", len(loss)), ("first", 0)):
        variant = data_set(np.insert(loss, place, new), np.insert(weights, place, 0.0))
        yield Claim(data, f"with a new {name} row of loss {new:g} and weight 0", variant, estimate)


def repetition(subject: Subject, data: Sample, estimate: float) -> Iterator[Claim]:
    loss, largest = data.loss[0], max(subject.costs)
    patterns = [np.resize([2, 1, 3], len(loss))]
    if len(loss) == max(2, subject.least_n):
        patterns.append(np.append(largest // 2, np.ones(len(loss) - 1, dtype=int)))
    for counts in patterns:
        if counts.sum() <= largest:
            data = data_set(loss, counts)
            variant = data_set(loss.repeat(counts), np.ones(counts.sum()))
            change = "with each row repeated as often as its weight says, at weight 1"
            yield Claim(data, change, variant, subject.estimate(data))


def loss_shift(subject: Subject, data: Sample, estimate: float) -> Iterator[Claim]:
    shifts: tuple[float, ...] = (1, 1000) if subject.domain.largest > 1 else (0.125,)
    # Down as well as up, which shows an estimator that drops the sign of a loss.
    for shift in (*shifts, -1):
        variant = replace(data, loss=data.loss + shift)
        yield Claim(data, f"with {shift} added to each loss", variant, estimate + shift)


def loss_scale(subject: Subject, data: Sample, estimate: float) -> Iterator[Claim]:
    for factor in (2, 1024) if subject.domain.largest > 1 else (0.5,):
        variant = replace(data, loss=factor * data.loss)
        yield Claim(data, f"with the losses multiplied by {factor}", variant, factor * estimate)


def in_range(subject: Subject, data: Sample, estimate: float) -> Iterator[Claim]:
    least, largest = float(data.loss.min()), float(data.loss.max())
    meaning = "at least the smallest loss" if estimate < least else "at most the largest loss"
    yield Claim(data, "", data, min(max(estimate, least), largest), meaning)


def search(claims: Claims, subject: Subject, with_trend: bool = False) -> Verdict:
    """Pass, or fail with a small counterexample. No chance is involved in a failure.

    `with_trend` adds the size of the departure on a larger data set.
    """
    if claims is not batch and not subject.is_repeatable:
        return Verdict("inconclusive", "one data set gives different estimates from call to call")
    if subject.domain.is_binary and claims in (loss_shift, loss_scale):
        return Verdict("undefined", f"the law does not apply to {subject.domain.words}")

    def find(data: Sample) -> Verdict | None:
        return _departure(_listed(claims, subject, data), subject)

    tested = 0
    for seen in subject.seen:
        listed = _listed(claims, subject, seen.data, seen.estimate)
        tested += bool(listed)
        if (found := _departure(listed, subject)) is not None:
            small = simplest(found, seen.data, find, subject.least_n, _SECONDS_TO_SIMPLIFY)
            trend = _at_larger_size(find, subject, small) if with_trend else ""
            return replace(small, reason=small.reason + trend, repetitions=tested)
    if not tested:
        return Verdict("inconclusive", "it refuses every data set that would test this law")
    reason = f"no counterexample on data sets of up to {max(subject.costs):,} rows"
    return Verdict("pass", reason, repetitions=tested)


def _listed(
    claims: Claims, subject: Subject, data: Sample, estimate: float | None = None
) -> list[Claim]:
    """None are made of a data set that the estimator refuses, or of losses beyond its domain."""
    if not subject.domain.holds(data.loss):
        return []
    try:
        listed = claims(subject, data, subject.estimate(data) if estimate is None else estimate)
        return [claim for claim in listed if subject.domain.holds(claim.variant.loss)]
    except EstimatorError:
        return []


def _departure(claims: list[Claim], subject: Subject) -> Verdict | None:
    """The verdict on the first claim that is false."""
    for claim in claims:
        try:
            observed = float((claim.call or subject.estimate)(claim.variant))
        except EstimatorError as error:
            return _refuted(claim, f"it {error.reason}")
        if not math.isfinite(observed):
            return _refuted(claim, f"it returned {observed}")
        sides = claim.data, claim.variant
        if not any(subject.agree(side, observed, claim.expected) for side in sides):
            return _refuted(claim, _describe(claim, observed), observed)
    return None


def _refuted(claim: Claim, finding: str, observed: float | None = None) -> Verdict:
    reason = f"{claim.change}, {finding}" if claim.change else finding
    return showing(claim.data, Verdict("fail", reason, claim.expected, observed))


def _describe(claim: Claim, observed: float) -> str:
    size, gap = max(abs(observed), abs(claim.expected)), abs(observed - claim.expected)
    digits = 3 + max(1, math.ceil(math.log10(size / gap)))  # enough to show the difference
    meaning = f"{claim.meaning}, " if claim.meaning else ""
    return (
        f"it gives {observed:.{digits}g} instead of {meaning}{claim.expected:.{digits}g} "
        f"({_size(claim.expected, observed)})"
    )


def _size(expected: float, observed: float) -> str:
    gap = abs(observed - expected)
    if gap > 10 * abs(expected):
        return f"off by {gap:.3g}"
    return f"off by {100 * gap / abs(expected):.3g}%"


def _at_larger_size(
    find: Callable[[Sample], Verdict | None], subject: Subject, small: Verdict
) -> str:
    """Tells a design whose effect fades with n, such as shrinkage, from a fault that does not."""
    if small.observed is None or small.loss is None or len(small.loss) >= ALWAYS_REACHED:
        return ""
    large = find(next(each.data for each in subject.seen if each.data.loss.size == ALWAYS_REACHED))
    if large is None or large.expected is None or large.observed is None:
        return ""
    return f"; on {ALWAYS_REACHED} ordinary rows it is {_size(large.expected, large.observed)}"
