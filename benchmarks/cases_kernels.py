"""Each kernel on one thread: jitted, as its NumPy twin, and as Python that a person would write."""

import math
import random
from functools import partial

import numba
import numpy as np

from iwstats import empirical_moments, estimators
from iwstats._kernels import generator

import twins
from cases import Case, data


def weighted(loss, weights):
    return sum(a * b for a, b in zip(loss, weights, strict=True)) / len(loss)


def unweighted(loss, weights):
    return sum(loss) / len(loss)


def self_normalized(loss, weights):
    return sum(a * b for a, b in zip(loss, weights, strict=True)) / sum(weights)


def truncated(loss, weights):
    cap = sum(weights) / math.sqrt(len(weights))
    return weighted(loss, [min(weight, cap) for weight in weights])


def control_variate(loss, weights):
    mean, plain = sum(weights) / len(weights), weighted(loss, weights)
    covariance = sum((w - mean) * (w * a - plain) for a, w in zip(loss, weights, strict=True))
    return plain - covariance / sum((w - mean) ** 2 for w in weights) * (mean - 1)


def skewness(x, _):
    mean = sum(x) / len(x)
    second = sum((value - mean) ** 2 for value in x) / len(x)
    return sum((value - mean) ** 3 for value in x) / len(x) / second**1.5


def case(name, ours, twin, python=None):
    def sides(scale):
        loss, weights = data(256 * scale, 128)
        found = {"jitted": partial(ours, loss, weights), "NumPy": partial(twin, loss, weights)}
        if python:
            lists = loss.tolist(), weights.tolist()
            found["Python"] = lambda: list(map(python, *lists))
        return found

    return Case(name, sides)


def normals(scale):
    (out,) = generator.empty_rows(1, int(2**15 * scale))
    rng = np.random.Generator(np.random.SFC64())
    state = generator.start(np.arange(3, dtype=np.uint64), 0)
    fill = numba.njit(lambda state, out: generator.fill_normals(state, out))
    return {
        "jitted": lambda: fill(state, out) or len(out),
        "NumPy": lambda: len(rng.standard_normal(out=out)),
        "Python": lambda: len([random.gauss() for _ in range(len(out))]),
    }


CASES = [
    Case("normal numbers", normals),
    *(
        case(f"`{f.__name__}`", getattr(estimators, f.__name__), getattr(twins, f.__name__), f)
        for f in (weighted, unweighted, self_normalized, truncated, control_variate)
    ),
    case("`pareto_smoothed`", estimators.pareto_smoothed, twins.pareto_smoothed),
    case(
        "moments",
        lambda x, _: empirical_moments(x).skewness,
        lambda x, _: twins.empirical_moments(x)[2],
        skewness,
    ),
]
