"""Measures the checks' two error rates over many seeds, at rates large enough to count."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import click
from scipy import stats

from iwstats import estimators, testing, theory
from iwstats.cli import options, output, running
from iwstats.problems.linear import Problem

_MOMENTS = (
    ("mean", testing.check_unbiased, 0.02),
    ("variance", testing.check_variance, 0.1),
    ("skewness", testing.check_skewness, 0.2),
)
_ATOL = 0.05
# Classifiers that are nearly exact here owe much of each moment to labels that are rarely wrong.
_FAR, _FAR_PLANE = stats.norm(4, 0.1), stats.multivariate_normal([2.5, 2.5], 0.1)


@dataclass(frozen=True)
class Setting:
    """A check of a right formula, and two whose error is exactly the tolerance."""

    check: str
    problem: str
    right: Callable[..., testing.Verdict]
    wrong: tuple[Callable[..., testing.Verdict], Callable[..., testing.Verdict]]


def _problems(order: int) -> dict[str, Problem]:
    index = order + 0.25
    narrow = 1 - 1 / index
    plane = stats.multivariate_normal([0.1, 0], [narrow, 1]), stats.multivariate_normal([0, 0])
    return {
        f"Gaussian, tail index {index}": Problem.paper(source=stats.norm(0, narrow**0.5)),
        f"d = 2, tail index {index}": Problem(*plane),
        f"Laplace, tail index {index}": Problem(stats.laplace(0, narrow), stats.laplace(0, 1)),
        "rare wrong labels": Problem.paper(source=_FAR, target=_FAR, theta=0.25),
        "rare wrong labels, d = 2": Problem(_FAR_PLANE, _FAR_PLANE, theta=0.2),
        "sharp labels": Problem.paper(loss="zero_one", slope=1e5),
        "sharp labels, d = 2": Problem(*plane, theta=[1, 1], loss="zero_one", slope=1e4),
    }


def settings(n: int = 4) -> Iterator[Setting]:
    for order, (name, check, rtol) in enumerate(_MOMENTS, 1):
        for label, problem in _problems(order).items():
            truth = getattr(theory.moments(problem, n), name)
            right = partial(check, estimators.weighted, problem, n, rtol=rtol, atol=0)
            low, high = (partial(right, expected=truth / (1 + e)) for e in (rtol, -rtol))
            yield Setting(name, label, right, (low, high))
    label, problem = next(iter(_problems(1).items()))
    cdf = theory.sampling_distribution(problem, n).cdf
    right = partial(
        testing.check_distribution, estimators.weighted, problem, n, reference=cdf, atol=_ATOL
    )
    low = partial(right, reference=lambda t: (cdf(t) - _ATOL).clip(0))
    high = partial(right, reference=lambda t: (cdf(t) + _ATOL).clip(max=1))
    yield Setting("distribution", label, right, (low, high))


def measure(setting: Setting, seeds: range, rate: float) -> dict[str, Any]:
    """How often a right formula failed, and a wrong one passed."""
    rates = {"false_alarm": rate, "miss": rate}
    right = [setting.right(rng=seed, **rates) for seed in seeds]
    wrong = [setting.wrong[seed % 2](rng=seed, **rates) for seed in seeds]
    return {
        "check": setting.check,
        "problem": setting.problem,
        "false alarms": sum(verdict.outcome == "fail" for verdict in right),
        "misses": sum(map(bool, wrong)),
        "inconclusive": sum(verdict.outcome == "inconclusive" for verdict in right + wrong),
        "median data sets": sorted(verdict.repetitions for verdict in right)[len(right) // 2],
    }


@click.command()
@click.option("--runs", type=click.IntRange(1), default=1000, show_default=True)
@click.option("--rate", default=0.2, show_default=True, help="Both stated error rates.")
@options.seed_option
@options.json_option
def command(runs: int, rate: float, seed: int, as_json: bool) -> None:
    """Count false alarms and misses under heavy tails, rare wrong labels and sharp labels."""
    rows, cases = [], list(settings())
    with running.progress(len(cases), "settings") as advance:
        for setting in cases:
            rows.append(measure(setting, range(seed, seed + runs), rate))
            advance(1)
    table = [list(rows[0]), *(list(row.values()) for row in rows)]
    click.echo(output.to_json(rows) if as_json else output.table(table, "github"))


if __name__ == "__main__":
    running.run(command)
