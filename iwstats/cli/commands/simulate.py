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


@click.command()
@click.option(
    "-n",
    "--n",
    "sizes",
    type=options.whole_number,
    multiple=True,
    default=[8],
    show_default=True,
    metavar="COUNT",
    help="Rows in a data set. Repeat it to compare sizes.",
)
@click.option(
    "--repetitions",
    type=options.whole_number,
    default=100_000,
    show_default=True,
    metavar="COUNT",
    help="Data sets to draw of each size, such as 1e7.",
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
    sizes, names = tuple(dict.fromkeys(sizes)), tuple(dict.fromkeys(names))
    is_profile = len(sizes) > 1 or len(names) > 1 or plot is not None
    sampler = (sampler or ("auto" if is_profile else "direct")).replace("-", "_")
    arguments = {name: value for name, value in rest.items() if value is not None}
    arguments |= {"sampler": sampler, "rng": seed}
    if is_profile:
        text, figures = _profile(problem, sizes, names, plot, arguments)
    else:
        text, figures = _single(problem, sizes[0], names[0], arguments)
    settings = {"problem": repr(problem), "sampler": sampler, "seed": seed}
    click.echo(to_json(settings | figures) if as_json else f"{problem}\n{text}")


def _single(
    problem: "ShiftProblem", n: int, name: str, arguments: dict[str, Any]
) -> tuple[str, dict[str, Any]]:
    """The result as text, and as values for JSON."""
    from iwstats import simulation

    with loaded(name) as (function,), progress(arguments["repetitions"], "data sets") as advance:
        run = simulation.simulate(problem, n, estimator=function, progress=advance, **arguments)
    errors = run.standard_errors._asdict()
    figures = {field: getattr(run, field) for field in ("n", "repetitions", "target_risk", *errors)}
    values = {"estimator": name, **figures, "standard_errors": errors, "notes": run.notes}
    return f"{name} on {run}", values


def _profile(
    problem: "ShiftProblem",
    sizes: tuple[int, ...],
    names: tuple[str, ...],
    plot: Path | None,
    arguments: dict[str, Any],
) -> tuple[str, dict[str, Any]]:
    """As `_single`. It also writes the figure."""
    from iwstats.simulation.profiling import profile

    total = arguments["repetitions"] * len(sizes)
    with loaded(*names) as functions, progress(total, "data sets") as advance:
        named = dict(zip(names, functions, strict=True))
        found = profile(named, problem, sizes, progress=advance, **arguments)
    if plot:
        found.plot(plot)
    return repr(found), found.to_dict()
