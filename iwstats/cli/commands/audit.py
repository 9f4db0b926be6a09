"""`iwstats audit`."""

import dataclasses
from typing import Any

import click

from iwstats.cli import options
from iwstats.cli.loading import loaded
from iwstats.cli.output import to_json
from iwstats.cli.running import progress


@click.command()
@click.argument("estimator")
@click.option(
    "--expect", multiple=True, metavar="LAW", help="A law that has to hold; may be repeated."
)
@click.option(
    "--allow", multiple=True, metavar="LAW", help="A required law to waive; may be repeated."
)
@click.option(
    "--losses",
    type=click.Choice(["real", "non_negative", "moderate", "unit", "zero_one"]),
    help="The losses to test it on.  [default: the widest that it is meant for]",
)
@options.array_dtype_option
@options.n_target_option
@click.option(
    "--false-alarm",
    default=1e-6,
    show_default=True,
    help="The most probability that any law which holds is said not to.",
)
@options.seed_option
@options.json_option
def audit(
    estimator: str,
    expect: tuple[str, ...],
    allow: tuple[str, ...],
    seed: int,
    as_json: bool,
    **rest: Any,
) -> int:
    """Say whether a weighted estimator is sound, and what it does.

    ESTIMATOR is file.py:function or package.module:function. It fails if it raises, changes its
    input or returns NaN on ordinary data, or breaks a required or expected law.

    \b
    Required:  batch, order, no_shift, corrects
    Reported:  unbiased, consistent, scale_free, zero_weight, repetition,
               loss_shift, loss_scale, in_range
    """
    from iwstats.testing.auditing import running
    from iwstats.testing.auditing.laws import LAWS

    with loaded(estimator) as (function,), progress(len(LAWS), "laws") as advance:
        report = running.audit(
            function, expect=_laws(expect), allow=_laws(allow), rng=seed, progress=advance, **rest
        )
    if as_json:
        numbers = ("expected", "observed", "tolerance", "interval")  # only a law has these
        fields = {k: v for k, v in dataclasses.asdict(report).items() if k not in numbers}
        click.echo(to_json({"estimator": estimator, "seed": seed, **fields}))
    else:
        click.echo(report)
    return 0 if report else 1


def _laws(values: tuple[str, ...]) -> list[str]:
    """Also as people type them: no-shift, or order,no_shift."""
    return " ".join(values).replace(",", " ").replace("-", "_").split()
