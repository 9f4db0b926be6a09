"""The options that several commands and scripts share."""

import contextlib
import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from iwstats.cli.output import print_notes
from iwstats.files import figure_format

if TYPE_CHECKING:
    from iwstats.definitions.problem import ShiftProblem

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

json_option = click.option("--json", "as_json", is_flag=True, help="Print strict JSON.")
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, show_default=True, help="The random seed."
)
workers_option = click.option(
    "--workers", type=int, default=2, show_default=True, help="Cores to run on."
)
dtype_option = click.option(
    "--dtype",
    type=click.Choice(["float64", "float32"]),
    help="The type that the estimator computes in; float32 holds it to that range and precision."
    "  [default: float64]",
)
array_dtype_option = click.option(
    "--dtype",
    type=click.Choice(["float64", "float32"]),
    help="The type of the arrays that an estimator gets, and the precision to hold it to.  "
    "[default: float64 arrays, and the precision that its results show]",
)
decimal_option = click.option(
    "--decimal", type=click.Choice([".", ","]), help="The file's decimal mark, if in doubt."
)


def whole_number(text: str) -> int:
    """An option's type, for counts such as 8, 10_000 and 1e9."""
    with contextlib.suppress(ValueError):
        if float(text).is_integer():
            return int(float(text))
    raise ValueError(f"{text} is not a whole number")


def count_option(*names: str, text: str, **more: Any) -> Decorator:
    """An option that takes a `whole_number`."""
    return click.option(
        *names, type=whole_number, metavar="COUNT", show_default=True, help=text, **more
    )


size_option = count_option("-n", "--n", default=8, text="Rows in a data set.")
n_target_option = count_option(
    "--n-target",
    default=100,
    text="Unlabelled target rows in a data set, for an estimator that takes x_target.",
)


def figure_path(text: str) -> Path:
    """An option's type, which refuses a figure that cannot be written before the work starts."""
    path = Path(text)
    try:
        figure_format(path)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    if not path.parent.is_dir():
        raise click.BadParameter(f"cannot write {path}: there is no folder {path.parent}")
    return path


plot_option = click.option(
    "--plot", type=figure_path, metavar="FILE", help="Write a figure as PNG, PDF or SVG."
)


class InputFile(click.File):
    """An option's type, for a file to read or - for standard input."""

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        if value == "-" and sys.stdin is None:
            self.fail("standard input is closed", param, ctx)
        return super().convert(value, param, ctx)


def _option(name: str, metavar: str, text: str, **more: Any) -> dict[str, Decorator]:
    flag = f"--{name.replace('_', '-')}"
    return {name: click.option(flag, metavar=metavar, help=text, **more)}


_LINEAR_OPTIONS = {
    **_option("source_mean", "NUMBER", "Mean of a Gaussian source.  [default: 0]", type=float),
    **_option("source_std", "NUMBER", "Spread of a Gaussian source.  [default: 0.75]", type=float),
    **_option("target_mean", "NUMBER", "Mean of a Gaussian target.  [default: 0]", type=float),
    **_option("target_std", "NUMBER", "Spread of a Gaussian target.  [default: 1]", type=float),
    **_option("dimension", "COUNT", "Dimensions of those Gaussians.  [default: 1]", type=int),
    **_option("source", "CALL", "Any SciPy source, such as 't(5, 0, 0.75)', or @FILE with one."),
    **_option("target", "CALL", "Any SciPy target, such as 'multivariate_normal([0, 0], [1, 2])'."),
    **_option("theta", "NUMBERS", "The classifier, such as 0.2 or [0.2, 0.1].  [default: 0.2821]"),
    **_option("slope", "NUMBERS", "How sharply x decides the label, likewise.  [default: 1]"),
    **_option("loss", "NAME", "A loss, such as zero_one, hinge or logistic.  [default: squared]"),
}
_POPULATION_OPTIONS = {
    **_option(
        "population",
        "FILE",
        "A table of rows as the problem, instead. --loss then names a column.",
        type=InputFile("rb"),
    ),
    **_option("selection", "COLUMN", "Its chances of selection.  [default: selection]"),
    **_option("x", "COLUMN", "An input; may be repeated.  [default: x, x1, x_*]", multiple=True),
    **_option("y", "COLUMN", "Its labels.  [default: y, if there is one]"),
    "decimal": decimal_option,
}


def problem_options(
    command: Callable[..., Any] | None = None, *, optional: bool = False, population: bool = True
) -> Callable[..., Any]:
    """Add the options that describe a problem, and hand the command one `problem`.

    With none of them given it is the paper's problem, or None if `optional`. A command that
    cannot take a `Population` sets `population` to False.
    """
    if command is None:
        return functools.partial(problem_options, optional=optional, population=population)
    offered = _LINEAR_OPTIONS | _POPULATION_OPTIONS if population else _LINEAR_OPTIONS

    @functools.wraps(command)
    def with_problem(**options: Any) -> Any:
        values = {name: options.pop(name) for name in offered}
        given = {name: value for name, value in values.items() if value not in (None, ())}
        problem = None if optional and not given else _problem(given)
        return command(problem=problem, **options)

    decorated: Callable[..., Any] = with_problem
    for add_option in reversed(offered.values()):
        decorated = add_option(decorated)
    return decorated


def _problem(given: dict[str, Any]) -> "ShiftProblem":
    has_file = "population" in given
    fitting = {"loss", *_POPULATION_OPTIONS} if has_file else set(_LINEAR_OPTIONS)
    if stray := sorted(given.keys() - fitting):
        relation = "does not go with" if has_file else "needs"
        raise ValueError(f"--{stray[0].replace('_', '-')} {relation} --population")
    if has_file:
        return _population(given.pop("population"), given)

    from iwstats.cli.linear_problem import linear_problem

    return linear_problem(given)


def _population(file: BinaryIO, columns: dict[str, Any]) -> "ShiftProblem":
    from iwstats.reading.population import read_population
    from iwstats.reading.table import errors_in

    with errors_in(file.name):
        population, notes = read_population(file, **columns)
    print_notes(notes)
    return population
