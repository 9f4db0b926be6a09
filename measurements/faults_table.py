"""Prints how each planted fault fares under its check, and under plain Monte Carlo z-tests.

Run it as ``python measurements/faults_table.py``.
"""

import math
from dataclasses import astuple, dataclass

import click
import numpy as np
from scipy import stats

from iwstats import estimators, simulate, theory
from iwstats._engine.calling import EstimatorError, EstimatorFunction
from iwstats.cli.options import json_option, seed_option
from iwstats.cli.output import to_json
from iwstats.cli.running import progress, run
from iwstats.testing.trial import PILOT
from iwstats.text_tables import table

from faults import CATALOGUE, Fault

RATE = 1e-6  # the false-alarm rate of each check, and the nominal one of each z-test


@dataclass(frozen=True)
class Row:
    """The counts are of runs that rejected; `points` is the median that the check used."""

    fault: str
    check: str
    points: int
    caught: int
    z_mean: int
    z_variance: int
    z_false_alarms: int


def z_tests(
    estimator: EstimatorFunction, fault: Fault, repetitions: int, seed: int
) -> tuple[bool, bool]:
    """Whether plain sampling rejects the formulas for the mean and for the variance."""
    try:
        estimates = simulate(fault.problem, fault.n, repetitions, estimator, rng=seed, keep=True)
    except EstimatorError:
        return True, True
    values, exact = np.asarray(estimates.estimates), theory.moments(fault.problem, fault.n)
    limit = stats.norm.isf(RATE / 2) / math.sqrt(repetitions)
    mean, variance = (
        bool(abs(terms.mean() - expected) > limit * terms.std())
        for terms, expected in (
            (values, exact.mean),
            ((values - values.mean()) ** 2, exact.variance),
        )
    )
    return mean, variance


def measure(fault: Fault, seeds: range) -> Row:
    """For each seed, the z-tests get as many data sets as the check used."""
    counts, used = np.zeros(4, int), []
    for seed in seeds:
        verdict = fault.judge(fault.estimator, false_alarm=RATE, miss=RATE, rng=seed)
        # A check that the estimator stops at once has still drawn its pilot.
        used.append(max(verdict.repetitions, PILOT))
        faulty = z_tests(fault.estimator, fault, used[-1], seed)
        right = z_tests(estimators.weighted, fault, used[-1], seed)
        counts += [verdict.outcome == "fail", *faulty, any(right)]
    return Row(fault.name, fault.check.__name__, int(np.median(used)) * fault.n, *counts.tolist())


def markdown(rows: list[Row]) -> str:
    head = ("the estimator", "check", "points", "caught", "z, mean", "z, variance", "z, no fault")
    body = [(row.fault, f"`{row.check}`", f"{row.points:,}", *astuple(row)[3:]) for row in rows]
    return table([head, *body], "github")


@click.command()
@click.option("--runs", type=click.IntRange(1), default=20, show_default=True, help="Seeds to run.")
@seed_option
@json_option
def main(runs: int, seed: int, as_json: bool) -> None:
    """Print the table of planted faults."""
    rows = []
    with progress(len(CATALOGUE), "faults") as advance:
        for fault in CATALOGUE:
            rows.append(measure(fault, range(seed, seed + runs)))
            advance(1)
    click.echo(to_json({"runs": runs, "faults": rows}) if as_json else markdown(rows))


if __name__ == "__main__":
    run(main)
