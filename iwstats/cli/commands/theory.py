"""`iwstats theory`."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from iwstats.cli.options import json_option, problem_options, size_option
from iwstats.cli.output import table, to_json

if TYPE_CHECKING:
    from iwstats.definitions.problem import ShiftProblem

_FRACTION = click.FloatRange(0, 1, min_open=True, max_open=True)
_MOMENTS = ("mean", "variance", "skewness")


@click.command()
@size_option
@click.option(
    "--rtol",
    type=click.FloatRange(0, min_open=True),
    default=0.1,
    show_default=True,
    help="The relative error that the required sample size allows.",
)
@click.option(
    "--confidence",
    type=_FRACTION,
    default=0.95,
    show_default=True,
    help="The probability of staying within it.",
)
@problem_options
@json_option
def theory(problem: "ShiftProblem", n: int, rtol: float, confidence: float, as_json: bool) -> None:
    """Print a problem's exact figures, with no simulation.

    A moment is inf where it diverges and nan where it is undefined. The underestimation
    probability and the sample size are those of the weighted estimator.
    """
    from iwstats import theory, validation
    from iwstats.theory.formulas import ESTIMATORS

    validation.count("n", n)
    validation.number("--rtol", rtol)
    validation.number("--confidence", confidence)
    reasons: dict[str, str] = {}

    def attempt(name: str, formula: Callable[..., Any]) -> Any:
        try:
            return formula(problem)
        except ValueError as error:
            reasons[name] = str(error)
            return None

    goal = f"an error under {100 * rtol:g}% with probability {confidence:g}"
    formulas: dict[str, partial[Any]] = {
        "target risk": partial(theory.target_risk),
        "tail index": partial(theory.tail_index),
        "Renyi divergence of order 2": partial(theory.renyi_divergence, order=2),
        f"underestimation probability at n = {n:,}": partial(
            theory.underestimation_probability, n=n
        ),
        f"n for {goal}": partial(theory.required_sample_size, rtol=rtol, confidence=confidence),
    }
    figures = {each.func.__name__: attempt(each.func.__name__, each) for each in formulas.values()}
    moments = {}
    for name in ESTIMATORS:
        found = attempt(name, partial(theory.moments, n=n, estimator=name))
        moments[name] = {moment: getattr(found, moment, None) for moment in _MOMENTS}

    if as_json:
        settings = {"problem": repr(problem), "n": n, "rtol": rtol, "confidence": confidence}
        rest = {"moments": moments, "unavailable": reasons}
        click.echo(to_json(settings | figures | moments["weighted"] | rest))
        return
    moment_rows = [(name, *map(_shown, values.values())) for name, values in moments.items()]
    parts = [
        repr(problem),
        table(zip(formulas, map(_shown, figures.values()), strict=True)),
        table([(f"estimator at n = {n:,}", *_MOMENTS), *moment_rows]),
        "\n".join(f"{name.replace('_', ' ')}: {reason}" for name, reason in reasons.items()),
    ]
    click.echo("\n\n".join(filter(None, parts)))


def _shown(value: object) -> object:
    return "unavailable" if value is None else value
