"""Weights from a classifier of source against target, each from a fit that left its row out."""

from collections.abc import Callable

import numpy as np

from iwstats.arrays import Flags, Floats, Indices
from iwstats.weighting.features import Features

FOLDS = 5
# The rule of three: a region that holds none of m rows may still have a probability of 3/m.
_SLACK = 3
# Weights stay within 1e±100, so that their squares are finite and above zero.
_LARGEST_LOG_WEIGHT = 230.0


def weights_in_any_order(log_weights: Callable[[Features], Floats], features: Features) -> Floats:
    """Weights that do not depend on the order of rows or columns, and are equal for equal rows.

    The method sees the rows sorted, which also spreads each fold evenly over them.
    """
    distinct = _row_ranks(features)
    order = np.lexsort([distinct, features.is_target])
    logs = log_weights(features.take(order))
    means = np.bincount(distinct[order], logs) / np.bincount(distinct)
    weights: Floats = np.exp(means.clip(-_LARGEST_LOG_WEIGHT, _LARGEST_LOG_WEIGHT))
    return weights[distinct]


def _row_ranks(features: Features) -> Indices:
    """Each row's place among the distinct rows, sorted by the most varied column first."""

    def by_content(ranks: Indices) -> tuple[int, bytes]:
        return -ranks.max(), np.sort(ranks[features.is_target]).tobytes()

    columns = sorted((_ranks(feature.values) for feature in features.columns), key=by_content)
    rows = columns[0]
    for column in columns[1:]:
        if rows.max() + 1 < len(rows):  # there are ties left to break
            rows = _ranks(rows * len(rows) + column)
    return rows


def _ranks(values: Floats | Indices) -> Indices:
    return np.unique(values, return_inverse=True)[1]


def largest_supported(source: Floats, target: Floats) -> float:
    """The largest weight that the target rows bear out for one source row.

    A fit that left out a stray row can give it any weight at all. But a row of weight w claims
    the share w/n of the target, so about that share of the target rows should weigh w or more.
    """
    thresholds = np.append(np.inf, np.sort(target)[::-1])
    shares = np.arange(1, len(thresholds) + 1) / len(target)
    return float(np.minimum(thresholds, _SLACK * shares * len(source)).max())


def cross_fit(log_odds: Callable[[Indices, Indices], Floats], is_target: Flags) -> Floats:
    """Log density ratios, from `log_odds(train, test)` that the test rows are target rows."""
    fold = np.arange(len(is_target)) % FOLDS
    logs = np.zeros(len(is_target))
    for held_out in np.unique(fold):
        train, test = np.flatnonzero(fold != held_out), np.flatnonzero(fold == held_out)
        share = is_target[train].mean()
        # Without a domain's only row there is nothing to learn, and the weights stay 1.
        if 0 < share < 1:
            logs[test] = log_odds(train, test) - np.log(share / (1 - share))
    return logs
