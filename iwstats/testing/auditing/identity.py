"""Which known estimator a function is: one of ours, or a common variant with fitted parameters."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from iwstats._engine.calling import EstimatorError, EstimatorFunction
from iwstats.arrays import Floats
from iwstats.estimators.table import OURS
from iwstats.testing.auditing import exact_laws
from iwstats.testing.auditing.subject import TYPICAL_N, Seen, Subject
from iwstats.testing.float32 import FLOAT32_ADVICE
from iwstats.testing.precision import FLOAT32, as_precision
from iwstats.testing.samples import data_set

Formula = Callable[[Floats, Floats], float]
Reweighting = Callable[[Floats], Floats]

_BEYOND_CLIPS = 2.0**45  # a weight over any clip that the data sets can show, which fits float32
_DIFFERENT = 1e-3  # a fitted parameter this close to the plain estimator's is no variant


class Identity(NamedTuple):
    """Words that follow "The estimator". A known one has a formula, and one of ours a name."""

    description: str
    formula: Formula | None = None
    name: str | None = None
    has_fixed_bias: bool = False  # it changes the weights in the same way at every n


def identify(subject: Subject, obeys_batch: bool) -> Identity:
    """The known estimator that agrees with the subject on every data set that it was tried on."""
    if subject.needs:
        return Identity(f"asks for {' and '.join(sorted(subject.needs))}")
    if not subject.is_repeatable:
        return Identity("is random, or remembers earlier calls")
    known = _search(subject)
    if known is None:
        return Identity("matches none that iwstats knows")
    if not obeys_batch:
        return Identity(f"{known.description}, but not in every form of call", known.formula)
    return known


def recognise(estimator: EstimatorFunction, dtype: str | None) -> Identity:
    """What an estimator is, without the time that the laws take."""
    with warnings.catch_warnings(action="ignore"):
        try:
            subject = Subject(estimator, seed=0, precision=as_precision(dtype) if dtype else None)
        except EstimatorError as error:
            return Identity(error.reason)
        obeys_batch = exact_laws.search(exact_laws.batch, subject).outcome == "pass"
        known = identify(subject, obeys_batch)
    if subject.precision == FLOAT32 and not dtype:
        return known._replace(description=f"{known.description} ({FLOAT32_ADVICE})")
    return known


def _search(subject: Subject) -> Identity | None:
    # Variants first: in float32, rounding can hide a high clip from the comparison with ours.
    for candidate in (*_variants(subject), *_OURS, *_MISTAKES):
        if not any(_differences(subject, candidate)):
            return candidate
    return next(filter(None, (_in_part(subject, candidate) for candidate in _OURS)), None)


def _differences(subject: Subject, known: Identity) -> Iterator[Seen]:
    assert known.formula
    for seen in subject.seen:
        with np.errstate(all="ignore"):
            expected = known.formula(seen.data.loss[0], seen.data.weights[0])
        if not (math.isfinite(expected) and subject.agree(seen.data, seen.estimate, expected)):
            yield seen


def _in_part(subject: Subject, ours: Identity) -> Identity | None:
    """One of ours, but for awkward data sets or large ones."""
    kinds: dict[str, None] = {}
    for seen in _differences(subject, ours):
        n = seen.data.loss.size
        if not kinds and n > TYPICAL_N:
            smaller = max((size for size in subject.costs if size < n), default=0)
            words = f"{ours.description} on up to {smaller:,} rows, but not on {n:,}"
            return Identity(words, ours.formula) if seen.kind.is_ordinary else None
        if seen.kind.is_ordinary:
            return None
        kinds[seen.kind.name] = None
    return Identity(f"{ours.description}, except with {' or '.join(kinds)}", ours.formula)


_OURS = [Identity(f"equals {name}", record.function, name) for name, record in OURS.items()]


def _plain(loss: Floats, weights: Floats) -> float:
    return float(np.mean(loss * weights))


def _normalized(loss: Floats, weights: Floats) -> float:
    return float(np.sum(loss * weights) / np.sum(weights))


_MISTAKES = (
    Identity("is the sum of weight × loss, not divided by n", lambda loss, w: float(loss @ w)),
    Identity(
        "is the plain estimator with n - 1 in place of n",
        lambda loss, w: float(loss @ w / max(len(w) - 1, 1)),
    ),
    Identity(
        "is self_normalized divided by n",
        lambda loss, w: _normalized(loss, w) / len(w),
    ),
    Identity(
        "is the mean loss times the mean weight, as when shapes (n, 1) and (n,) are broadcast",
        lambda loss, w: float(loss.mean() * w.mean()),
    ),
    Identity(
        "is the sum of the losses, as when shapes (n, 1) and (n,) are broadcast",
        lambda loss, w: float(loss.sum()),
    ),
)


def _variants(subject: Subject) -> Iterator[Identity]:
    """Candidates, with parameters read off a few data sets that are built to show them."""
    half = math.ceil(subject.least_n / 2)

    def estimate(loss: tuple[float, float], weights: tuple[float, float]) -> float:
        return subject.estimate(data_set(np.repeat(loss, half), np.repeat(weights, half)))

    def plain_uses(weight: float) -> float:
        """The weight that a plain estimator uses in place of this one."""
        return estimate((1, 0), (weight, 1)) * 2

    def normalized_uses(weight: float) -> float:
        if weight < 1:
            share = estimate((1, 0), (weight, 1))
            return share / (1 - share)
        return 1 / estimate((0, 1), (weight, 1)) - 1

    # A data set that it refuses, or a result that no variant could give, ends that line of search.
    unfit = (EstimatorError, ArithmeticError, ValueError)
    for base, formula, uses in (
        ("the plain estimator", _plain, plain_uses),
        ("the self-normalised estimator", _normalized, normalized_uses),
    ):
        for fit in (_clipped, _clipped_by_size, _tempered, _harmonic):
            with suppress(*unfit):
                for words, reweight in fit(uses):
                    yield Identity(
                        f"is {base} with {words}",
                        _composed(formula, reweight),
                        has_fixed_bias=fit is not _clipped_by_size,
                    )
    with suppress(*unfit):
        baseline, factor = -estimate((0, 0), (2, 2)), estimate((1, 1), (1, 1))
        if abs(baseline) > _DIFFERENT:
            words = f"is the plain estimator with a constant baseline of {baseline:.4g}"
            yield Identity(words, lambda loss, w: baseline + _plain(loss - baseline, w))
        if abs(factor - 1) > _DIFFERENT and factor:
            yield Identity(f"is weighted × {factor:.4g}", lambda a, w: factor * _plain(a, w))
            words = f"is self_normalized × {factor:.4g}"
            yield Identity(words, lambda a, w: factor * _normalized(a, w))


def _composed(formula: Formula, reweight: Reweighting) -> Formula:
    return lambda loss, weights: formula(loss, reweight(weights))


def _clipped(uses: Callable[[float], float]) -> Iterator[tuple[str, Reweighting]]:
    low, high = uses(1 / _BEYOND_CLIPS), uses(_BEYOND_CLIPS)
    # Lower floors are guards, which change no estimate by more than rounding.
    has_floor, has_cap = low > 1e-6, 0 < high < _BEYOND_CLIPS / 2
    if has_floor and has_cap and low < high:
        yield f"weights clipped to [{_round(low)}, {_round(high)}]", lambda w: w.clip(low, high)
    elif has_floor and not has_cap:
        yield f"weights raised to at least {_round(low)}", lambda w: w.clip(min=low)
    elif has_cap and not has_floor:
        yield f"weights clipped at {_round(high)}", lambda w: w.clip(max=high)


def _round(limit: float) -> str:
    """To the digits that float32 can show, and 100000 in place of 1e+05."""
    return f"{float(f'{limit:.5g}'):.8g}"


def _clipped_by_size(uses: Callable[[float], float]) -> Iterator[tuple[str, Reweighting]]:
    if uses(_BEYOND_CLIPS) < _BEYOND_CLIPS / 2:
        yield "weights clipped at √n", lambda w: w.clip(max=math.sqrt(len(w)))


def _tempered(uses: Callable[[float], float]) -> Iterator[tuple[str, Reweighting]]:
    power = math.log(uses(1024.0), 1024)
    if min(abs(power), abs(power - 1)) > _DIFFERENT:
        yield f"weights raised to the power {power:.4g}", lambda w: w**power


def _harmonic(uses: Callable[[float], float]) -> Iterator[tuple[str, Reweighting]]:
    # Far out, w / (1 - λ + λw) levels off at 1 / λ.
    share = 1 / uses(_BEYOND_CLIPS)
    if 2 / _BEYOND_CLIPS < share < 1 - _DIFFERENT:
        words = f"harmonic weights w / (1 - λ + λw), where λ = {share:.4g}"
        yield words, lambda w: w / (1 - share + share * w)
