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
# Up to this many rows a sample is small. Past it, that caution fades as 1 / rows².
_SMALL_SAMPLE = 256


def least_excesses(
    losses: Floats, weights: Floats, missed: Missed, best: int, error_rate: float
) -> Floats:
    """For each line of `losses`, a lower limit on how far its risk exceeds the least risk.

    The truly best candidate is lost if any of the K − 1 others seems to beat it. So each
    comparison gets that share of the error rate, and any candidate may then rule out any other.
    """
    count = len(losses)
    comparisons = max(count - 1, 1)
    unit = float(unit_of(abs(losses).max()))
    losses = losses / unit
    z = -special.ndtri(error_rate / comparisons) * missed.noise
    rivals = _clearest_rivals(losses - losses[best], weights)

    def least_difference(loser: int, winner: int) -> float:
        differences = losses[loser] - losses[winner]
        if not differences.any():
            return -math.inf
        added = _row_for_the_loser(differences, weights, missed, comparisons)
        return -float(upper_quantile(-differences[None], weights[None], added, z)[0])

    least = np.zeros(count)
    for each in set(range(count)) - {best}:
        least[each] = least_difference(each, best)
        if least[each] <= 0 and rivals[each] not in (best, each):
            least[each] = max(least[each], least_difference(each, rivals[each]))
    with np.errstate(over="ignore"):
        return least * unit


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

    caution = min(_SMALL_SAMPLE / len(weights), 1) ** 2
    favour = caution * cautious + (1 - caution) * sharp
    return AddedRow(np.array([favour]), weights.max(), np.maximum(missed.copies / factor, 1))


def _favour(differences: Floats) -> float:
    """The loser's best row, or the usual gap if more: an unseen row may favour it by as much."""
    usual = abs(differences).sum() / max(np.count_nonzero(differences), 1)
    return float(max(-differences.min(), usual))
