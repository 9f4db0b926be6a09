"""Counts the verdicts that the plain estimator gets on the problems that the strategies draw."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import click
import hypothesis
from hypothesis import HealthCheck, Phase, given, settings

from iwstats import estimators, testing
from iwstats.cli import options, output, running
from iwstats.definitions.problem import ShiftProblem
from iwstats.testing.battery import STATISTICAL
from iwstats.testing.strategies import problems, sample_sizes


def verdicts(
    problem: ShiftProblem, n: int, budget: Callable[..., Any]
) -> dict[str, testing.Verdict]:
    """The plain estimator's verdict in each statistical check of the battery."""
    return {
        name: check(estimators.weighted, problem, n, **budget(problem, n, name))
        for name, check in STATISTICAL.items()
    }


@click.command()
@click.option("--problems", "count", type=click.IntRange(1), default=1000, show_default=True)
@click.option("--finite-moments", type=click.IntRange(0), default=1, show_default=True)
@options.seed_option
def command(count: int, finite_moments: int, seed: int) -> None:
    """Count the outcomes, and show each problem's first doubtful verdict on standard error."""
    budget = testing.Budget(1e-4, len(STATISTICAL) * count, rng=seed)
    outcomes: Counter[tuple[str, str]] = Counter()
    unsettled = []

    @hypothesis.seed(seed)
    @settings(
        max_examples=count,
        phases=[Phase.generate],
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow],
    )
    @given(problem=problems(finite_moments), n=sample_sizes(1, 8))
    def run(problem: ShiftProblem, n: int) -> None:
        found = verdicts(problem, n, budget)
        outcomes.update((name, verdict.outcome) for name, verdict in found.items())
        doubts = [each for each in found.values() if each.outcome in ("fail", "inconclusive")]
        unsettled.extend(doubts[:1])
        advance(1)

    with running.progress(count, "problems") as advance:
        run()
    for verdict in unsettled:
        click.echo(verdict, err=True)
    words = ("pass", "undefined", "inconclusive", "fail")
    rows = [(name, *(outcomes[name, word] for word in words)) for name in STATISTICAL]
    click.echo(output.table([("check", *words), *rows], "github"))
    click.echo(f"{len(unsettled)} of {count:,} problems had a check that failed or did not settle.")


if __name__ == "__main__":
    running.run(command)
