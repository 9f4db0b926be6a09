"""The sample size that a 10% error needs as the dimension grows, under three kinds of shift."""

import math

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from iwstats import simulate, theory
from iwstats.experiments import drawing
from iwstats.experiments.study import Findings, Row, Settings, Study
from iwstats.problems.linear import PAPER_THETA, Problem

DIMENSIONS = (1, 2, 4, 8, 16, 32, 64, 100)
SHIFTS = ("every coordinate shifted", "total divergence fixed", "one coordinate shifted")
SPREAD, RTOL, CONFIDENCE = 0.9, 0.1, 0.95
_RUNS, _MOST_SIMULATED = 2000, 32


def problem_of(shift: str, d: int) -> Problem:
    """All three are the same problem in one dimension, and have the same risk in every one."""
    variances, direction = np.full(d, SPREAD**2), np.full(d, d**-0.5)
    if shift == SHIFTS[1]:
        # One coordinate of variance v has E w² = v / √(2v - 1).
        each = (SPREAD**4 / (2 * SPREAD**2 - 1)) ** (1 / d)
        variances[:] = each - math.sqrt(each * (each - 1))
    elif shift == SHIFTS[2]:
        variances[1:], direction = 1, np.eye(d)[0]
    source, target = (stats.multivariate_normal(np.zeros(d), v) for v in (variances, 1))
    return Problem(source, target, PAPER_THETA * direction, slope=direction)


def _simulated_size(problem: Problem, longest: int, rng: np.random.Generator) -> int | None:
    """Running means of the same data sets serve every size at once."""
    run = simulate(problem, 1, _RUNS * longest, rng=rng, keep=True)
    means = np.reshape(np.asarray(run.estimates), (_RUNS, -1)).cumsum(axis=1)
    means /= np.arange(1, longest + 1)
    enough = (np.abs(means / run.target_risk - 1) <= RTOL).mean(axis=0) >= CONFIDENCE
    return int((~enough).sum()) + 1 if enough[-1] else None


def compute(settings: Settings) -> Findings:
    rows: list[Row] = []
    for shift in SHIFTS:
        for d in DIMENSIONS:
            problem, rng = problem_of(shift, d), settings.rng("dimension", shift, d)
            term = theory.moments(problem)
            size = math.ceil(term.variance * (stats.norm.isf(0.025) / RTOL / term.mean) ** 2)
            simulated = (
                _simulated_size(problem, 3 * size // 2, rng) if d <= _MOST_SIMULATED else None
            )
            rows.append(
                {
                    "shift": shift,
                    "d": d,
                    "Renyi divergence": theory.renyi_divergence(problem, 2),
                    "n from the variance": size,
                    "n simulated": simulated,
                }
            )
    sizes = [row["n from the variance"] for row in rows if row["d"] == DIMENSIONS[-1]]
    summary = (
        f"With a source spread of {SPREAD}, an error under 10% with probability 0.95 takes about "
        f"{rows[0]['n from the variance']} points in one dimension. In {DIMENSIONS[-1]} it takes "
        + ", ".join(f"{n:,} with {shift}" for n, shift in zip(sizes, SHIFTS, strict=True))
        + f". These sizes come from the exact variance; the marks come from {_RUNS:,} data sets."
    )
    return Findings(summary, rows)


def draw(figure: Figure, findings: Findings) -> None:
    axes = figure.subplots()
    for shift, colour, marker in zip(SHIFTS, drawing.COLOURS, drawing.MARKERS, strict=False):
        for column, style in (("n from the variance", "-"), ("n simulated", marker)):
            sizes = findings.column(column, shift=shift).astype(float)
            axes.plot(DIMENSIONS, sizes, style, color=colour)
        axes.plot([], [], marker=marker, color=colour, label=shift)
    drawing.size_axis(axes, DIMENSIONS, "dimension, d")
    axes.set(yscale="log", ylabel="n for an error under 10%")
    axes.legend(title="lines: from the variance; marks: simulated", alignment="left")


STUDY = Study(
    "dimension",
    "More dimensions",
    "Problems in more dimensions should behave alike, and need more validation data.",
    compute,
    draw,
)

if __name__ == "__main__":
    STUDY.main()
