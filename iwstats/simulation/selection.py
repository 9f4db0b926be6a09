"""What choosing a hyperparameter by an estimated risk does to the choice."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from iwstats import estimators, theory, validation
from iwstats._engine.calling import Estimator, EstimatorFunction
from iwstats._engine.sampler import BLOCK
from iwstats._engine.scheduling import Chunk, Workers
from iwstats._engine.streams import as_generator, new_key
from iwstats._kernels import losses
from iwstats.arrays import Floats
from iwstats.definitions.sample import Sample
from iwstats.problems.linear import Problem, as_problem
from iwstats.simulation.drawing import draw
from iwstats.theory.law import SAME

MAX_LAMBDAS = 10_000
MAX_REPETITIONS = 10**7


@dataclass(frozen=True, eq=False)
class Choices:
    """The λ that each of some data sets chose, and its regret in target risk."""

    chosen: Floats
    regret: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Choices):
    """The result of `simulate_selection`.

    Attributes
    ----------
    chosen, regret
        For each data set, its λ, and that λ's target risk less the least on the grid.
    in_body
        For each data set, whether its estimate at λ = 0 is under the target risk there.
    body, tail
        `chosen` and `regret` for the data sets in the body, and for the rest.
    lambdas, risks, optimum
        The grid, the target risk at each of its points, and the best of them.
    """

    in_body: NDArray[np.bool_]
    lambdas: Floats
    risks: Floats
    optimum: float

    @property
    def body(self) -> Choices:
        return Choices(self.chosen[self.in_body], self.regret[self.in_body])

    @property
    def tail(self) -> Choices:
        return Choices(self.chosen[~self.in_body], self.regret[~self.in_body])

    def __repr__(self) -> str:
        lines = [
            f"{len(self.chosen):,} data sets; the best lambda is {self.optimum:.4g}",
            f"{'':6}{'share':8}{'mean lambda':20}mean regret",
        ]
        for name, part in (("body", self.body), ("tail", self.tail), ("all", self)):
            share = len(part.chosen) / len(self.chosen)
            lines.append(f"{name:6}{share:<8.3f}{_mean(part.chosen):20}{_mean(part.regret)}")
        if len(self.lambdas) > 2 and self.optimum in (self.lambdas.min(), self.lambdas.max()):
            lines.append(
                "The best lambda is at an end of the grid, so a better one may lie beyond."
            )
        return "\n".join(lines)


def _mean(values: Floats) -> str:
    if len(values) < 2:
        return f"{values[0]:.4g}" if len(values) else "none"
    return f"{values.mean():.4g} ± {values.std(ddof=1) / math.sqrt(len(values)):.2g}"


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
) -> Selection:
    """On many data sets, choose the λ for which the classifier θ + λ has the least estimated risk.

    Ties go to the λ nearest 0. In d dimensions λ is added to each entry of θ. One seed gives
    every estimator the same data sets.

    Parameters
    ----------
    lambdas
        The candidates, at most 10,000. By default -2 to 2 in steps of 0.04.
    problem, n, repetitions, estimator, rng, workers, executor
        As in `simulate`, with at most 1e7 repetitions.

    Examples
    --------
    >>> run = simulate_selection(Problem.paper(), 8, 10_000)
    >>> bool(run.tail.chosen.mean() < run.optimum < run.body.chosen.mean())
    True
    """
    problem, n = as_problem(problem), validation.count("n", n)
    repetitions = validation.count("repetitions", repetitions, most=MAX_REPETITIONS)
    grid, estimate, team = _grid(lambdas), Estimator(estimator), Workers(workers, executor)
    key, order = new_key(as_generator(rng)), np.argsort(np.abs(grid), kind="stable")
    risks = np.array([theory.target_risk(problem.replace(theta=problem.theta + s)) for s in grid])
    if not np.isfinite(risks).all():
        raise ValueError("problem has an infinite target risk on this grid, so regret is undefined")
    threshold = theory.target_risk(problem) * (1 - SAME)

    def choose(chunk: Chunk, unwanted: object) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        data = draw(problem, n, chunk[1] - chunk[0], rng=[*key.tolist(), chunk[0]])
        signed = data.y[..., None] * data.x.reshape(*data.y.shape, -1)
        margins, slopes = np.vecdot(signed, np.atleast_1d(problem.theta)), signed.sum(axis=-1)
        least, best = np.full(len(margins), np.inf), np.zeros(len(margins), np.intp)
        for index in order:
            loss = margins + grid[index] * slopes
            losses.apply_loss(losses.CODES[problem.loss], loss.ravel())
            # A copy, because a user's estimator may change its input.
            estimates = estimate(
                Sample(loss, data.weights if estimate.is_ours else data.weights.copy())
            )
            best[estimates < least] = index
            np.minimum(least, estimates, out=least)
        return best, estimate(Sample(data.loss, data.weights)) < threshold

    rows = max(1, BLOCK // n)
    chunks = ((start, min(start + rows, repetitions)) for start in range(0, repetitions, rows))
    parts = team.map(choose, chunks, threaded=repetitions > rows and not estimate.is_slow)
    best, in_body = map(np.concatenate, zip(*parts, strict=True))
    regrets = np.where(risks <= risks.min() * (1 + SAME), 0, risks - risks.min())
    optimum = float(grid[order[regrets[order].argmin()]])
    return Selection(grid[best], regrets[best], in_body, grid, risks, optimum)


def _grid(lambdas: ArrayLike | None) -> Floats:
    grid = np.arange(-50, 51) / 25 if lambdas is None else validation.floats("lambdas", lambdas)
    if grid.ndim != 1 or not np.isfinite(grid).all():
        raise ValueError("lambdas must be a flat list of finite numbers")
    validation.count("the number of lambdas", len(grid), most=MAX_LAMBDAS)
    return grid.copy()
