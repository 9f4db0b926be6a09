"""Exact counterexamples to `unbiased` and `consistent`, from sources of only two distinct rows.

Sampling seldom meets a large weight, so it would miss a clip at 1,000. On such a source the mean
is a short sum, however rare the large weight is.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from iwstats._engine.calling import EstimatorError
from iwstats.arrays import Floats
from iwstats.definitions.sample import Sample
from iwstats.testing.auditing.loss_domains import LossDomain
from iwstats.testing.auditing.subject import Subject
from iwstats.testing.samples import data_set
from iwstats.testing.verdict import Verdict, showing

_MOST_ROWS = 8  # of a data set, since all 2^n of them are listed
_RARITIES = (2, 8, 32, 256, 4096, 25_000, 10**6, 10**9)
_LEAST_COPIES = 4  # of a source's rows, to show that n makes no difference


class _Source(NamedTuple):
    """One row in `rarity` has a large weight. The weights have mean 1."""

    rarity: int
    domain: LossDomain

    @property
    def loss(self) -> Floats:
        return np.array([1.0, 3.0] if self.domain.largest > 1 else [0.0, 1.0])

    @property
    def weights(self) -> Floats:
        return np.array([0.5, (self.rarity + 1) / 2])

    @property
    def probabilities(self) -> Floats:
        return np.array([1 - 1 / self.rarity, 1 / self.rarity])

    @property
    def risk(self) -> float:
        return float(self.probabilities @ (self.loss * self.weights))

    def rows(self, picks: list[int] | np.ndarray) -> Sample:
        return data_set(self.loss[picks], self.weights[picks])

    def refutes(self, finding: str, observed: float, count: int) -> Verdict:
        reason = (
            f"if one source row in {self.rarity:,} is the second of these two and the rest are "
            f"the first, {finding} {observed:.6g} for a risk of {self.risk:.6g}"
        )
        verdict = Verdict("fail", reason, self.risk, observed, repetitions=count)
        return showing(self.rows([0, 1]), verdict)


def find_bias(subject: Subject) -> Verdict | None:
    """The exact mean over all data sets of a few rows, where it is not the risk."""
    least = subject.least_n
    if subject.needs or least > _MOST_ROWS or not subject.is_repeatable:
        return None
    for n, rarity in itertools.product(sorted({max(2, least), max(4, least)}), _RARITIES):
        source, mean, allowed = _Source(rarity, subject.domain), 0.0, 0.0
        try:
            for picks in map(list, itertools.product((0, 1), repeat=n)):
                data, probability = source.rows(picks), source.probabilities[picks].prod()
                estimate = subject.estimate(data)
                mean += probability * estimate
                allowed += probability * subject.allowance(data, estimate)
        except EstimatorError:
            return None  # it refuses tied weights
        if abs(mean - source.risk) > allowed:
            return source.refutes(f"its exact mean at n = {n} is", float(mean), 2**n)
    return None


def find_wrong_limit(subject: Subject) -> Verdict | None:
    """A data set with the source's exact proportions gives the limit, if copies of it do too."""
    least, largest = subject.least_n, max(subject.costs)
    if subject.needs or not subject.is_repeatable:
        return None
    for rarity in (each for each in _RARITIES if each * _LEAST_COPIES <= largest):
        source, picks = _Source(rarity, subject.domain), (np.arange(rarity) == 0).astype(int)
        few = source.rows(np.tile(picks, math.ceil(least / rarity)))
        # Sorted, so that an estimator which depends on the order of the rows shows it.
        many = source.rows(np.repeat(picks, largest // rarity))
        try:
            first, limit = subject.estimate(few), subject.estimate(many)
        except EstimatorError:
            return None
        if not subject.agree(many, first, limit):
            return None  # it depends on n or on the order, so no one data set shows its limit
        if not subject.agree(many, limit, source.risk):
            return source.refutes("it tends to", limit, 2)
    return None
