"""The options that describe a problem, for every command and script that takes one."""

import ast
import contextlib
import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from iwstats.files import figure_format

if TYPE_CHECKING:
    from iwstats.problems.linear import Problem

json_option = click.option("--json", "as_json", is_flag=True, help="Print strict JSON.")
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, show_default=True, help="The random seed."
)
workers_option = click.option(
    "--workers", type=int, default=2, show_default=True, help="Threads to run on."
)


def whole_number(text: str) -> int:
    """An option's type, for counts such as 8, 10_000 and 1e9."""
    with contextlib.suppress(ValueError):
        if float(text).is_integer():
            return int(float(text))
    raise ValueError(f"{text} is not a whole number")


size_option = click.option(
    "-n",
    "--n",
    type=whole_number,
    default=8,
    show_default=True,
    metavar="COUNT",
    help="Rows in a data set.",
)
n_target_option = click.option(
    "--n-target",
    type=whole_number,
    metavar="COUNT",
    help="Unlabelled target rows in a data set, for an estimator that takes x_target.",
)


def figure_path(text: str) -> Path:
    """An option's type, which refuses a figure that cannot be written before the work starts."""
    path = Path(text)
    figure_format(path)
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    return path


plot_option = click.option(
    "--plot", type=figure_path, metavar="FILE", help="Write a figure as PNG, PDF or SVG."
)

_PROBLEM_OPTIONS = {
    "source_mean": (float, "Mean of a Gaussian source.  [default: 0]"),
    "source_std": (float, "Spread of a Gaussian source.  [default: 0.75]"),
    "target_mean": (float, "Mean of a Gaussian target.  [default: 0]"),
    "target_std": (float, "Spread of a Gaussian target.  [default: 1]"),
    "dimension": (int, "Repeat the Gaussian domains in this many dimensions.  [default: 1]"),
    "source": (str, "Any SciPy source, such as 't(5, 0, 0.75)', or @FILE that holds one."),
    "target": (str, "Any SciPy target, such as 'multivariate_normal([0, 0], [1, 2])'."),
    "theta": (str, "The classifier: a number, or a list such as [0.2, 0.1].  [default: 0.2821]"),
    "slope": (str, "How sharply x decides the label, in the same form.  [default: 1]"),
    "loss": (str, "squared, zero_one, hinge or logistic.  [default: squared]"),
}


def problem_options(
    command: Callable[..., Any] | None = None, *, optional: bool = False, population: bool = True
) -> Callable[..., Any]:
    """Add the options, and hand the command one `problem`.

    With none of them given it is the paper's problem, or None if `optional`.
    """
    if command is None:
        return functools.partial(problem_options, optional=optional, population=population)

    @functools.wraps(command)
    def with_problem(**options: Any) -> Any:
        given = {name: v for name in _PROBLEM_OPTIONS if (v := options.pop(name)) is not None}
        return command(problem=None if optional and not given else _problem(given), **options)

    decorated: Callable[..., Any] = with_problem
    for name, (kind, text) in reversed(_PROBLEM_OPTIONS.items()):
        decorated = click.option(f"--{name.replace('_', '-')}", type=kind, help=text)(decorated)
    return decorated


def _problem(given: dict[str, Any]) -> "Problem":
    from iwstats.problems.linear import Problem

    vectors = {name: _vector(name, given[name]) for name in ("theta", "slope") if name in given}
    source, target = _domain("source", 0.75, given), _domain("target", 1.0, given)
    loss = given.get("loss", "squared").replace("-", "_")
    problem = Problem(source, target, loss=loss, **vectors)
    if given.get("dimension", problem.dimension) != problem.dimension:
        raise ValueError("--dimension cannot repeat --source and --target: use multivariate_normal")
    return problem


def _vector(name: str, text: str) -> Any:
    try:
        return json.loads(text) if text.lstrip().startswith("[") else float(text)
    except ValueError:
        raise ValueError(f"--{name} must be a number or a list like [1, 2], not {text!r}") from None


def _domain(name: str, default_std: float, given: dict[str, Any]) -> Any:
    from scipy import stats

    from iwstats import validation
    from iwstats.definitions.domains import MAX_DIMENSION

    if name in given:
        if f"{name}_mean" in given or f"{name}_std" in given:
            raise ValueError(f"give either --{name}, or --{name}-mean and --{name}-std")
        return _distribution(name, given[name])
    mean = validation.number(f"--{name}-mean", given.get(f"{name}_mean", 0.0))
    std = validation.number(f"--{name}-std", given.get(f"{name}_std", default_std), above=0)
    dimension = validation.count("--dimension", given.get("dimension", 1), most=MAX_DIMENSION)
    if dimension == 1:
        return stats.norm(mean, std)
    return stats.multivariate_normal([mean] * dimension, std * std)


def _distribution(name: str, text: str) -> Any:
    """A call such as t(5, scale=2), read without evaluating anything but its literals."""
    from scipy import stats

    if text.startswith("@"):
        try:
            text = Path(text[1:]).read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise ValueError(f"--{name} {text} is not UTF-8 text: save it as UTF-8") from None
    try:
        if not text.strip():
            raise ValueError("it is empty")
        call = ast.parse(text.strip(), f"--{name}", mode="eval")
        node = call.body if isinstance(call.body, ast.Call) else ast.Call(call.body, [], [])
        word = ast.unparse(node.func).removeprefix("scipy.").removeprefix("stats.")
        family = getattr(stats, word, None)
        if not (isinstance(family, stats.rv_continuous) or family is stats.multivariate_normal):
            raise ValueError(f"SciPy has no continuous distribution {word!r}")
        keywords = {str(each.arg): ast.literal_eval(each.value) for each in node.keywords}
        return family(*map(ast.literal_eval, node.args), **keywords)
    except (SyntaxError, TypeError, ValueError) as error:
        raise ValueError(f"--{name} must be a call like 't(5, 0, 0.75)': {error}") from None
