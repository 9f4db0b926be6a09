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
# the most favourable product of the two, by this factor.
_OUTDOES_THE_PRODUCT = 1.5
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
    unit = float(unit_of(abs(losses).max()))
    losses = losses / unit
    z = -special.ndtri(error_rate / max(count - 1, 1)) * missed.noise
    rivals = _clearest_rivals(losses - losses[best], weights)

    least = np.zeros(count)
    for each in np.delete(np.arange(count), best):
        least[each] = _least_difference(losses[each] - losses[best], weights, missed, z)
        if least[each] <= 0 and rivals[each] not in (best, each):
            against_rival = losses[each] - losses[rivals[each]]
            least[each] = max(least[each], _least_difference(against_rival, weights, missed, z))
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


def _least_difference(
    differences: Floats, weights: Floats, missed: Missed, z: Floats | float
) -> float:
    """A lower limit for the weighted mean difference, with an added row that favours the loser."""
    if not differences.any():
        return -math.inf
    size = estimators.effective_sample_size(weights)
    # For unweighted 0-1 loss, a favour of 1 gives the sign test.
    cautious = _favour(differences, _OUTDOES_THE_DIFFERENCE) * (1 + reach_of_few_rows(size))
    sharp = _favour(differences * (weights / weights.max()), _OUTDOES_THE_PRODUCT)
    caution = min(_SMALL_SAMPLE / len(weights), 1) ** 2
    favour = caution * cautious + (1 - caution) * sharp

    copies = np.maximum(missed.copies / _OUTDOES_THE_PRODUCT, 1)
    added = AddedRow(np.array([favour]), weights.max(), copies)
    return -float(upper_quantile(-differences[None], weights[None], added, z)[0])


def _favour(differences: Floats, factor: float) -> float:
    """How much a row not yet seen may favour the loser, even if none so far does.

    It is `factor` times the loser's best row or the usual gap, up to the widest gap.
    """
    gaps = abs(differences)
    usual = gaps.sum() / max(np.count_nonzero(gaps), 1)
    return float(min(factor * max(-differences.min(), usual), gaps.max()))
