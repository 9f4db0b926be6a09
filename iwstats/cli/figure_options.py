"""The options of `iwstats reproduce`, which the scripts of its figures share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from iwstats.cli.options import count_option, problem_options, whole_number

# Those of the paper's experiments.
SIZES = (2, 4, 8, 16, 32, 64)
REPETITIONS = 10_000


def whole_numbers(text: str) -> tuple[int, ...]:
    """An option's type, for a list of counts with commas or spaces between them."""
    parts = text.replace(",", " ").split()
    return tuple(sorted({whole_number(part) for part in parts}))


out_option = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="report",
    show_default=True,
    help="The folder to write to. Other files in it are left alone.",
)
_sizes_option = click.option(
    "--sizes",
    type=whole_numbers,
    default=",".join(map(str, SIZES)),
    show_default=True,
    metavar="LIST",
    help="The sizes of a data set.",
)
_repetitions_option = count_option(
    "--repetitions", default=REPETITIONS, text="Data sets of each size."
)


def setting_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options that change the paper's figures: the sizes, repetitions and problem."""
    return _sizes_option(_repetitions_option(problem_options(command, population=False)))
