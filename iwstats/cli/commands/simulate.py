"""`iwstats simulate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from iwstats.cli import options
from iwstats.cli.loading import loaded
from iwstats.cli.output import to_json
from iwstats.cli.running import progress

if TYPE_CHECKING:
    from iwstats.definitions.problem import ShiftProblem
    from iwstats.simulation import Simulation


@click.command()
@options.count_option(
    "-n",
    "--n",
    "sizes",
    multiple=True,
    default=[8],
    text="Rows in a data set. Repeat it to compare sizes.",
)
@options.count_option(
    "--repetitions", default=100_000, text="Data sets to draw of each size, such as 1e7."
)
@click.option(
    "--estimator",
    "names",
    multiple=True,
    default=["weighted"],
    show_default=True,
    help="One of ours, file.py:function or package.module:function. Repeat it to compare several.",
)
@click.option(
    "--sampler",
    help="direct; rejection, as in the paper; or tail_boosted, which reaches rare large weights.  "
    "[default: direct; a profile boosts where a moment needs it]",
)
@click.option(
    "--finite-moments",
    type=int,
    default=0,
    help="How many moments your estimator has. It counts only where iwstats cannot tell.",
)
@options.n_target_option
@options.plot_option
@options.problem_options
@options.seed_option
@options.workers_option
@options.json_option
def simulate(
    problem: "ShiftProblem",
    sizes: tuple[int, ...],
    names: tuple[str, ...],
    sampler: str | None,
    seed: int,
    plot: Path | None,
    as_json: bool,
    **rest: Any,
) -> None:
    """Estimate an estimator's sampling distribution by Monte Carlo.

    With several --estimator or -n, or with --plot, it prints a profile: each estimator's bias,
    spread, skewness and share of underestimates at each size, on the same data sets.
    """
    from iwstats import simulation
    from iwstats.simulation.profiling import profile

    sizes, names = tuple(dict.fromkeys(sizes)), tuple(dict.fromkeys(names))
    is_profile = len(sizes) > 1 or len(names) > 1 or plot is not None
    sampler = (sampler or ("auto" if is_profile else "direct")).replace("-", "_")
    total = rest["repetitions"] * len(sizes)
    with loaded(*names) as functions, progress(total, "data sets") as advance:
        rest |= {"sampler": sampler, "rng": seed, "progress": advance}
        if is_profile:
            found = profile(dict(zip(names, functions, strict=True)), problem, sizes, **rest)
            text, figures = repr(found), found.to_dict()
        else:
            run = simulation.simulate(problem, sizes[0], estimator=functions[0], **rest)
            text, figures = f"{names[0]} on {run}", {"estimator": names[0], **_as_json(run)}
    if plot:
        found.plot(plot)
    settings = {"problem": repr(problem), "sampler": sampler, "seed": seed}
    click.echo(to_json(settings | figures) if as_json else f"{problem}\n{text}")


def _as_json(run: "Simulation") -> dict[str, Any]:
    errors = run.standard_errors._asdict()
    figures = {field: getattr(run, field) for field in ("n", "repetitions", "target_risk", *errors)}
    return {**figures, "standard_errors": errors, "notes": run.notes}
