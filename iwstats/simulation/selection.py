"""What choosing a hyperparameter by an estimated risk does to the choice."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from iwstats import estimators, theory, validation
from iwstats._engine.calling import Estimator, EstimatorFunction
from iwstats._engine.pipeline import Pipeline
from iwstats._engine.sampler import N_TARGET, Sampler
from iwstats._engine.scheduling import Workers
from iwstats._engine.streams import as_generator, new_key
from iwstats._engine.tallies import Kept
from iwstats.arrays import Flags, Floats
from iwstats.definitions.losses import LOSSES
from iwstats.definitions.sample import Sample
from iwstats.problems.linear import Problem
from iwstats.simulation import arguments
from iwstats.simulation.grid_search import margins_and_slopes, quickest_search
from iwstats.simulation.run import underestimate_threshold
from iwstats.simulation.selection_result import Selection
from iwstats.theory.sums.laws import SAME

MAX_LAMBDAS = 10_000
MAX_REPETITIONS = 10**7


def simulate_selection(
    problem: Problem,
    n: int,
    repetitions: int,
    estimator: EstimatorFunction = estimators.weighted,
    *,
    lambdas: ArrayLike | None = None,
    rng: Any = 0,
    workers: int = 2,
    executor: Executor | None = None,
    n_target: int = N_TARGET,
) -> Selection:
    """On many data sets, choose the λ for which the classifier θ + λ has the least estimated risk.

    Ties go to the λ nearest 0. In d dimensions λ is added to each entry of θ. One seed gives
    every estimator the same data sets.

    Parameters
    ----------
    lambdas
        The candidates, at most 10,000. By default -2 to 2 in steps of 0.04.
    problem, n, repetitions, estimator, rng, workers, executor, n_target
        As in `simulate`, with at most 1e7 repetitions.

    Examples
    --------
    >>> run = simulate_selection(Problem.paper(), 8, 10_000)
    >>> bool(run.tail.chosen.mean() < run.optimum < run.body.chosen.mean())
    True
    """
    stages = (Estimator(estimator),)
    run = _Run.of(problem, n, repetitions, rng, Workers(workers, executor), n_target)
    return run.select(stages, _grid(lambdas))[0]


def simulate_selections(
    estimators: Mapping[str, EstimatorFunction],
    problem: Problem,
    n: int,
    repetitions: int,
    *,
    lambdas: ArrayLike | None = None,
    rng: Any = 0,
    workers: int = 2,
) -> dict[str, Selection]:
    """`simulate_selection` for several estimators by name, in one pass over the data sets."""
    named = arguments.named_estimators(estimators)
    run = _Run.of(problem, n, repetitions, rng, Workers(workers))
    return dict(zip(named, run.select(tuple(named.values()), _grid(lambdas)), strict=True))


def simulate_least_squares(
    problem: Problem, n: int, repetitions: int, *, rng: Any = 0, workers: int = 2
) -> tuple[Floats, Flags]:
    """Each data set's λ by weighted least squares, with no grid, and whether it is in the body.

    Under squared loss, that is the plain estimator's choice.
    """
    run = _Run.of(problem, n, repetitions, rng, Workers(workers))
    estimates, chosen = run.rows((Estimator(estimators.weighted),), _LeastSquares(problem.theta))
    return chosen, estimates < underestimate_threshold(problem)


@dataclass(frozen=True)
class _Run:
    """The validated arguments."""

    problem: Problem
    sampler: Sampler
    repetitions: int
    generator: np.random.Generator
    workers: Workers

    @classmethod
    def of(
        cls,
        problem: Any,
        n: int,
        repetitions: int,
        rng: Any,
        workers: Workers,
        n_target: int = N_TARGET,
    ) -> "_Run":
        if not isinstance(problem, Problem):
            raise ValueError(
                "problem must be an iwstats.Problem, whose classifier λ can move, "
                f"not a {type(problem).__name__}"
            )
        n, repetitions = arguments.run_size(n, repetitions)
        validation.count("repetitions", repetitions, most=MAX_REPETITIONS)
        sampler = Sampler.direct(problem, n).supplying(("x", "y"), arguments.target_size(n_target))
        return cls(problem, sampler, repetitions, as_generator(rng), workers)

    def rows(self, stages: tuple[Estimator, ...], reducer: Kept, passes: int = 1) -> Floats:
        """What the reducer keeps, with a column for each data set."""
        key = new_key(self.generator)
        pipeline = Pipeline(self.sampler, stages, reducer, key, self.repetitions, passes=passes)
        return np.hstack(pipeline.total(self.workers))

    def select(self, stages: tuple[Estimator, ...], grid: Floats) -> list[Selection]:
        problem = self.problem
        risks = np.array(
            [theory.target_risk(problem.replace(theta=problem.theta + s)) for s in grid]
        )
        if not np.isfinite(risks).all():
            raise ValueError(
                "problem has an infinite target risk on this grid, so regret is undefined"
            )
        regrets = np.where(risks <= risks.min() * (1 + SAME), 0, risks - risks.min())

        # Every search takes the first of equals, so ties go to the λ nearest 0.
        order = np.argsort(np.abs(grid), kind="stable")
        optimum = float(grid[order[regrets[order].argmin()]])
        search = quickest_search(stages, problem.theta, LOSSES[problem.loss], grid[order])
        estimates, places = np.split(self.rows(stages, search, search.passes), 2)
        in_body = estimates < underestimate_threshold(problem)
        return [
            Selection(grid[best], regrets[best], body, grid, risks, optimum)
            for best, body in zip(order[places.astype(int)], in_body, strict=True)
        ]


@dataclass(frozen=True)
class _LeastSquares(Kept):
    """Keeps the estimates at λ = 0, and then the λ that minimises Σ w (1 - margin)²."""

    theta: Any

    def reduce(self, estimates: Sequence[Floats], sample: Sample) -> list[Floats]:
        largest = sample.weights.max(axis=1, keepdims=True)
        if not largest.all():
            raise ValueError("the domains are so far apart that all weights of a data set are 0")
        margins, slopes = margins_and_slopes(sample, self.theta)
        weighted_slopes = sample.weights / largest * slopes
        chosen = np.vecdot(weighted_slopes, 1 - margins) / np.vecdot(weighted_slopes, slopes)
        return [np.array([*estimates, chosen])]


def _grid(lambdas: ArrayLike | None) -> Floats:
    grid = np.arange(-50, 51) / 25 if lambdas is None else validation.floats("lambdas", lambdas)
    if grid.ndim != 1 or not np.isfinite(grid).all():
        raise ValueError("lambdas must be a flat list of finite numbers")
    validation.count("the number of lambdas", len(grid), most=MAX_LAMBDAS)
    return grid.copy()
