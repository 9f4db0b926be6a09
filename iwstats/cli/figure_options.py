"""The options of `iwstats reproduce`, which the scripts of its figures share."""

from pathlib import Path

import click

from iwstats.cli.options import whole_number

SIZES = (2, 4, 8, 16, 32, 64)
REPETITIONS = 10_000


def whole_numbers(text: str) -> tuple[int, ...]:
    return tuple(sorted({whole_number(part) for part in text.replace(",", " ").split()}))


out_option = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="report",
    show_default=True,
    help="The folder to write to. Other files in it are left alone.",
)
sizes_option = click.option(
    "--sizes",
    type=whole_numbers,
    default=",".join(map(str, SIZES)),
    show_default=True,
    metavar="LIST",
    help="The sizes of a data set.",
)
repetitions_option = click.option(
    "--repetitions",
    type=whole_number,
    default=REPETITIONS,
    show_default=True,
    metavar="COUNT",
    help="Data sets of each size.",
)
