"""What `simulate` and `profile` share: estimators on the same data sets of one size."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing

import numpy as np

from iwstats import validation
from iwstats._engine.calling import Estimator
from iwstats._engine.pipeline import Pipeline, Reducer, Tally
from iwstats._engine.sampler import Sampler
from iwstats._engine.scheduling import Workers
from iwstats._engine.streams import as_generator, new_key
from iwstats._engine.tallies import Frame, Kept
from iwstats.definitions.problem import ShiftProblem
from iwstats.simulation import arguments
from iwstats.simulation.capping import Capping
from iwstats.simulation.existence import Existence, Probe
from iwstats.simulation.existence.findings import Finding, findings
from iwstats.simulation.existence.probe import boosted_within_reach
from iwstats.theory.sums.laws import SAME

SAMPLERS = ("direct", "rejection", "tail_boosted")
# A pilot is this many times shorter than its run, within these numbers of data sets.
_RUN_TO_PILOT, _LEAST_PILOT, _MOST_PILOT = 16, 256, 2**14


class Run:
    """A run that is ready to start. Its arguments are as in `profile`.

    Attributes
    ----------
    sampler_name
        One of `SAMPLERS`, also where "auto" was asked for.
    """

    def __init__(
        self,
        estimators: Sequence[Estimator],
        problem: ShiftProblem,
        n: int,
        repetitions: int,
        *,
        sampler: str,
        generator: np.random.Generator,
        workers: Workers,
        n_target: int,
        finite_moments: int,
    ) -> None:
        self._estimators, self._workers, self._generator = tuple(estimators), workers, generator
        self._repetitions, self._key = repetitions, new_key(generator)
        n_target = arguments.target_size(n_target)
        declared = validation.count("finite_moments", finite_moments, least=0)
        probe = Probe(problem, n, repetitions, n_target, workers)
        self._existences = [Existence(each.function, probe, declared) for each in estimators]
        self._boosted_orders: list[int] | None = None

        if sampler == "auto":
            sampler = self._needed_sampler(Sampler.direct(problem, n).supplying((), n_target))
        if sampler == "tail_boosted":
            data, self._boosted_orders = boosted_within_reach(problem, n)
            highest = max(self._boosted_orders, default=1)
            self._estimators = tuple(Capping(each, highest, problem.risk()) for each in estimators)
        else:
            data = (Sampler.rejection if sampler == "rejection" else Sampler.direct)(problem, n)
        self.sampler_name, self._sampler = sampler, data.supplying((), n_target)

    def pilot_frames(self) -> list[Frame]:
        """Each estimator's rough moments, from a short run on other data sets."""
        size = min(max(self._repetitions // _RUN_TO_PILOT, _LEAST_PILOT), _MOST_PILOT)
        pilot = Pipeline(self._sampler, self._estimators, Kept(), new_key(self._generator), size)
        kept = np.hstack(pilot.total(self._workers))
        log_ratios = kept[-1] if self._sampler.is_boosted else np.zeros(size)
        return [Frame.fit(estimates, log_ratios) for estimates in kept[: len(self._estimators)]]

    def total(
        self,
        reducer: Reducer[Tally],
        progress: Callable[[int], object] | None,
        visit: Callable[[slice, Tally], None] | None = None,
    ) -> Tally:
        """The tally of all data sets. `visit` sees each chunk's own before it is merged."""
        pipeline = Pipeline(
            self._sampler, self._estimators, reducer, self._key, self._repetitions, gathers=True
        )
        total, start = None, 0
        with closing(pipeline.run(self._workers)) as chunks:
            for stop, tally in chunks:
                if visit:
                    visit(slice(start, stop), tally)
                total = tally if total is None else reducer.merge(total, tally)
                if progress:
                    progress(stop - start)
                start = stop
        assert total is not None
        return total

    def findings(self) -> list[dict[int, Finding]]:
        """For each estimator, what may be said of its moment of each order."""
        return [
            findings(existence, self._repetitions, self._boosted_orders)
            for existence in self._existences
        ]

    def _needed_sampler(self, direct: Sampler) -> str:
        """Boost only if a direct run would leave some finite moment without a standard error."""
        # The probe forgives failures, so an estimator that cannot run at all is found first.
        Pipeline(direct, self._estimators, Kept(), new_key(as_generator(0)), 2).total(Workers(1))
        found = [finding for by_order in self.findings() for finding in by_order.values()]
        lacks_error = any(finding.instead is None and finding.note for finding in found)
        return "tail_boosted" if lacks_error else "direct"


def underestimate_threshold(problem: ShiftProblem) -> float:
    """An estimate under this is an underestimate."""
    # An estimate can equal the risk exactly, as 0-1 loss does, and rounding must not tip it under.
    risk = problem.risk()
    if not math.isfinite(risk):
        return risk
    # Where losses of both signs cancel, the rounding is that of their sizes.
    return risk - SAME * math.exp(problem.terms.target.log_moment(1))
