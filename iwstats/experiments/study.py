"""What every figure and study is: numbers that are computed, and then a drawing of them."""

import importlib.util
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
from matplotlib.layout_engine import ConstrainedLayoutEngine

from iwstats import validation
from iwstats._engine.scheduling import MAX_WORKERS
from iwstats.cli import figure_options, options, output, running
from iwstats.experiments import prose
from iwstats.experiments.drawing import STYLE
from iwstats.files import figure_bytes, write_whole
from iwstats.problems.linear import Problem

Row = dict[str, Any]

# Everything shares this one object, so that it is tabulated for sampling only once.
PAPER = Problem.paper()

MAX_SIZES = 12  # the panels that fit on a page
MAX_POINTS = 2 * 10**7  # figure 2 holds a weight for each in memory
LEAST_REPETITIONS = 100  # fewer have no 1st or 99th percentile


@dataclass(frozen=True)
class Settings:
    """The options of a run. The paper's figures follow them all; studies set their own problems."""

    problem: Problem = PAPER
    sizes: tuple[int, ...] = figure_options.SIZES
    repetitions: int = figure_options.REPETITIONS
    seed: int = 0
    workers: int = 2

    def __post_init__(self) -> None:
        validation.count("the number of --sizes", len(self.sizes), most=MAX_SIZES)
        validation.count("--sizes", min(self.sizes))
        validation.count("--repetitions", self.repetitions, least=LEAST_REPETITIONS)
        validation.count("--workers", self.workers, most=MAX_WORKERS)
        points = max(self.sizes) * self.repetitions * self.problem.dimension
        validation.count("size × repetitions × dimension", points, most=MAX_POINTS)

    def rng(self, *purpose: object) -> np.random.Generator:
        """Random numbers of its own for each purpose, and the same ones for the same purpose."""
        return np.random.default_rng([self.seed, zlib.crc32(repr(purpose).encode())])

    def run(self, *purpose: object) -> dict[str, Any]:
        """The arguments `rng` and `workers` for a simulation with this purpose."""
        return {"rng": self.rng(*purpose), "workers": self.workers}


@dataclass(frozen=True)
class Findings:
    """A sentence or two, the table behind them, and whatever else the drawing needs."""

    summary: str
    rows: list[Row]
    arrays: dict[str, Any] = field(default_factory=dict)

    def column(self, name: str, **where: object) -> Any:
        """One column, of the rows that have the given values."""
        return np.array([row[name] for row in matching(self.rows, **where)])

    def distinct(self, name: str) -> list[Any]:
        """The values in a column, each once and in order."""
        return list(dict.fromkeys(row[name] for row in self.rows))


def matching(rows: list[Row], **where: object) -> list[Row]:
    """The rows that have the given values."""
    return [row for row in rows if where.items() <= row.items()]


@dataclass(frozen=True)
class Study:
    """One section of the report, which also runs alone as a script.

    Attributes
    ----------
    name, title
        The name of its files, and its heading.
    paper
        What the paper says on the matter, in our words.
    compute, draw
        Functions at the top level of a module, because another process may do the drawing.
    takes_problem
        Whether it follows the problem, sizes and repetitions of its settings.
    needs
        The modules that it imports from the extra "weights".
    """

    name: str
    title: str
    paper: str
    compute: Callable[[Settings], Findings]
    draw: Callable[[Figure, Findings], None]
    takes_problem: bool = False
    needs: tuple[str, ...] = ()

    def check_needs(self) -> None:
        """Refuse to start if a package is missing."""
        missing = [name for name in self.needs if importlib.util.find_spec(name) is None]
        if missing:
            raise ValueError(
                f"the study {self.name} needs {prose.listed(missing)}: "
                "install iwstats with its extra, as in pip install '.[weights]'"
            )

    def files(self, findings: Findings) -> dict[str, bytes]:
        """The figure as PNG and as PDF, by file name."""
        with rc_context(STYLE):
            layout = ConstrainedLayoutEngine()
            figure = Figure(layout=layout)
            self.draw(figure, findings)
            # Lay it out once. Otherwise saving would do so again for each format.
            layout.execute(figure)
            figure.set_layout_engine(None)
            return {f"{self.name}.{form}": figure_bytes(figure, form) for form in ("png", "pdf")}

    def main(self) -> None:
        """Run as a script."""

        def script(out: Path, as_json: bool, **given: Any) -> None:
            settings = Settings(**given)
            self.check_needs()
            prepare(out)
            findings = self.compute(settings)
            write(out, self.files(findings))
            if as_json:
                click.echo(output.to_json({"summary": findings.summary, "rows": findings.rows}))
            else:
                click.echo(f"{prose.tabulated(findings.rows)}\n\n{findings.summary}")

        command = options.seed_option(options.workers_option(options.json_option(script)))
        if self.takes_problem:
            command = figure_options.setting_options(command)
        command = figure_options.out_option(command)
        running.run(click.command(help=f"{self.title}.")(command))


def prepare(folder: Path) -> None:
    """Make the folder, and find out before the long work whether it can be written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ValueError(f"cannot write to {folder}: {error.strerror}") from None


def write(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        write_whole(folder / name, content)
