"""Every check over a range of problems, on one false-alarm budget."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from scipy import stats

from iwstats import estimators, validation
from iwstats._engine.calling import Estimator, EstimatorFunction
from iwstats.problems.linear import Problem, as_problem
from iwstats.testing.budget import Budget
from iwstats.testing.distribution import check_distribution
from iwstats.testing.equivalence import check_equivalent
from iwstats.testing.moment_checks import check_skewness, check_unbiased, check_variance
from iwstats.testing.trial import MAX_N
from iwstats.testing.verdict import Outcome, Verdict
from iwstats.text_tables import table


def _check_plain(estimator: EstimatorFunction, problem: Problem, n: int, **options: Any) -> Verdict:
    return check_equivalent(estimator, estimators.weighted, problem, n, **options)


# Wider than the checks' own defaults, since the cost goes as 1 / tolerance². Equivalence is
# cheap, and sees the small faults that these let through.
_CHECKS: dict[str, Callable[..., Verdict]] = {
    "mean": partial(check_unbiased, rtol=0.02),
    "variance": partial(check_variance, rtol=0.1),
    "skewness": partial(check_skewness, rtol=0.3),
    "distribution": partial(check_distribution, atol=0.04),
    "equivalence": partial(_check_plain, rtol=1e-5, share=1e-3),
}
_MOST_FOR_SKEWNESS = 8  # rows, beyond which that check takes minutes
_MOST_SLOW_REPETITIONS = 5 * 10**6  # so that no check of a Python estimator runs for an hour


class Case(NamedTuple):
    """One check of the battery."""

    name: str
    problem: Problem
    n: int
    check: str


@dataclass(frozen=True, repr=False)
class Battery(Verdict):
    """The verdict of `check_battery`: "pass" if each check passed or had no moment to check.

    Attributes
    ----------
    false_alarm
        The most probability that any of the checks fails a right estimator.
    miss
        Each check's own rate of passing an estimator that is off by its tolerance.
    results
        Pairs of a case (`name`, `problem`, `n`, `check`) and its verdict.
    """

    false_alarm: float = 0.0
    miss: float = 0.0
    results: tuple[tuple[Case, Verdict], ...] = ()

    def __repr__(self) -> str:
        grid: dict[tuple[str, int], dict[str, str]] = {}
        details: dict[tuple[str, str], str] = {}
        for case, verdict in self.results:
            word = "FAIL" if verdict.outcome == "fail" else verdict.outcome
            grid.setdefault((case.name, case.n), {})[case.check] = word
            if verdict.outcome in ("fail", "inconclusive"):
                text = f"{case.name}, n = {case.n}, {case.check}\n{verdict}"
                details.setdefault((case.check, verdict.outcome), text)
        rows = ((*key, *(row.get(check, "-") for check in _CHECKS)) for key, row in grid.items())
        summary = (
            f"{self.outcome}: {self.reason}\nThe plain estimator fails this battery with "
            f"probability at most {self.false_alarm:g}. Each check's miss rate is {self.miss:g}."
        )
        return "\n\n".join([table([("problem", "n", *_CHECKS), *rows]), *details.values(), summary])


def check_battery(
    estimator: EstimatorFunction,
    problem: Problem | None = None,
    sizes: Sequence[int] = (),
    *,
    false_alarm: float = 1e-6,
    miss: float = 1e-6,
    rng: Any = 0,
    max_repetitions: int | None = None,
    workers: int = 2,
    executor: Executor | None = None,
    progress: Callable[[int], object] = lambda checks: None,
) -> Battery:
    """Hold an estimator against the plain estimator's theory, with every check.

    An estimator that is meant to differ from the plain one fails. Test it with `compare`.

    Parameters
    ----------
    problem
        By default ten problems: all losses, and Gaussian, multivariate and other domains.
    sizes
        The sizes of a data set. By default each of the ten has its own, and `problem` has 2 and 8.
    false_alarm
        The most probability that any of the checks fails a right estimator.
    miss, rng, max_repetitions, workers, executor
        As in `check_unbiased`, for each check.
    progress
        Called with 1 after each check.

    Examples
    --------
    >>> check_battery(estimators.weighted, Problem.paper(), [4]).reason
    '4 pass, 1 undefined'
    """
    plan = cases(problem, sizes)
    budget, results = Budget(false_alarm, len(plan), miss=miss, rng=rng), []
    if max_repetitions is None and Estimator(estimator).is_slow:
        max_repetitions = _MOST_SLOW_REPETITIONS
    shared = {"max_repetitions": max_repetitions, "workers": workers, "executor": executor}
    for case in plan:
        options = {**shared, **budget(*case)}
        results.append((case, _CHECKS[case.check](estimator, case.problem, case.n, **options)))
        progress(1)
    counts = Counter(verdict.outcome for _, verdict in results)
    worst_first: tuple[Outcome, ...] = ("fail", "inconclusive", "pass", "undefined")
    seen = [outcome for outcome in worst_first if counts[outcome]]
    return Battery(
        seen[0],
        ", ".join(f"{counts[outcome]} {outcome}" for outcome in seen),
        repetitions=sum(verdict.repetitions for _, verdict in results),
        false_alarm=budget.false_alarm,
        miss=budget.miss,
        results=tuple(results),
    )


def cases(problem: Problem | None, sizes: Sequence[int]) -> list[Case]:
    """The checks that `check_battery` runs."""
    given = dict.fromkeys(validation.count("n", n, most=MAX_N) for n in sizes)
    rows = _standard() if problem is None else [("yours", as_problem(problem), (2, 8), True)]
    return [
        Case(name, each, n, check)
        for name, each, own, skewness in rows
        for n in given or own
        for check in _CHECKS
        if check != "skewness" or (skewness and n <= _MOST_FOR_SKEWNESS)
    ]


def _standard() -> list[tuple[str, Problem, tuple[int, ...], bool]]:
    """Names, problems, sizes, and whether to check the skewness, which costs the most."""
    paper, normal = Problem.paper, stats.multivariate_normal
    spatial = Problem(normal([0.1] * 5, 0.9), normal([0] * 5, 1), theta=0.1, slope=0.5)
    return [
        ("paper", paper(), (8,), False),
        ("infinite variance", paper(source=stats.norm(0, 0.65)), (3,), False),
        ("shifted mean", paper(source=stats.norm(0.5, 1)), (5,), False),
        ("wider source", paper(source=stats.norm(0, 1.25)), (100,), False),
        ("0-1 loss", paper(loss="zero_one"), (1,), True),
        ("hinge loss", paper(loss="hinge"), (2,), True),
        ("logistic loss", paper(source=stats.norm(0, 0.85), loss="logistic"), (4,), False),
        ("5 dimensions", spatial, (7,), False),
        ("Laplace", Problem(stats.laplace(0, 0.8), stats.laplace(0, 1)), (2,), False),
        ("Student t source", Problem(stats.t(5), stats.norm(0.3, 1)), (32,), False),
    ]
