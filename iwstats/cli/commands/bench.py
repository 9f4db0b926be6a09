"""`iwstats bench`."""

import re
from typing import TYPE_CHECKING, Any

import click

from iwstats.cli import options
from iwstats.cli.loading import loaded
from iwstats.cli.output import to_json
from iwstats.cli.running import progress

if TYPE_CHECKING:
    from iwstats.testing.benchmarking.result import Benchmark


def _shape(text: str) -> tuple[int, int]:
    """An option's type, for 1000x64, or 1e6 for a single data set."""
    sizes = [options.whole_number(part) for part in re.split("[xX×]", text)]
    if len(sizes) > 2 or min(sizes) < 1:
        raise click.BadParameter(f"{text} is not a shape: write data sets by rows, such as 1000x64")
    return (sizes[0], sizes[1]) if len(sizes) == 2 else (1, sizes[0])


@click.command()
@click.argument("estimators", nargs=-1)
@click.option(
    "--shape",
    "shapes",
    type=_shape,
    multiple=True,
    metavar="SETSxROWS",
    help="Data sets by rows, such as 1000x64; may be repeated.  [default: small and large]",
)
@options.array_dtype_option
@options.seed_option
@options.json_option
def bench(
    estimators: tuple[str, ...],
    shapes: tuple[tuple[int, int], ...],
    dtype: str | None,
    seed: int,
    as_json: bool,
) -> int:
    """Check that implementations of an estimator agree, and time them.

    Each of the ESTIMATORS is file.py:function, package.module:function or one of ours, such as
    weighted. Ratios are to the first. The exit status is 1 if they do not agree.
    """
    for name in estimators:
        if estimators.count(name) > 1:
            raise ValueError(f"{name} is named twice: give each estimator once")
    if len(estimators) < 2:
        raise ValueError("bench needs two or more estimators, such as: mine.py:f weighted")
    from iwstats.testing.benchmarking.result import Shape
    from iwstats.testing.benchmarking.running import SHAPES, benchmark
    from iwstats.testing.precision import as_precision

    chosen = [Shape(*each) for each in shapes]
    precision = as_precision(dtype) if dtype else None
    with loaded(*estimators) as functions, progress(len(chosen or SHAPES), "shapes") as advance:
        named = dict(zip(estimators, functions, strict=True))
        result = benchmark(named, chosen, precision=precision, seed=seed, progress=advance)
    click.echo(to_json({"estimators": estimators, **_as_json(result)}) if as_json else result)
    return 0 if result else 1


def _as_json(result: "Benchmark") -> dict[str, Any]:
    timings = [
        {
            "estimator": name,
            **shape._asdict(),
            "seconds": own.seconds.get(shape),
            "speedup": result.speedup(name, shape),
        }
        for shape in result.shapes
        for name, own in result.timings.items()
    ]
    compilation = {name: own.compilation for name, own in result.timings.items()}
    fields = ("outcome", "reason", "notes", "loss", "weights")
    summary = {name: getattr(result, name) for name in fields}
    return {**summary, "timings": timings, "compilation": compilation}
