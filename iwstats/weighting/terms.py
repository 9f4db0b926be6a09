"""The terms of the default model: what the log of a weight may depend on."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from iwstats.arrays import Flags, Floats, Indices
from iwstats.weighting.features import Feature, Features

# Two interquartile ranges past a quartile is 3.4 standard deviations of a Gaussian.
_FENCE = 2.0
# The share of the width between the fences that an outlier may lie beyond them.
_REACH = 0.2
# The source lacks a tail if this many target rows lie past the fence and past every source row.
_LEAST_TAIL_ROWS = 3
# A tail is followed for this many widths, which keeps the fit well conditioned.
_LONGEST_TAIL = 1000.0
# Half-waves over a column's ranks, which bend the fit where a parabola is not enough.
_WAVES = (1, 2, 3)
# The products of pairs grow as the square of the columns: ten give 45.
_MOST_COLUMNS_FOR_PRODUCTS = 10
# A fit costs the cube of its terms, so wide tables do without waves, and wider are refused.
_MOST_COLUMNS_FOR_WAVES = 50
_MOST_TERMS = 4000
# A category has a term of its own if it is among the commonest and has enough rows.
_MOST_LEVELS = 30
_LEAST_LEVEL_ROWS = 5


class Kind(IntEnum):
    """Terms of one kind are expected to matter about equally."""

    LINE = 0
    SQUARE = 1
    WAVE = 2
    PRODUCT = 3
    LEVEL = 4
    TAIL = 5


@dataclass(frozen=True, eq=False)
class Terms:
    """A matrix of rows by centred terms, and each term's `Kind`."""

    matrix: Floats
    kinds: Indices


def expand(features: Features) -> Terms:
    """All the terms that vary. Lines, squares and products span any ratio of two Gaussians."""
    varying = ((kind, term) for kind, term in _terms(features) if term.min() < term.max())
    terms = list(itertools.islice(varying, _MOST_TERMS + 1))
    if len(terms) > _MOST_TERMS:
        raise ValueError(
            f"the default method is limited to {_MOST_TERMS:,} terms, two for a numeric column and "
            "one for a common category: use fewer columns, or give a classifier as the method"
        )
    matrix = np.empty((len(features.is_target), len(terms)))
    for place, (_, term) in enumerate(terms):
        matrix[:, place] = term - term.mean()
    return Terms(matrix, np.array([kind for kind, _ in terms], dtype=np.int64))


def _terms(features: Features) -> Iterator[tuple[Kind, Floats]]:
    lines = []
    for feature in features.columns:
        if feature.levels is not None:
            yield from _level_terms(feature, features.is_target)
            continue
        _, position, counts = np.unique(feature.values, return_inverse=True, return_counts=True)
        if len(counts) == 2:
            yield Kind.LEVEL, position.astype(np.float64)
        if len(counts) <= 2:
            continue
        inside, beyond = _split_at_the_fences(feature.values, features.is_target)
        yield from _tail_terms(beyond, features.is_target)
        line = _tamed(inside, beyond)
        lines.append(line)
        yield Kind.LINE, line
        yield Kind.SQUARE, line**2 / 2
        if len(features.columns) <= _MOST_COLUMNS_FOR_WAVES:
            ranks = (counts.cumsum() - counts / 2) / counts.sum()
            yield from ((Kind.WAVE, np.cos(np.pi * waves * ranks)[position]) for waves in _WAVES)
    if len(lines) <= _MOST_COLUMNS_FOR_PRODUCTS:
        for first, second in itertools.combinations(lines, 2):
            yield Kind.PRODUCT, first * second


def _split_at_the_fences(values: Floats, is_target: Flags) -> tuple[Floats, Floats]:
    """The parts of each value inside and beyond both domains' fences, in widths between them."""
    values = values / abs(values).max()
    low, high = np.transpose([_fences(values[is_target]), _fences(values[~is_target])])
    inside = values.clip(low.min(), high.max())
    beyond = values - inside
    # A column that is mostly one value has no width between its quartiles.
    width = np.ptp(inside) or np.median(abs(beyond[beyond != 0]))
    with np.errstate(over="ignore"):
        return (inside - inside.mean()) / width, beyond / width


def _tamed(inside: Floats, beyond: Floats) -> Floats:
    """The column standardised. It levels off beyond the fences."""
    with np.errstate(over="ignore"):
        tamed = inside + _REACH * np.tanh(beyond / _REACH)
    return np.asarray((tamed - tamed.mean()) / tamed.std())


def _tail_terms(beyond: Floats, is_target: Flags) -> Iterator[tuple[Kind, Floats]]:
    """Without these, a long tail that the source lacks would weigh no more than its start."""
    for side in (-1, 1):
        tail = (side * beyond).clip(0)
        if np.count_nonzero(tail > tail[~is_target].max()) >= _LEAST_TAIL_ROWS:
            yield Kind.TAIL, tail.clip(max=_LONGEST_TAIL)


def _fences(values: Floats) -> tuple[float, float]:
    lower, upper = np.quantile(values, [0.25, 0.75])
    return lower - _FENCE * (upper - lower), upper + _FENCE * (upper - lower)


def _level_terms(feature: Feature, is_target: Flags) -> Iterator[tuple[Kind, Floats]]:
    codes = feature.codes
    common = feature.commonest(_MOST_LEVELS, _LEAST_LEVEL_ROWS)
    for level in common:
        yield Kind.LEVEL, (codes == level).astype(np.float64)
    # The other categories share one term, so that thousands of them cost no more than one.
    yield Kind.LINE, np.where(np.isin(codes, common), 0.0, _log_share_ratio(codes, is_target))


def _log_share_ratio(codes: Indices, is_target: Flags) -> Floats:
    """How much commoner each row's category is in the target, judged from the other rows."""
    one_row = 1 / min(is_target.sum(), (~is_target).sum())
    target, source = (
        (np.bincount(codes, weights=domain)[codes] - domain) / domain.sum()
        for domain in (is_target, ~is_target)
    )
    return np.asarray(np.log((target + one_row) / (source + one_row)))
