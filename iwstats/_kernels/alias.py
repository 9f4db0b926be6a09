"""Walker's alias method: one random word picks one of many outcomes, of any probabilities.

The table has a power of two of slots. A word's low bits name a slot, whose entry holds a threshold
in its high bits and another outcome in its low bits. A word under the entry gives the slot itself,
and any other word gives that other outcome. Probabilities are so held to about 2⁻⁶⁴.
"""

import numpy as np

from iwstats._kernels.elementary import smaller
from iwstats._kernels.generator import Words
from iwstats._kernels.jit import inline, kernel
from iwstats.arrays import Floats, Indices

_ALMOST_ONE = 1 - 2.0**-53  # times 2⁶⁴, this still fits in a word


def alias_table(probabilities: Floats) -> Words:
    """The table for outcomes of these probabilities, which need not sum to exactly 1."""
    count = len(probabilities)
    size = 1 << (count - 1).bit_length()
    keep = np.zeros(size)
    keep[:count] = probabilities * (size / probabilities.sum())
    other = np.arange(size) % count
    _pair_off(keep, other, np.argsort(keep >= 1, kind="stable"), int((keep < 1).sum()))
    thresholds = (np.clip(keep, 0, _ALMOST_ONE) * 2.0**64).astype(np.uint64)
    return np.asarray(thresholds & ~np.uint64(size - 1) | other.astype(np.uint64))


@kernel
def _pair_off(keep: Floats, other: Indices, order: Indices, first_heavy: int) -> None:
    """Top up each slot that holds under 1 from one that holds more. `order` has the former first.

    A heavy slot that falls under 1 is next in that order, so it is topped up in its turn.
    """
    heavy = first_heavy
    for light in range(len(order)):
        if light == heavy or heavy == len(order):
            return
        other[order[light]] = order[heavy]
        keep[order[heavy]] -= 1.0 - keep[order[light]]
        if keep[order[heavy]] < 1.0:
            heavy += 1


@inline
def pick(table: Words, word: np.uint64) -> np.uint64:
    """The outcome of a random word."""
    mask = np.uint64(len(table) - 1)
    outcome: np.uint64 = smaller(word, table[word & mask]) & mask
    return outcome
