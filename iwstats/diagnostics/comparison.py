"""Paired comparisons of candidates on the same rows."""

import math

import numpy as np
from scipy import special

from iwstats import estimators
from iwstats.arrays import Floats, Indices
from iwstats.diagnostics.intervals import reach_of_few_rows, unit_of
from iwstats.diagnostics.missed import Missed
from iwstats.diagnostics.saddlepoint import AddedRow, upper_quantile

# The added row of a small sample outdoes the most favourable difference seen by this factor,
# and has the largest weight too.
_OUTDOES_THE_DIFFERENCE = 2.0
# A large sample has shown how weights and differences go together. Its added row only outdoes
# the most favourable product of the two, by this share over the root of the comparisons: with
# many of them, the split error rate is already a margin.
_OUTDOES_THE_PRODUCT = 0.75
# Up to this many rows a sample is small. Past it, that caution fades as 1 / rows³.
_SMALL_SAMPLE = 256
# Among many candidates the added row makes up only part of a missed share that is under this.
_LARGE_MISSED_SHARE = 0.25
# The normal limit counts a row that the loser loses as at most this many times its best row.
_LARGEST_DEFEAT = 10.0


def least_excesses(
    losses: Floats, weights: Floats, missed: Missed, best: int, error_rate: float
) -> Floats:
    """For each line of `losses`, a lower limit on how far its risk exceeds the least risk.

    The truly best candidate is lost if any of the K − 1 others seems to beat it, so a comparison
    with the best gets that share of the error rate. Close rivals can differ most in rows that
    the sample lacks, so a comparison with one shares the rate among all the pairs.
    """
    count = len(losses)
    comparisons = max(count - 1, 1)
    unit = float(unit_of(abs(losses).max()))
    losses = losses / unit
    pairs = count * comparisons / 2
    rivals = _clearest_rivals(losses - losses[best], weights)

    def least_difference(loser: int, winner: int, rate: float) -> float:
        differences = losses[loser] - losses[winner]
        if not differences.any():
            return -math.inf
        added = _row_for_the_loser(differences, weights, missed, comparisons)
        z = -special.ndtri(rate) * missed.noise
        by_bootstrap = -upper_quantile(-differences[None], weights[None], added, z)
        # The bootstrap trusts that a loser which often loses heavily never wins heavily.
        return float(np.minimum(by_bootstrap, _normal_limit(differences, weights, z))[0])

    least = np.zeros(count)
    for each in set(range(count)) - {best}:
        least[each] = least_difference(each, best, error_rate / comparisons)
        if least[each] <= 0 and rivals[each] not in (best, each):
            by_the_rival = least_difference(each, rivals[each], error_rate / pairs)
            least[each] = max(least[each], by_the_rival)
    with np.errstate(over="ignore"):
        return least * unit


def _normal_limit(differences: Floats, weights: Floats, z: Floats | float) -> Floats | float:
    """The weighted mean less z standard errors, which are those of the delta method."""
    shares = weights / weights.sum()
    terms = shares * differences
    # Left whole, one huge defeat would swell the error and so save the loser.
    best_row = max(-terms.min(), np.median(abs(terms[differences != 0])))
    terms = np.minimum(terms, _LARGEST_DEFEAT * best_row)
    mean = float(terms.sum())
    return mean - z * math.sqrt(np.sum((terms - shares * mean) ** 2))


def _clearest_rivals(losses: Floats, weights: Floats) -> Indices:
    """For each candidate, the one that beats it by the most standard errors.

    That is often a close neighbour and not the best, because neighbours differ with less noise.
    """
    means = np.einsum("ij,j->i", losses, weights) / weights.sum()
    terms = (losses - means[:, None]) * weights
    products = terms @ terms.T
    squares = products.diagonal()
    variances = squares[:, None] + squares - 2 * products
    errors = np.sqrt(variances.clip(np.finfo(float).tiny))
    rivals: Indices = np.argmax((means[:, None] - means) / errors, axis=1)
    return rivals


def _row_for_the_loser(
    differences: Floats, weights: Floats, missed: Missed, comparisons: int
) -> AddedRow:
    """The row that stands for what was missed. Its value is by how much the loser wins there."""
    # Held to the widest gap, this gives the sign test for unweighted 0-1 loss.
    cautious = min(_OUTDOES_THE_DIFFERENCE * _favour(differences), abs(differences).max())
    cautious *= 1 + reach_of_few_rows(estimators.effective_sample_size(weights))

    factor = 1 + _OUTDOES_THE_PRODUCT / math.sqrt(comparisons)
    sharp = factor * _favour(differences * (weights / weights.max()))

    caution = min(_SMALL_SAMPLE / len(weights), 1) ** 3
    favour = caution * cautious + (1 - caution) * sharp
    if missed.frontier:
        # Two models part ways as they leave their data.
        favour *= max(missed.frontier.depth[0], 1)
    part = np.minimum(1 / math.sqrt(comparisons) + missed.share / _LARGE_MISSED_SHARE, 1)
    return AddedRow(np.array([favour]), weights.max(), np.maximum(part * missed.copies, 1))


def _favour(differences: Floats) -> float:
    """The loser's best row, or the usual gap if more: an unseen row may favour it by as much."""
    usual = abs(differences).sum() / max(np.count_nonzero(differences), 1)
    return float(max(-differences.min(), usual))
