"""Estimators as libraries write them, right and wrong, with what an audit has to say of each."""

from collections.abc import Callable
from typing import NamedTuple

import numba
import numpy as np
from scipy import special

from iwstats import estimators


class Specimen(NamedTuple):
    function: Callable
    fails: str = ""  # the required laws that it breaks
    obeys: str | None = None  # all of the reported laws that it obeys, where that is known
    says: str = ""  # part of its description


PLAIN = "unbiased consistent loss_scale"
NORMALIZED = "consistent scale_free zero_weight repetition loss_shift loss_scale in_range"


def plain(loss, weights, axis=-1):
    return np.mean(loss * weights, axis)


def normalized(loss, weights, axis=-1):
    return np.sum(loss * weights, axis) / np.sum(weights, axis)


def average(loss, weights):
    return np.average(loss, weights=weights)


def sklearn_error(loss, weights):
    from sklearn.metrics import mean_absolute_error

    least = loss.min()
    return least + mean_absolute_error(np.full_like(loss, least), loss, sample_weight=weights)


def sklearn_squared_error(loss, weights):
    from sklearn.metrics import mean_squared_error

    return mean_squared_error(np.zeros_like(loss), np.sqrt(loss), sample_weight=weights)


def statsmodels_mean(loss, weights):
    from statsmodels.stats.weightstats import DescrStatsW

    return DescrStatsW(loss, weights).mean


def python_loop(loss, weights):
    return sum(a * b for a, b in zip(loss, weights, strict=True)) / len(loss)


@numba.njit(fastmath=True)
def jitted(loss, weights):
    total = mass = 0.0
    for i in range(len(loss)):
        total += loss[i] * weights[i]
        mass += weights[i]
    return total / mass


def guarded(loss, weights, axis=-1):
    return np.sum(loss * weights, axis) / (np.sum(weights, axis) + 1e-8)


def softmax(loss, weights, axis=-1):
    return np.sum(special.softmax(np.log(weights), axis) * loss, axis)


def log_space(loss, weights, axis=-1):
    return np.exp(special.logsumexp(np.log(loss) + np.log(weights), axis)) / loss.shape[axis]


def single(function):
    def in_float32(loss, weights, axis=-1):
        return function(loss.astype(np.float32), weights.astype(np.float32), axis)

    return in_float32


def single_sums(loss, weights):
    loss, weights = loss.astype(np.float32), weights.astype(np.float32)
    return float(np.cumsum(loss * weights)[-1]) / float(np.cumsum(weights)[-1])


def reweighted(function, change):
    return lambda loss, weights, axis=-1: function(loss, change(weights), axis)


def baseline(loss, weights, axis=-1):
    return 0.5 + plain(loss - 0.5, weights, axis)


def regression(loss, weights):
    terms, centred = loss * weights, weights - weights.mean()
    slope = centred @ terms / (centred @ centred) if centred.any() else 0.0
    return terms.mean() - slope * (weights.mean() - 1)


def unguarded_regression(loss, weights):
    covariance = np.cov(loss * weights, weights)
    return plain(loss, weights) - covariance[0, 1] / covariance[1, 1] * (weights.mean() - 1)


def jackknife(loss, weights):
    n, total, mass = len(loss), loss @ weights, weights.sum()
    left_out = (total - loss * weights) / (mass - weights)
    return n * total / mass - (n - 1) * left_out.mean()


def percentile_clip(weights):
    return np.minimum(weights, np.percentile(weights, 95, axis=-1, keepdims=True))


def adaptive_harmonic(weights):
    share = weights.shape[-1] ** -0.5
    return weights / (1 - share + share * weights + 1e-300)


def minibatches(size):
    def mean_of_means(loss, weights):
        starts = range(0, len(loss), size)
        return np.mean([plain(loss[i : i + size], weights[i : i + size]) for i in starts])

    return mean_of_means


def median_of_means(loss, weights):
    return np.median([block.mean() for block in np.array_split(loss * weights, 5)])


def sorts_one_column(loss, weights):
    return plain(loss, np.sort(weights))


def n_less_one_alone(loss, weights, axis=-1):
    return np.sum(loss * weights, axis) / max(loss.shape[axis] - (loss.ndim == 1), 1)


def weighted_median(loss, weights):
    return np.quantile(loss, 0.5, weights=weights, method="inverted_cdf")


def features(x):
    return np.concatenate([np.ones_like(x), x, x * x], axis=-1)


def doubly_robust(loss, weights, x, x_target):
    model = np.linalg.lstsq(features(x), loss)[0]
    return np.mean(features(x_target) @ model) + np.mean(weights * (loss - features(x) @ model))


def doubly_robust_on_the_source(loss, weights, x, x_target):
    fitted = features(x) @ np.linalg.lstsq(features(x), loss)[0]
    return np.mean(fitted) + np.mean(weights * (loss - fitted))


def odds_without_the_prior(loss, weights, x, x_target):
    from sklearn.linear_model import LogisticRegression

    is_target = np.repeat([0, 1], [len(x), len(x_target)])
    model = LogisticRegression().fit(features(np.vstack([x, x_target])), is_target)
    return plain(loss, np.exp(model.decision_function(features(x))))


def gaussian_ratio(sign):
    def estimator(loss, weights, x, x_target, axis=-1):
        def log_density(of):
            return -0.5 * (x - of.mean(-2, keepdims=True)) ** 2 / of.var(-2, keepdims=True)

        log_ratios = sign * (log_density(x_target) - log_density(x))[..., 0]
        return np.sum(special.softmax(log_ratios, axis) * loss, axis)

    return estimator


def by_class(loss, weights, y):
    return sum(np.sum((loss * weights)[y == label]) for label in (-1, 1)) / len(loss)


def _ours(name, obeys):
    return Specimen(getattr(estimators, name), obeys=obeys, says=f"equals {name}")


def _normalized(function):
    return Specimen(function, obeys=NORMALIZED, says="equals self_normalized")


def _plain(function):
    return Specimen(function, obeys=PLAIN, says="equals weighted")


SOUND = {
    "weighted": _ours("weighted", PLAIN),
    "self_normalized": _ours("self_normalized", NORMALIZED),
    "truncated": _ours("truncated", "consistent loss_scale"),
    "control_variate": _ours("control_variate", "consistent loss_scale"),
    "pareto_smoothed": _ours("pareto_smoothed", "consistent loss_scale"),
    "np.average": _normalized(np.average),
    "scikit-learn's absolute error": _normalized(sklearn_error),
    "scikit-learn's squared error": _normalized(sklearn_squared_error),
    "DescrStatsW": _normalized(statsmodels_mean),
    "jitted": _normalized(jitted),
    "guarded denominator": _normalized(guarded),
    "softmax": _normalized(softmax),
    "self-normalised float32": _normalized(single(normalized)),
    "running sums in float32": _normalized(single_sums),
    "Python loop": _plain(python_loop),
    "log space": _plain(log_space),
    "plain float32": _plain(single(plain)),
    "clipped": Specimen(
        reweighted(plain, lambda w: w.clip(max=100)),
        obeys="loss_scale",
        says="the plain estimator with weights clipped at 100",
    ),
    "clipped on both sides": Specimen(
        reweighted(normalized, lambda w: w.clip(0.1, 10)),
        obeys="loss_shift loss_scale in_range",
        says="self-normalised estimator with weights clipped to [0.1, 10]",
    ),
    "clipped in float32": Specimen(
        single(reweighted(normalized, lambda w: w.clip(max=1e4))), says="clipped at 10000"
    ),
    "clipped at the root of n": Specimen(
        reweighted(plain, lambda w: w.clip(max=w.shape[-1] ** 0.5)),
        obeys="consistent loss_scale",
        says="clipped at √n",
    ),
    "clipped at a percentile": Specimen(reweighted(plain, percentile_clip), obeys="loss_scale"),
    "switched off": Specimen(reweighted(plain, lambda w: w * (w < 500)), obeys="loss_scale"),
    "tempered": Specimen(
        reweighted(plain, lambda w: w**0.75), obeys="loss_scale", says="to the power 0.75"
    ),
    "harmonic": Specimen(
        reweighted(plain, lambda w: w / (0.9 + 0.1 * w)), obeys="loss_scale", says="λ = 0.1"
    ),
    "adaptive harmonic": Specimen(
        reweighted(plain, adaptive_harmonic), obeys="consistent loss_scale"
    ),
    "baseline": Specimen(baseline, obeys="unbiased consistent", says="constant baseline of 0.5"),
    "jackknife": Specimen(jackknife, says="tends to the target risk"),
    "regression": Specimen(regression, obeys="consistent loss_scale"),
    "doubly robust": Specimen(doubly_robust, says="asks for x and x_target, and tends to the t"),
    "doubly robust on the source": Specimen(doubly_robust_on_the_source, obeys=""),
    "Gaussian ratio": Specimen(gaussian_ratio(1), says="tends to the target risk"),
    "by class": Specimen(by_class, obeys="unbiased consistent"),
}

UNSOUND = {
    "unweighted": Specimen(
        estimators.unweighted, "corrects", says="the source risk: the weights have no effect"
    ),
    "broadcast": Specimen(
        lambda loss, weights: np.mean(loss[:, None] * weights), "corrects", says="are broadcast"
    ),
    "inverse weights": Specimen(
        reweighted(normalized, lambda w: 1 / w), "corrects", says="to the power -1"
    ),
    "squared weights": Specimen(reweighted(plain, np.square), "corrects", says="the power 2"),
    "strongly tempered": Specimen(reweighted(plain, lambda w: w**0.1), "corrects"),
    "sum": Specimen(lambda loss, weights: loss @ weights, "no_shift corrects", says="not divided"),
    "n - 1": Specimen(
        lambda loss, weights: loss @ weights / (len(loss) - 1), "no_shift", says="n - 1 in place"
    ),
    "normalised twice": Specimen(
        lambda loss, weights: plain(loss, weights / weights.sum()),
        "no_shift corrects",
        says="self_normalized divided by n",
    ),
    "clipped loss": Specimen(lambda loss, weights: plain(loss.clip(max=1e3), weights), "no_shift"),
    "shrinkage": Specimen(
        lambda loss, weights: loss @ weights / (weights.sum() + 1),
        "no_shift",
        obeys="consistent zero_weight repetition loss_scale",
    ),
    "unguarded regression": Specimen(unguarded_regression, "no_shift"),
    "weighted median": Specimen(weighted_median, "no_shift corrects"),
    "minibatches of 256": Specimen(minibatches(256), "order no_shift"),
    "median of means": Specimen(median_of_means, "order no_shift"),
    "one sorted column": Specimen(sorts_one_column, "order corrects"),
    "n - 1 alone": Specimen(n_less_one_alone, "batch no_shift"),
    "only batches": Specimen(
        lambda loss, weights, axis=-1: np.sum(loss * weights, axis) / loss.shape[1], "batch"
    ),
    "leak": Specimen(
        lambda loss, weights, axis=-1: plain(loss, weights / weights.mean(), axis),
        "batch",
        says="equals self_normalized, but not",
    ),
    "squeezed": Specimen(lambda a, weights, axis=-1: np.squeeze(plain(a, weights, axis)), "batch"),
    "no keepdims": Specimen(
        lambda loss, weights, axis=-1: np.sum(loss * weights / weights.sum(axis), axis), "batch"
    ),
    "swapped domains": Specimen(gaussian_ratio(-1), "corrects"),
    "odds without the prior": Specimen(odds_without_the_prior, "corrects"),
}
