"""Plain NumPy twins of the kernels: the oracle of the tests and the pure side of the benchmarks.

Data sets lie along the last axis. Nothing is validated, and nothing guards against overflow.
"""

import numpy as np
from scipy import special, stats

import quadrature

LOSSES = {name: np.vectorize(loss, [float]) for name, loss in quadrature.LOSSES.items()}


def weighted(loss, weights):
    return (loss * weights).mean(-1)


def unweighted(loss, weights=None):
    return loss.mean(-1)


def self_normalized(loss, weights):
    return np.average(loss, axis=-1, weights=weights)


def truncated(loss, weights):
    cap = np.sqrt(weights.shape[-1]) * weights.mean(-1, keepdims=True)
    return weighted(loss, np.minimum(weights, cap))


def control_variate(loss, weights):
    terms = loss * weights
    centred = weights - weights.mean(-1, keepdims=True)
    spread = np.where(np.ptp(weights, axis=-1) > 0, np.vecdot(centred, centred), np.inf)
    slope = np.vecdot(centred, terms - terms.mean(-1, keepdims=True)) / spread
    return terms.mean(-1) - slope * (weights.mean(-1) - 1)


def effective_sample_size(weights):
    return weights.sum(-1) ** 2 / np.vecdot(weights, weights)


def pareto_smooth(weights):
    """The smoothed weights and k, for weights without ties."""
    n = weights.shape[-1]
    size = int(min(n / 5, 3 * np.sqrt(n)))
    if size < 5:
        return weights, np.full(weights.shape[:-1], np.nan)
    order = np.argsort(weights)[..., -size - 1 :]
    top = np.take_along_axis(weights, order, -1)
    tail = top[..., 1:] - top[..., :1]
    points = 30 + int(np.sqrt(size))
    grid = np.sqrt(points / np.arange(0.5, points)) - 1
    rates = grid / (3 * tail[..., [int(size / 4 + 0.5) - 1]]) - 1 / tail[..., -1:]
    shapes = np.log1p(rates[..., None] * tail[..., None, :]).mean(-1)
    posterior = special.softmax(size * (np.log(rates / shapes) - shapes), axis=-1)
    rate = np.vecdot(posterior, rates)[..., None]
    shape = np.log1p(rate * tail).mean(-1, keepdims=True)
    k = (size * shape + 5) / (size + 10)
    quantiles = shape / rate * np.expm1(-k * np.log1p(-np.arange(0.5, size) / size)) / k
    smoothed = weights.copy()
    np.put_along_axis(
        smoothed, order[..., 1:], np.minimum(top[..., :1] + quantiles, top[..., -1:]), -1
    )
    return smoothed, k[..., 0]


def pareto_smoothed(loss, weights):
    return weighted(loss, pareto_smooth(weights)[0])


def empirical_moments(x):
    """The mean, variance and skewness."""
    return x.mean(-1), x.var(-1), stats.skew(x, axis=-1)


def alias_probabilities(table):
    """The probability with which a random word picks each outcome of an alias table."""
    mask = np.uint64(len(table) - 1)
    own = (table & ~mask) / 2.0**64
    return (own + np.bincount((table & mask).astype(int), 1 - own, len(table))) / len(table)
