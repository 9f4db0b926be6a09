"""`iwstats simulate`."""

from typing import TYPE_CHECKING, Any

import click

from iwstats.cli import options
from iwstats.cli.loading import loaded
from iwstats.cli.output import to_json
from iwstats.cli.running import progress

if TYPE_CHECKING:
    from iwstats.problems.linear import Problem


@click.command()
@options.size_option
@click.option(
    "--repetitions",
    type=options.whole_number,
    default=100_000,
    show_default=True,
    metavar="COUNT",
    help="Data sets to draw, such as 1e7.",
)
@click.option(
    "--estimator",
    default="weighted",
    show_default=True,
    help="One of ours, file.py:function or package.module:function.",
)
@click.option(
    "--sampler",
    default="direct",
    show_default=True,
    help="direct; rejection, as in the paper; or tail_boosted, which reaches rare large weights.",
)
@click.option(
    "--finite-moments",
    type=int,
    default=0,
    help="How many moments your own estimator has. Standard errors need 2, 4 and 6.",
)
@options.problem_options
@options.seed_option
@options.workers_option
@options.json_option
def simulate(
    problem: "Problem",
    n: int,
    repetitions: int,
    estimator: str,
    sampler: str,
    seed: int,
    as_json: bool,
    **rest: Any,
) -> None:
    """Estimate an estimator's sampling distribution by Monte Carlo."""
    from iwstats import simulation

    sampler = sampler.replace("-", "_")
    with loaded(estimator) as (function,), progress(repetitions, "data sets") as advance:
        run = simulation.simulate(
            problem, n, repetitions, function, rng=seed, sampler=sampler, progress=advance, **rest
        )
    if not as_json:
        click.echo(f"{problem}\n{estimator} on {run}")
        return
    errors = run.standard_errors._asdict()
    settings = {"problem": repr(problem), "estimator": estimator, "sampler": sampler, "seed": seed}
    figures = {name: getattr(run, name) for name in ("n", "repetitions", "target_risk", *errors)}
    click.echo(to_json(settings | figures | {"standard_errors": errors, "notes": run.notes}))
