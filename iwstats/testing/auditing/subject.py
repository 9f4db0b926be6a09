"""The estimator under audit: how to call it, on which sizes, and to what precision."""

import math
import time
import timeit
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from iwstats._engine.calling import ChangedInput, Estimator, EstimatorError, EstimatorFunction
from iwstats._engine.sampler import N_TARGET, Sampler
from iwstats.arrays import Floats
from iwstats.definitions.sample import Sample
from iwstats.testing.auditing.data_sets import KINDS, MILD, SIZES, Kind
from iwstats.testing.auditing.loss_domains import REAL, LossDomain, Narrowing, infer
from iwstats.testing.float32 import working_precision
from iwstats.testing.precision import FLOAT32, Precision
from iwstats.testing.samples import data_set, drawn, stacked
from iwstats.testing.simplifying import simplest_error

RTOL = 1e-6  # of the size of the terms, so that a guard in a denominator is no fault
TYPICAL_N = 32  # every estimator of losses and weights has to take this many rows
_TYPICAL_N_WITH_X = 129  # and every one that fits a model, this many
ALWAYS_REACHED = 257  # rows
_SLOWEST_CALL = 0.2  # seconds; beyond that size, one that might take this much longer is left out
_SECONDS_A_SIZE = 0.01  # for one call on each of its data sets
_LARGEST_VARIED = 1031  # rows; larger data sets are there for their size alone
_FEWEST_KINDS = 2  # at a size, however slow the calls are


class Seen(NamedTuple):
    """A data set, and the estimate on it."""

    data: Sample
    estimate: float
    kind: Kind


class _InFloat32(Estimator):
    """An estimator that is handed float32 arrays."""

    def _inputs(self, sample: Sample) -> dict[str, Floats]:
        return {name: array.astype("float32") for name, array in super()._inputs(sample).items()}


class Subject:
    """An estimator, with what a first round of calls shows about it.

    Creating one raises an `EstimatorError` if the estimator misbehaves on ordinary data. With
    `domain=None` it finds the losses that the estimator is meant for.

    Attributes
    ----------
    domain, outside
        The losses that it is tried on and, if they were inferred, one beyond them that it gets
        wrong.
    first_call
        The seconds that the very first call took, with any compilation.
    costs
        For each size that it accepts and can afford, the seconds that a call takes.
    least_n
        The least of those sizes.
    seen
        The data sets that it accepts, from the smallest up.
    notes
        What was left out, and why.
    """

    def __init__(
        self,
        function: EstimatorFunction,
        seed: int,
        precision: Precision | None = None,
        n_target: int = N_TARGET,
        domain: LossDomain | None = REAL,
    ) -> None:
        self.dtype = "float32" if precision == FLOAT32 else "float64"
        self.estimator = (_InFloat32 if precision == FLOAT32 else Estimator)(function, guarded=True)
        self.needs, self.seed, self.n_target = self.estimator.needs, seed, n_target
        self.notes: list[str] = []
        self._typical_n = _TYPICAL_N_WITH_X if self.needs else TYPICAL_N
        self._route, self.least_n = self.estimator.one_at_a_time(), 1
        self._draw = cache(self._new_data_set)
        start = time.perf_counter()
        # One that sees the inputs gets its losses from a problem, so it needs no domain.
        is_known = domain or self.needs
        self.domain, self.outside = Narrowing(domain or REAL) if is_known else infer(self.estimate)
        self._typical = self._draw(KINDS[0], self._typical_n)
        try:
            self._route = self._find_route()
            self.first_call = time.perf_counter() - start
            self.least_n = self._find_least_size()
            self.costs = self._time_sizes()
            self.seen = self._try_data_sets()
        except EstimatorError as error:
            raise self.simplest(error) from error
        self.precision = precision or self._find_precision()
        if self.precision == FLOAT32:
            self.notes.append("It was held to the precision of float32.")

    def simplest(self, error: EstimatorError) -> EstimatorError:
        """The same misbehaviour on as few rows and digits as show it."""
        return simplest_error(error, self._within_domain, self.least_n)

    def _within_domain(self, data: Sample) -> Floats:
        route = self._route if len(data) == 1 else self.estimator
        return route(replace(data, loss=self.domain.fold(data.loss)))

    def estimate(self, data: Sample) -> float:
        """The estimate on one data set."""
        return float(self._route(data)[0])

    def allowance(self, data: Sample, *estimates: float) -> float:
        """How far apart rounding can put two estimates on this data set.

        The losses are of order 1. An estimate can be a small difference of large terms, and a
        plain sum loses digits as it grows, so the terms' own rounding counts too.
        """
        sizes = 1 + np.abs(data.loss)
        result = max(map(abs, estimates)) + sizes.mean()
        terms = (sizes * (1 + data.weights)).mean()
        rounding = self.precision.epsilon * (16 + sizes.size / 16)
        return float(max(RTOL, self.precision.rtol) * result + rounding * terms)

    def agree(self, data: Sample, first: float, second: float) -> bool:
        gap = abs(first - second)
        # No allowance is under RTOL, and a long data set's takes a while to compute.
        return gap <= RTOL or (math.isfinite(gap) and gap <= self.allowance(data, first, second))

    @cached_property
    def is_repeatable(self) -> bool:
        """Whether the same data sets give the same estimates a second time."""
        cheap = (each for each in self.seen if each.data.loss.size <= self._typical_n)
        return all(self.agree(data, first, self.estimate(data)) for data, first, _ in cheap)

    @cached_property
    def in_bulk(self) -> Estimator:
        """For many data sets: batches, where they give the estimates that single calls do."""
        if not self.estimator.is_batched:
            return self._route
        typical = [each for each in self.seen if each.data.loss.size == self._typical_n]
        try:
            self.estimator(self._typical)
            together = self.estimator.unchecked(stacked(each.data for each in typical))
        except EstimatorError:
            return self._route
        pairs = zip(typical, together, strict=True)
        agree = all(self.agree(each.data, each.estimate, other) for each, other in pairs)
        return self.estimator if agree else self._route

    def _new_data_set(self, kind: Kind, n: int) -> Sample:
        # A stream for each data set, so that leaving some out does not change the others.
        random = np.random.default_rng([self.seed, KINDS.index(kind), n])
        if self.needs:
            sampler = Sampler.direct(MILD["squared"], n).supplying(self.needs, self.n_target)
            return drawn(sampler, random)
        data = kind.draw(random, n)
        return replace(data, loss=self.domain.fold(data.loss))

    def _find_precision(self) -> Precision:
        if self.domain.largest > 1:
            return working_precision(self._route, self._typical)
        # The losses that show the precision reach past 1.
        folded = Estimator(lambda loss, weights: self._within_domain(data_set(loss, weights))[0])
        return working_precision(folded, self._typical)

    def _find_route(self) -> Estimator:
        """The call on one data set, as users make it. If only batches work, the law `batch` will
        say so, and the other laws are tested on batches of one."""
        alone = self.estimator.one_at_a_time()
        try:
            alone(self._typical)
        except EstimatorError as error:
            try:
                self.estimator(self._typical)
            except EstimatorError:
                raise error from error.__cause__
            return self.estimator
        return alone

    def _find_least_size(self) -> int:
        """A regression, a tail fit or a split into folds may rightly need a few rows."""
        # A model can fail on a few rows by chance, so those that fit one are not tried on them.
        sizes = [n for n in SIZES if not self.needs or n >= TYPICAL_N]
        refusal = None
        for n in sizes[: sizes.index(self._typical_n) + 1]:
            try:
                self.estimate(self._draw(KINDS[0], n))
                break
            except ChangedInput:
                raise
            except EstimatorError as error:
                refusal = f"At n = {n} it {error.reason}"
        if refusal:
            self.notes.append(f"{refusal}, so data sets of under {n} rows were left out.")
        return n

    def _time_sizes(self) -> dict[int, float]:
        """Stops short of sizes on which, say, an n by n matrix would fill the memory."""
        costs: dict[int, float] = {}
        for n in SIZES[SIZES.index(self.least_n) :]:
            if n > ALWAYS_REACHED:
                (_, before), (last_n, last) = list(costs.items())[-2:]
                if (last - before) * (n / last_n) ** 2 > _SLOWEST_CALL:
                    self.notes.append(f"It is slow on large data sets, so n stops at {last_n:,}.")
                    break
            data = self._draw(KINDS[0], n)
            # The first call on a shape may compile.
            costs[n] = min(timeit.repeat(partial(self.estimate, data), repeat=2, number=1))
        return costs

    def _try_data_sets(self) -> list[Seen]:
        seen, refusals = [], dict[str, str]()
        for n, cost in self.costs.items():
            for kind in KINDS[: self._affordable_kinds(n, cost)]:
                data = self._draw(kind, n)
                try:
                    seen.append(Seen(data, self.estimate(data), kind))
                except EstimatorError as error:
                    if kind.is_ordinary or self.needs or isinstance(error, ChangedInput):
                        raise
                    refusals.setdefault(kind.name, error.reason)
        for name, reason in refusals.items():
            self.notes.append(f"With {name} it {reason}, so those data sets were left out.")
        return seen

    def _affordable_kinds(self, n: int, cost: float) -> int:
        if n <= TYPICAL_N and not self.needs:
            return len(KINDS)
        affordable = int(_SECONDS_A_SIZE / max(cost, 1e-9)) if n <= _LARGEST_VARIED else 0
        return max(affordable, _FEWEST_KINDS)
