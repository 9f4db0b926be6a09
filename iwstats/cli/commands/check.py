"""`iwstats check`."""

import dataclasses
import shlex
from typing import TYPE_CHECKING, Any

import click

from iwstats.cli import options
from iwstats.cli.loading import loaded
from iwstats.cli.output import to_json
from iwstats.cli.running import progress

if TYPE_CHECKING:
    from iwstats.definitions.problem import ShiftProblem


@click.command()
@click.argument("estimator")
@options.count_option(
    "-n",
    "--n",
    "sizes",
    multiple=True,
    text="Rows in a data set; may be repeated.  [default: a range]",
)
@click.option(
    "--false-alarm",
    default=1e-6,
    show_default=True,
    help="The most probability that any check fails a right estimator.",
)
@click.option(
    "--miss",
    default=1e-6,
    show_default=True,
    help="The most probability that a check passes one that is off by its tolerance.",
)
@options.count_option(
    "--max-repetitions", text="Data sets to spend on a check before it is inconclusive."
)
@options.dtype_option
@options.n_target_option
@options.problem_options(optional=True)
@options.seed_option
@options.workers_option
@options.json_option
def check(
    estimator: str,
    problem: "ShiftProblem | None",
    sizes: tuple[int, ...],
    seed: int,
    as_json: bool,
    **rest: Any,
) -> int:
    """Hold an estimator against the plain estimator's theory.

    ESTIMATOR is file.py:function or package.module:function. It is checked on ten problems,
    or on the one that the options describe. An estimator that is biased on purpose fails here:
    test it with `iwstats audit`.
    """
    from iwstats.testing.auditing.identity import recognise
    from iwstats.testing.battery import cases, check_battery

    total = len(cases(problem, sizes))
    with loaded(estimator) as (function,), progress(total, "checks") as advance:
        battery = check_battery(function, problem, sizes, rng=seed, progress=advance, **rest)
        found = recognise(function, rest["dtype"]) if battery.outcome == "fail" else None
    if as_json:
        checks = [
            case._asdict() | {"problem": repr(case.problem)} | dataclasses.asdict(verdict)
            for case, verdict in battery.results
        ]
        summary = {k: getattr(battery, k) for k in ("outcome", "reason", "false_alarm", "miss")}
        summary["matches"] = found and found.name
        click.echo(to_json({"estimator": estimator, "seed": seed, **summary, "checks": checks}))
    else:
        click.echo(f"{battery}\n\n{_advice(estimator, found.description)}" if found else battery)
    return 0 if battery else 1


def _advice(estimator: str, description: str) -> str:
    return (
        f"On the data sets of the audit, this estimator {description}.\n"
        "Only the plain estimator passes these checks. If yours is meant to differ from it,\n"
        f"run `iwstats audit {shlex.quote(estimator)}`, and guard it against changes with "
        "`iwstats compare`."
    )
