"""`diagnose` and `select_model`, beside SciPy's bootstrap of the same weighted means."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import iwstats

from cases import Case

RESAMPLES = 999


def rows(count):
    """Losses, weights and target weights, for a source N(0, 1) and a target N(0.5, 1)."""
    rng = np.random.default_rng(0)
    x, x_target, noise = rng.normal(size=(3, max(int(count), 1000)))
    return 1 + abs(noise), np.exp(x / 2 - 1 / 8), np.exp((x_target + 0.5) / 2 - 1 / 8)


def weighted_mean(loss, weights, axis):
    return (loss * weights).sum(axis) / weights.sum(axis)


def bootstrap(loss, weights, **options):
    options |= {"paired": True, "n_resamples": RESAMPLES, "method": "percentile", "batch": 50}
    return stats.bootstrap((loss, weights), weighted_mean, rng=0, **options).confidence_interval


def with_target_rows(count, size):
    loss, weights, target = rows(count * size)
    return {
        "ours": lambda: tuple(iwstats.diagnose(loss, weights, target_weights=target).interval),
        "`stats.bootstrap`": lambda: tuple(bootstrap(loss, weights)),
    }


def with_groups(size):
    loss, weights, _ = rows(100_000 * size)
    groups = np.arange(len(loss)) // 10

    def by_hand():
        sums = pd.DataFrame({"term": loss * weights, "weight": weights}).groupby(groups).sum()
        return tuple(bootstrap(sums.term / sums.weight, sums.weight))

    return {
        "ours": lambda: tuple(iwstats.diagnose(loss, weights, groups=groups).interval),
        "pandas and `stats.bootstrap`": by_hand,
    }


def choosing(size):
    loss, weights, _ = rows(4000 * size)
    losses = [np.roll(loss, step) + step for step in range(10)]

    def by_hand():
        options = {"confidence_level": 1 - 0.05 / 9, "alternative": "greater"}
        return 1 + sum(bootstrap(x - losses[0], weights, **options).low <= 0 for x in losses[1:])

    return {
        "ours": lambda: len(iwstats.select_model(losses, weights).plausible),
        "`stats.bootstrap`": by_hand,
    }


# The intervals differ by design, so they agree only roughly.
CASES = [
    Case("`diagnose` with target rows, 1,000", partial(with_target_rows, 1000), 2, 0.25),
    Case("`diagnose` with target rows, 1e5", partial(with_target_rows, 100_000), 20, 0.25),
    Case("`diagnose`, 1e5 rows in groups of 10", with_groups, 2, 0.25),
    Case("`select_model`, 10 models, 4,000 rows", choosing, 10),
]
