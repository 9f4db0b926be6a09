"""The sample size that a 10% error needs as the dimension grows, under three kinds of shift."""

import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from iwstats import simulate, theory
from iwstats.experiments import drawing, prose
from iwstats.experiments.study import Findings, Row, Settings, Study, matching
from iwstats.problems.linear import PAPER_THETA, Problem

DIMENSIONS = (1, 2, 4, 8, 16, 32, 64, 100)
EVERY = "a shift in every coordinate"
FIXED = "a shift of fixed total divergence"
ONE = "a shift in one coordinate"
SHIFTS = (EVERY, FIXED, ONE)
SPREAD = 0.9  # milder than the example, so that the estimate is near enough to normal
RTOL = 0.1
CONFIDENCE = 0.95
_RUNS = 2000
_MOST_SIMULATED = 32  # dimensions; more would take most of the report's time


def problem_of(shift: str, d: int) -> Problem:
    """All three are the same problem in one dimension, and have the same risk in every one."""
    variances = np.full(d, SPREAD**2)
    direction = np.full(d, d**-0.5)
    if shift == FIXED:
        # A coordinate of variance v has E w² = v / √(2v - 1). Share that out, and solve for v.
        each = (SPREAD**4 / (2 * SPREAD**2 - 1)) ** (1 / d)
        variances[:] = each - math.sqrt(each * (each - 1))
    elif shift == ONE:
        variances[1:] = 1
        direction = np.eye(d)[0]
    source = stats.multivariate_normal(np.zeros(d), variances)
    target = stats.multivariate_normal(np.zeros(d))
    return Problem(source, target, PAPER_THETA * direction, slope=direction)


def _size_from_variance(problem: Problem) -> int:
    """The size that a normal estimate would need."""
    term = theory.moments(problem)
    z = float(stats.norm.isf((1 - CONFIDENCE) / 2))
    return math.ceil(term.variance * (z / (RTOL * term.mean)) ** 2)


def _simulated_size(problem: Problem, longest: int, options: dict[str, Any]) -> int | None:
    """The size that simulated data sets need, or None if it is over `longest`."""
    run = simulate(problem, 1, _RUNS * longest, keep=True, **options)
    terms = np.reshape(np.asarray(run.estimates), (_RUNS, longest))
    # The running means of the same data sets serve every size at once.
    means = terms.cumsum(axis=1) / np.arange(1, longest + 1)
    is_close = np.abs(means - run.target_risk) <= RTOL * run.target_risk
    too_small = is_close.mean(axis=0) < CONFIDENCE
    return None if too_small[-1] else int(too_small.sum()) + 1


def compute(settings: Settings) -> Findings:
    rows: list[Row] = []
    for shift in SHIFTS:
        for d in DIMENSIONS:
            problem = problem_of(shift, d)
            size = _size_from_variance(problem)
            simulated = None
            if d <= _MOST_SIMULATED:
                options = settings.run("dimension", shift, d)
                simulated = _simulated_size(problem, 3 * size // 2, options)
            rows.append(
                {
                    "shift": shift,
                    "d": d,
                    "Renyi divergence": theory.renyi_divergence(problem, 2),
                    "n from the variance": size,
                    "n simulated": simulated,
                }
            )
    most = DIMENSIONS[-1]
    sizes = [f"{r['n from the variance']:,} under {r['shift']}" for r in matching(rows, d=most)]
    summary = (
        f"With a source spread of {SPREAD}, an error under {RTOL:.0%} with probability "
        f"{CONFIDENCE} takes about {rows[0]['n from the variance']:,} points in one dimension. "
        f"In {most} dimensions it takes {prose.listed(sizes)}."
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
    axes.set(yscale="log", ylabel=f"n for an error under {RTOL:.0%}")
    axes.legend(
        title=f"lines: from the exact variance; marks: {_RUNS:,} data sets", alignment="left"
    )


STUDY = Study(
    "dimension",
    "More dimensions",
    "The authors believe that problems in more dimensions behave alike, and expect them to need "
    "more validation data.",
    compute,
    draw,
)

if __name__ == "__main__":
    STUDY.main()
