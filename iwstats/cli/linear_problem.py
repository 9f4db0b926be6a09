"""The `Problem` that the options describe."""

import ast
import json
from typing import Any

import numpy as np
from scipy import stats

from iwstats import validation
from iwstats.definitions.domains import MAX_DIMENSION
from iwstats.problems.linear import Problem

# The spreads of the paper's source and target.
_DEFAULT_STD = {"source": 0.75, "target": 1.0}


def linear_problem(given: dict[str, Any]) -> Problem:
    """The paper's problem, changed by the options that were given."""
    vectors = {name: _vector(name, given[name]) for name in ("theta", "slope") if name in given}
    loss = given.get("loss", "squared").replace("-", "_")
    problem = Problem(_domain("source", given), _domain("target", given), loss=loss, **vectors)
    if given.get("dimension", problem.dimension) != problem.dimension:
        raise ValueError("--dimension cannot repeat --source and --target: use multivariate_normal")
    return problem


def _vector(name: str, text: str) -> Any:
    try:
        return json.loads(text) if text.lstrip().startswith("[") else float(text)
    except ValueError:
        raise ValueError(f"--{name} must be a number or a list like [1, 2], not {text!r}") from None


def _domain(name: str, given: dict[str, Any]) -> Any:
    if name in given:
        if f"{name}_mean" in given or f"{name}_std" in given:
            raise ValueError(f"give either --{name}, or --{name}-mean and --{name}-std")
        return _distribution(name, given[name])
    mean = validation.number(f"--{name}-mean", given.get(f"{name}_mean", 0.0))
    std = validation.number(f"--{name}-std", given.get(f"{name}_std", _DEFAULT_STD[name]), above=0)
    dimension = validation.count("--dimension", given.get("dimension", 1), most=MAX_DIMENSION)
    if dimension == 1:
        return stats.norm(mean, std)
    return stats.multivariate_normal([mean] * dimension, std * std)


def _distribution(name: str, text: str) -> Any:
    """A call such as t(5, scale=2), read without evaluating anything but its literals."""
    try:
        source = _file_text(text[1:]) if text.startswith("@") else text
        if not source.strip():
            raise ValueError("it is empty")
        parsed = ast.parse(source.strip(), f"--{name}", mode="eval").body
        call = parsed if isinstance(parsed, ast.Call) else ast.Call(parsed, [], [])
        arguments = [_numbers(each) for each in call.args]
        keywords = {str(each.arg): _numbers(each.value) for each in call.keywords}
        return _family(ast.unparse(call.func))(*arguments, **keywords)
    except (ArithmeticError, RecursionError, SyntaxError, TypeError, ValueError) as error:
        raise ValueError(f"--{name} must be a call like 't(5, 0, 0.75)': {error}") from None


def _file_text(path: str) -> str:
    from iwstats.reading.content import decode, read_bytes

    with open(path, "rb") as file:
        return decode(read_bytes(file))


def _family(spelled: str) -> Any:
    name = spelled.removeprefix("scipy.").removeprefix("stats.")
    family = getattr(stats, name, None)
    is_new_style = isinstance(family, type) and hasattr(family, "icdf")
    if is_new_style or isinstance(family, stats.rv_continuous) or name == "multivariate_normal":
        return family
    raise ValueError(f"SciPy has no continuous distribution {name!r}")


def _numbers(node: ast.expr) -> Any:
    """An argument, which must be a real number or a list of them."""
    shown = ast.unparse(node)[:40]
    try:
        value = ast.literal_eval(node)
    except ValueError:
        raise ValueError(f"write a number in place of {shown}") from None
    if np.isnan(validation.floats(f"the argument {shown}", value)).any():
        raise ValueError(f"the argument {shown} is not a number")
    return value
