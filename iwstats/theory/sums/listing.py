"""The sums of n draws from a set of atoms, listed one by one."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special, stats

from iwstats.arrays import Floats, Indices
from iwstats.definitions.problem import UndecidedError
from iwstats.theory.sums.laws import ROUNDING, Atoms, spans

MOST_SUMS = 3_000_000  # in one list, which bounds the time and the memory
# Each lighter atom holds under 1/256, so a sum that uses two of them is too light to matter.
_MOST_DEALT = 256


@dataclass(frozen=True, eq=False)
class _Partial:
    """Sums to which some atoms have been dealt, each with `left` draws to go."""

    left: Indices
    total: Floats
    mass: Floats

    def __getitem__(self, kept: Any) -> "_Partial":
        return _Partial(self.left[kept], self.total[kept], self.mass[kept])

    def merged(self) -> "_Partial":
        ordered = self[np.lexsort((self.total, self.left))]
        is_new = np.diff(ordered.left, prepend=-1) != 0
        is_new[1:] |= np.diff(ordered.total) > ROUNDING * np.abs(ordered.total[1:])
        starts = np.flatnonzero(is_new)
        return replace(ordered[starts], mass=np.add.reduceat(ordered.mass, starts))


def list_sums(atoms: Atoms, n: int, floor: float, *, whole: bool) -> Atoms:
    """The sums with a mass over `floor`, found by dealing the n draws to one atom after another.

    If there are too many, a `whole` list is refused, and any other keeps the heaviest.
    """
    if n == 1 or not len(atoms.mass):
        return atoms if n else Atoms(np.zeros(1), np.ones(1))
    values, chances, remaining = atoms.heaviest_first
    log_peaks = _log_poisson_peaks(n * chances)[::-1].cumsum()[::-1]
    partial = _Partial(np.array([n]), np.zeros(1), np.array([atoms.total**n]))
    finished = []
    steps = len(values) if whole else min(len(values), _MOST_DEALT)
    room = None if whole else MOST_SUMS // steps
    for i in range(steps):
        chance = min(chances[i] / remaining[i], 1)
        # Two bounds on the chance of the likeliest way to deal the draws that are left.
        distinct = special.gammaln(partial.left + 1) + partial.left * math.log(chance)
        poisson = log_peaks[i] - stats.poisson.logpmf(partial.left, n * remaining[i])
        promise = partial.mass * np.exp(np.minimum(distinct, poisson).clip(max=0))
        partial = partial[np.argsort(-promise)[: np.count_nonzero(promise > floor)]]
        if not len(partial.left):
            break
        partial = _dealt(partial, values[i], chance, floor, room)
        finished.append(partial[partial.left == 0])
        partial = partial[partial.left > 0]
        if not whole and len(partial.left):
            partial = partial.merged()
    else:
        rest = slice(_MOST_DEALT, None)
        finished.append(
            _last_draw(partial, values[rest], chances[rest] / chances[rest].sum(), floor)
        )
    sums, masses = np.hstack([np.zeros((2, 0)), *([part.total, part.mass] for part in finished)])
    order = np.argsort(sums)
    return Atoms(sums[order], masses[order])


def likely_counts(n: Indices, chance: float) -> tuple[Indices, Indices]:
    """The range of a binomial count, but for a mass under 1e-9."""
    reach = 6.5 * np.sqrt(n * chance * (1 - chance)) + (14 if chance < 1 else 0)
    low, high = np.clip([n * chance - reach, n * chance + reach], 0, n).astype(np.int64)
    return low, high


def _dealt(
    partial: _Partial, value: float, chance: float, floor: float, room: int | None
) -> _Partial:
    """Each sum with each likely count of one more atom, or the first sums that fit in the room."""
    low, high = likely_counts(partial.left, chance)
    high = np.minimum(high, int(stats.binom.isf(floor, partial.left.max(), chance)) + 1)
    sizes = (high + 1 - low).cumsum()
    if room is None and sizes[-1] > MOST_SUMS:
        raise UndecidedError(
            "the distribution cannot be decided: the sums of a term's atoms are too many to list; "
            "use iwstats.simulate"
        )
    kept = np.searchsorted(sizes, room or MOST_SUMS) + 1
    owner, count = spans(low[:kept], high[:kept] + 1)
    before = partial[owner]
    mass = before.mass * stats.binom.pmf(count, before.left, chance)
    return _Partial(before.left - count, before.total + count * value, mass)[mass > floor]


def _last_draw(partial: _Partial, values: Floats, chances: Floats, floor: float) -> _Partial:
    """The sums that lack one draw, finished with each of the light atoms."""
    partial = partial[partial.left == 1]
    floor = max(floor, partial.mass.sum() / MOST_SUMS)
    counts = np.searchsorted(-chances, -floor / partial.mass)
    owner, atom = spans(np.zeros_like(counts), counts)
    before = partial[owner]
    return _Partial(before.left - 1, before.total + values[atom], before.mass * chances[atom])


def _log_poisson_peaks(means: Floats) -> Floats:
    """ln of the largest probability of each Poisson law. The means fall."""
    logs, large = -means, means[: np.count_nonzero(means >= 1)]
    logs[: len(large)] = stats.poisson.logpmf(np.floor(large), large)
    return logs
