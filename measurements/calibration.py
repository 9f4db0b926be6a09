"""Measures how often the intervals of `diagnose` and the sets of `select_model` are right."""

import itertools
from collections.abc import Callable, Iterator

import click
import numpy as np

from iwstats.cli import options, output, running
from iwstats.text_tables import table

import calibration_shifts as shifts
import calibration_studies as studies
import calibration_tables as tables
from calibration_studies import Row, Run

# Each call gives the next cell a seed of its own.
NextRun = Callable[[], Run]

SIZES_WITH_TARGET_ROWS = (100, 1000)
MILD_SIZES = (16, 64, 256, 1024)
SEVERE_SIZES = (32, 64, 256, 1024)
CLUSTER_COUNTS = (20, 50)
SELECTION_SIZES = (16, 64, 256, 1000, 4000)


def real_tables(half: str, run: NextRun) -> Iterator[Row]:
    for each, n in itertools.product(tables.HALVES[half], SIZES_WITH_TARGET_ROWS):
        populations = tables.populations(each)
        target = tables.with_no_shift(next(iter(populations.values())))
        for row in studies.with_target_rows(populations, target, n, run()):
            yield {"case": each.name} | row


def simulated(half: str, run: NextRun) -> Iterator[Row]:
    cases = shifts.mild(half) | shifts.severe(half)
    for (name, problem), n in itertools.product(cases.items(), SIZES_WITH_TARGET_ROWS):
        problems = {loss: problem.replace(loss=loss) for loss in shifts.LOSSES}
        for row in studies.with_target_rows(problems, shifts.with_no_shift(problem), n, run()):
            yield {"case": name} | row


def mild(half: str, run: NextRun) -> Iterator[Row]:
    return _alone(shifts.mild(half), MILD_SIZES, run)


def severe(half: str, run: NextRun) -> Iterator[Row]:
    return _alone(shifts.severe(half), SEVERE_SIZES, run)


def _alone(cases: dict[str, shifts.Problem], sizes: tuple[int, ...], run: NextRun) -> Iterator[Row]:
    for (name, problem), loss, n in itertools.product(cases.items(), shifts.LOSSES, sizes):
        yield {"case": name, "loss": loss} | studies.alone(problem.replace(loss=loss), n, run())


def guarantee(half: str, run: NextRun) -> Iterator[Row]:
    cases = shifts.mild(half) | shifts.severe(half)
    for (name, problem), n in itertools.product(cases.items(), MILD_SIZES):
        yield {"case": name} | studies.guaranteed(problem.replace(loss="zero_one"), n, run())


def groups(half: str, run: NextRun) -> Iterator[Row]:
    """No constant was tuned on clusters, so both halves are the same."""
    for column, count in itertools.product(tables.CLUSTERED, CLUSTER_COUNTS):
        row = studies.clustered(*tables.clusters(column), count, run())
        yield {"case": tables.CLUSTERED[column].name} | row


def ladders(half: str, run: NextRun) -> Iterator[Row]:
    for case, problem in _selection_problems(half, ("squared", "hinge")):
        for kind, sizes in [(shifts.ladder, MILD_SIZES[:3]), (shifts.fine_ladder, (1000, 4000))]:
            models = kind(problem)
            yield from (case | studies.selection(models, n, run()) for n in sizes)


def ties(half: str, run: NextRun) -> Iterator[Row]:
    for case, problem in _selection_problems(half, ("squared", "hinge", "logistic")):
        models = shifts.tie(problem)
        yield from (case | studies.selection(models, n, run()) for n in SELECTION_SIZES)


def _selection_problems(half: str, losses: tuple[str, ...]) -> Iterator[tuple[Row, shifts.Problem]]:
    sources = [(0, 0.75), (0, 1.25), (0.75, 1)] if half == "tuned" else [(0.3, 0.8), (-1, 1.1)]
    for (mean, std), loss in itertools.product(sources, losses):
        case = {"case": f"N({mean}, {std}²)", "loss": loss}
        yield case, shifts.gaussian(mean, std).replace(loss=loss)


def models(half: str, run: NextRun) -> Iterator[Row]:
    for each, family in itertools.product(tables.HALVES[half], ("ridge", "trees")):
        candidates = tables.candidates(each, family)
        for n in SELECTION_SIZES[-2:]:
            yield {"case": f"{each.name}, {family}"} | studies.selection(candidates, n, run())


def fitted_models(half: str, run: NextRun) -> Iterator[Row]:
    for each, family in itertools.product(tables.HALVES[half], ("ridge", "trees")):
        candidates = tables.candidates(each, family)
        row = studies.selection(candidates, 1000, run(), tables.with_no_shift(candidates[0]))
        yield {"case": f"{each.name}, {family}"} | row


_INTERVALS = real_tables, simulated, mild, severe, guarantee, groups
_SELECTION = ladders, ties, models, fitted_models
STUDIES = {study.__name__.replace("_", "-"): study for study in (*_INTERVALS, *_SELECTION)}


def summary(rows: list[Row]) -> str:
    """A line for each method, over all the cells."""
    heading = "worst coverage", "median coverage", "median width", "largest width", "open"
    lines = [(f"{len(rows)} cells", *heading)]
    for name in rows[0]["methods"]:
        cells = [row["methods"][name] for row in rows]
        coverage = [cell["coverage"] for cell in cells]
        width = [cell["width"] for cell in cells]
        is_open = np.mean([cell.get("open", 0) for cell in cells])
        figures = min(coverage), np.median(coverage), np.median(width), max(width), is_open
        lines.append((name, *(f"{figure:.3f}" for figure in figures)))
    return table(lines, "github")


@click.command()
@click.argument("study", type=click.Choice(list(STUDIES)))
@click.argument("half", type=click.Choice(list(tables.HALVES)), default="held-out")
@click.option("--runs", type=click.IntRange(2), default=1000, show_default=True)
@click.option(
    "--peers", is_flag=True, help="Add BCa and the empirical likelihood of vw-estimators."
)
@options.seed_option
@options.json_option
def command(study: str, half: str, runs: int, peers: bool, seed: int, as_json: bool) -> None:
    """Measure coverage and width. --json gives every cell."""
    rng = np.random.default_rng(seed)
    rows = list(STUDIES[study](half, lambda: Run(runs, int(rng.integers(2**62)), peers)))
    click.echo(output.to_json(rows) if as_json else summary(rows))


if __name__ == "__main__":
    running.run(command)
