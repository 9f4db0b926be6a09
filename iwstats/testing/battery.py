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
from iwstats.definitions.problem import ShiftProblem, as_problem
from iwstats.problems.linear import Problem
from iwstats.testing.budget import Budget
from iwstats.testing.distribution import check_distribution
from iwstats.testing.equivalence import check_equivalent
from iwstats.testing.moment_checks import check_skewness, check_unbiased, check_variance
from iwstats.testing.precision import Precision, as_precision
from iwstats.testing.settings import MAX_N
from iwstats.testing.verdict import Outcome, Verdict
from iwstats.text_tables import table

# Wider than the checks' own defaults, since the cost goes as 1 / tolerance². Equivalence is
# cheap, and sees the small faults that these let through.
STATISTICAL: dict[str, Callable[..., Verdict]] = {
    "mean": partial(check_unbiased, rtol=0.02),
    "variance": partial(check_variance, rtol=0.1),
    "skewness": partial(check_skewness, rtol=0.3),
    "distribution": partial(check_distribution, atol=0.04),
}
_EQUIVALENCE = "equivalence"
_CHECKS = (*STATISTICAL, _EQUIVALENCE)
_LEAST_RTOL = 1e-5  # of equivalence, which leaves room for a guard in a denominator
# Equivalence finds a fault on this share of the data sets. From n = 100 on, the share grows with
# n, so that each search reads about as many rows.
_LEAST_SHARE, _MOST_SHARE, _SHARE_A_ROW = 1e-3, 0.5, 1e-5
_USUAL_SIZES = (2, 8)
# Just past the usual minibatches, and multiples of none. Only equivalence is cheap there.
_LONG_SIZES = (129, 1031, 100_003)
_MOST_FOR_SKEWNESS = 8  # rows, beyond which that check takes minutes
_MOST_SLOW_REPETITIONS = 5 * 10**6  # so that no check of a Python estimator runs for an hour
_WORST_FIRST: tuple[Outcome, ...] = ("fail", "inconclusive", "pass", "undefined")


class Case(NamedTuple):
    """One check of the battery."""

    name: str
    problem: ShiftProblem
    n: int
    check: str


@dataclass(frozen=True, repr=False)
class Battery(Verdict):
    """The verdict of `check_battery`: "pass" if each check passed or had no moment to check.

    Attributes
    ----------
    false_alarm
        A right estimator fails any of the checks with at most this probability.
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
    problem: ShiftProblem | None = None,
    sizes: Sequence[int] = (),
    *,
    dtype: Any = "float64",
    n_target: int | None = None,
    false_alarm: float = 1e-6,
    miss: float = 1e-6,
    rng: Any = 0,
    max_repetitions: int | None = None,
    workers: int = 2,
    executor: Executor | None = None,
    progress: Callable[[int], object] = lambda checks: None,
) -> Battery:
    """Hold an estimator against the plain estimator's theory, with every check.

    An estimator that is meant to differ from the plain one fails. Test it with `audit`.

    Parameters
    ----------
    problem
        A `Problem` or a `Population`. The default is ten problems, with all losses and with
        Gaussian, multivariate and other domains.
    sizes
        The sizes of a data set. By default each of the ten has its own, and `problem` has 2 and 8.
        Equivalence is then also checked at 129, 1,031 and 100,003 rows.
    dtype
        The type that the estimator computes in, as in `check_equivalent`.
    false_alarm
        A right estimator fails any of the checks with at most this probability.
    n_target, miss, rng, max_repetitions, workers, executor
        As in `check_unbiased`, for each check.
    progress
        Called with 1 after each check.

    Examples
    --------
    >>> check_battery(estimators.weighted, Problem.paper(), [4]).reason
    '4 pass, 1 undefined'
    """
    plan = cases(problem, sizes)
    budget = Budget(false_alarm, len(plan), miss=miss, rng=rng)
    if max_repetitions is None and Estimator(estimator).is_slow:
        max_repetitions = _MOST_SLOW_REPETITIONS
    equals_plain = partial(_equals_plain, precision=as_precision(dtype))
    checks: dict[str, Callable[..., Verdict]] = {**STATISTICAL, _EQUIVALENCE: equals_plain}
    shared = {
        "n_target": n_target,
        "max_repetitions": max_repetitions,
        "workers": workers,
        "executor": executor,
    }
    results = []
    for case in plan:
        verdict = checks[case.check](estimator, case.problem, case.n, **shared, **budget(*case))
        results.append((case, verdict))
        progress(1)
    counts = Counter(verdict.outcome for _, verdict in results)
    seen = [outcome for outcome in _WORST_FIRST if counts[outcome]]
    return Battery(
        seen[0],
        ", ".join(f"{counts[outcome]} {outcome}" for outcome in seen),
        repetitions=sum(verdict.repetitions for _, verdict in results),
        false_alarm=budget.false_alarm,
        miss=budget.miss,
        results=tuple(results),
    )


def cases(problem: ShiftProblem | None, sizes: Sequence[int]) -> list[Case]:
    """The checks that `check_battery` runs."""
    given = tuple(dict.fromkeys(validation.count("n", n, most=MAX_N) for n in sizes))
    rows = _standard() if problem is None else [_Row("yours", as_problem(problem), _USUAL_SIZES)]
    usual = [
        Case(row.name, row.problem, n, check)
        for row in rows
        for n in given or row.sizes
        for check in _CHECKS
        if check != "skewness" or (row.with_skewness and n <= _MOST_FOR_SKEWNESS)
    ]
    long = [Case(rows[0].name, rows[0].problem, n, _EQUIVALENCE) for n in _LONG_SIZES]
    return usual if given else usual + long


def _equals_plain(
    estimator: EstimatorFunction, problem: ShiftProblem, n: int, precision: Precision, **rest: Any
) -> Verdict:
    return check_equivalent(
        estimator,
        estimators.weighted,
        problem,
        n,
        rtol=max(precision.rtol, _LEAST_RTOL),
        share=min(max(n * _SHARE_A_ROW, _LEAST_SHARE), _MOST_SHARE),
        dtype=precision.name,
        **rest,
    )


class _Row(NamedTuple):
    name: str
    problem: ShiftProblem
    sizes: tuple[int, ...]
    with_skewness: bool = True  # which costs the most


def _standard() -> list[_Row]:
    paper, normal = Problem.paper, stats.multivariate_normal
    spatial = Problem(normal([0.1] * 5, 0.9), normal([0] * 5, 1), theta=0.1, slope=0.5)
    quick = partial(_Row, with_skewness=False)
    return [
        quick("paper", paper(), (8,)),
        quick("infinite variance", paper(source=stats.norm(0, 0.65)), (3,)),
        quick("shifted mean", paper(source=stats.norm(0.5, 1)), (5,)),
        quick("wider source", paper(source=stats.norm(0, 1.25)), (100,)),
        _Row("0-1 loss", paper(loss="zero_one"), (1,)),
        _Row("hinge loss", paper(loss="hinge"), (2,)),
        quick("logistic loss", paper(source=stats.norm(0, 0.85), loss="logistic"), (4,)),
        quick("5 dimensions", spatial, (7,)),
        quick("Laplace", Problem(stats.laplace(0, 0.8), stats.laplace(0, 1)), (2,)),
        quick("Student t source", Problem(stats.t(5), stats.norm(0.3, 1)), (32,)),
    ]
