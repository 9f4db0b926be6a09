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
# Half-waves over a column's ranks, which bend the fit where a parabola is not enough.
_WAVES = (1, 2, 3)
# The products of pairs grow as the square of the columns: ten give 45.
_MOST_COLUMNS_FOR_PRODUCTS = 10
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


@dataclass(frozen=True, eq=False)
class Terms:
    """A matrix of rows by centred terms, and each term's `Kind`."""

    matrix: Floats
    kinds: Indices


def expand(features: Features) -> Terms:
    """All the terms that vary. Lines, squares and products span any ratio of two Gaussians."""
    terms = [(kind, term) for kind, term in _terms(features) if term.min() < term.max()]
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
        line = _tamed(feature.values, features.is_target)
        lines.append(line)
        yield Kind.LINE, line
        yield Kind.SQUARE, line**2 / 2
        ranks = (counts.cumsum() - counts / 2) / counts.sum()
        for waves in _WAVES:
            yield Kind.WAVE, np.cos(np.pi * waves * ranks)[position]
    if len(lines) <= _MOST_COLUMNS_FOR_PRODUCTS:
        for first, second in itertools.combinations(lines, 2):
            yield Kind.PRODUCT, first * second


def _tamed(values: Floats, is_target: Flags) -> Floats:
    """The column standardised, and on a log scale where it is far out for both domains."""
    values = values / abs(values).max()
    low, high = np.transpose([_fences(values[is_target]), _fences(values[~is_target])])
    inside = values.clip(low.min(), high.max())
    # A column that is mostly one value has no spread between its quartiles.
    spread = inside.std() if inside.min() < inside.max() else np.median(_gaps(values, inside))
    tamed = (inside - inside.mean()) / spread + np.arcsinh((values - inside) / spread)
    return np.asarray((tamed - tamed.mean()) / tamed.std())


def _fences(values: Floats) -> tuple[float, float]:
    lower, upper = np.quantile(values, [0.25, 0.75])
    return lower - _FENCE * (upper - lower), upper + _FENCE * (upper - lower)


def _gaps(values: Floats, inside: Floats) -> Floats:
    return abs(values - inside)[values != inside]


def _level_terms(feature: Feature, is_target: Flags) -> Iterator[tuple[Kind, Floats]]:
    codes = feature.codes
    counts = np.bincount(codes)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    common = commonest[counts[commonest] >= _LEAST_LEVEL_ROWS]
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
