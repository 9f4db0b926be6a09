"""What every figure and study is: numbers that are computed, and then a drawing of them."""

import io
import tempfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click
import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from iwstats import validation
from iwstats.cli import figure_options, options, output, running
from iwstats.experiments.drawing import STYLE
from iwstats.problems.linear import Problem

Row = dict[str, Any]

MAX_SIZES = 12
MAX_POINTS = 2 * 10**7


@dataclass(frozen=True)
class Settings:
    """Figures follow all of these. Studies set their own problems, and take the seed alone."""

    problem: Problem = field(default_factory=Problem.paper)
    sizes: tuple[int, ...] = figure_options.SIZES
    repetitions: int = figure_options.REPETITIONS
    seed: int = 0

    def __post_init__(self) -> None:
        validation.count("the number of --sizes", len(self.sizes), most=MAX_SIZES)
        validation.count("--sizes", min(self.sizes))
        validation.count("--repetitions", self.repetitions, least=100)
        points = max(self.sizes) * self.repetitions * self.problem.dimension
        validation.count("size × repetitions × dimension", points, most=MAX_POINTS)

    def rng(self, *purpose: object) -> np.random.Generator:
        """Random numbers of its own for each purpose, and the same ones for the same purpose."""
        return np.random.default_rng([self.seed, zlib.crc32(repr(purpose).encode())])


@dataclass(frozen=True)
class Findings:
    """A sentence or two, the table behind them, and whatever else the drawing needs."""

    summary: str
    rows: list[Row]
    arrays: dict[str, Any] = field(default_factory=dict)

    def column(self, name: str, **where: object) -> Any:
        """One column, of the rows that have the given values."""
        rows = (row for row in self.rows if where.items() <= row.items())
        return np.array([row[name] for row in rows])

    def distinct(self, name: str) -> list[Any]:
        return list(dict.fromkeys(row[name] for row in self.rows))


@dataclass(frozen=True)
class Study:
    """`paper` is what the paper says on the matter, in our words."""

    name: str
    title: str
    paper: str
    compute: Callable[[Settings], Findings]
    draw: Callable[[Figure, Findings], None]
    takes_problem: bool = False

    def files(self, findings: Findings) -> dict[str, bytes]:
        """The figure as PNG and as PDF."""
        with rc_context(STYLE):
            figure, files = Figure(layout="constrained"), {}
            self.draw(figure, findings)
            for kind, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
                figure.savefig(buffer := io.BytesIO(), format=kind, metadata=metadata)
                figure.set_layout_engine("none")  # laying it out again would double the time
                files[f"{self.name}.{kind}"] = buffer.getvalue()
        return files

    def main(self) -> None:
        """Run as a script."""

        def script(out: Path, as_json: bool, **given: Any) -> None:
            settings = Settings(**given)
            prepare(out)
            findings = self.compute(settings)
            write(out, self.files(findings))
            rows = [list(findings.rows[0]), *map(cells, findings.rows)]
            text = f"{output.table(rows)}\n\n{findings.summary}"
            numbers = {"summary": findings.summary, "rows": findings.rows}
            click.echo(output.to_json(numbers) if as_json else text)

        decorators: list[Callable[..., Any]] = [options.json_option, options.seed_option]
        if self.takes_problem:
            decorators += [options.problem_options]
            decorators += [figure_options.repetitions_option, figure_options.sizes_option]
        for decorator in (*decorators, figure_options.out_option):
            script = decorator(script)
        running.run(click.command(help=f"{self.title}.")(script))


def cells(row: Row) -> list[str]:
    """A row as text. None stands for a number that does not exist, or was not measured."""
    return [
        f"{v:.4g}" if isinstance(v, float) else "-" if v is None else str(v) for v in row.values()
    ]


def prepare(folder: Path) -> None:
    """Make the folder, and find out before the long work whether it can be written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ValueError(f"cannot write to {folder}: {error.strerror}") from None


def write(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        output.write_whole(folder / name, content)
