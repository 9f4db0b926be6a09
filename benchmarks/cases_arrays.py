"""The estimators and the sample moments, on a user's own arrays."""

from functools import partial

import numpy as np

import iwstats
from iwstats import estimators

import peers
import twins
from cases import Case, data


def batch_case(name, rows, n, floor, ours, others):
    def sides(scale):
        inputs = data(rows * scale, n)
        return {side: partial(f, *inputs) for side, f in {"ours": ours, **others}.items()}

    return Case(f"`{name}`, {rows:,} × {n:,}", sides, floor)


def _moments(x, _):
    found = iwstats.empirical_moments(x)
    return found.mean, found.variance, found.skewness


def _psislw(loss, weights):
    from arviz_stats.base import array_stats

    smoothed = np.exp(array_stats.psislw(-np.log(weights))[0])
    return np.vecdot(loss, smoothed) * weights.min(-1) / smoothed.min(-1) / loss.shape[-1]


def small_case(name, ours, peer):
    ten = np.linspace(0.5, 2, 10)
    sides = {"ours": partial(ours, ten, ten), "NumPy": partial(peer, ten, ten)}
    return Case(f"`{name}`, 10 numbers", lambda scale: sides)


_SHAPES = ((100_000, 8), (5000, 200), (10, 1_000_000))
CASES = [
    *(
        batch_case(name, *shape, floor, ours, others)
        for name, floor, ours, others in (
            (
                "empirical_moments",
                20,
                _moments,
                {"NumPy, SciPy": lambda x, _: twins.empirical_moments(x)},
            ),
            (
                "weighted",
                2,
                estimators.weighted,
                {"NumPy": twins.weighted, "`einsum`": peers.dot_mean},
            ),
            ("self_normalized", 2, estimators.self_normalized, {"NumPy": twins.self_normalized}),
        )
        for shape in _SHAPES
    ),
    batch_case("pareto_smoothed", 2000, 200, 15, estimators.pareto_smoothed, {"`psislw`": _psislw}),
    small_case("weighted", estimators.weighted, twins.weighted),
    small_case("self_normalized", estimators.self_normalized, twins.self_normalized),
    small_case("empirical_moments", _moments, lambda x, _: twins.empirical_moments(x)),
]
