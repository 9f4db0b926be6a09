"""Figure 3: histograms of the weighted estimate, under its exact distribution."""

import math

import numpy as np
from matplotlib.figure import Figure

from iwstats import theory
from iwstats.arrays import Floats
from iwstats.experiments import drawing, measures, prose
from iwstats.experiments.study import Findings, Row, Settings, Study
from iwstats.problems.linear import Problem

_BINS = 90
_IN_VIEW = (0.001, 0.98)  # of the estimates at each size; a heavy tail would squeeze the rest


def _edges(samples: list[Floats], risk: float) -> Floats:
    """One set of bins for all sizes, which also takes in the risk."""
    marks = [mark for sample in samples for mark in np.quantile(sample, _IN_VIEW)]
    if math.isfinite(risk):
        marks.append(risk)
    low, high = min(marks), max(marks)
    is_constant = high - low <= 1e-9 * high
    pad = 0.5 * (high or 1) if is_constant else 0.03 * (high - low)
    return np.linspace(low - pad, high + pad, _BINS + 1)


def compute(settings: Settings) -> Findings:
    problem = settings.problem
    risk = theory.target_risk(problem)
    samples = {n: measures.estimates(settings, problem, n) for n in settings.sizes}
    edges = _edges(list(samples.values()), risk)
    widths = np.diff(edges)

    rows: list[Row] = []
    simulated, exact = {}, {}
    for n, sample in samples.items():
        counts, _ = np.histogram(sample, edges)
        simulated[n] = counts / len(sample) / widths
        if problem.dimension == 1:
            # Averaged over each bin, so that atoms show as they do in the histogram.
            exact[n] = np.diff(theory.sampling_distribution(problem, n).cdf(edges)) / widths
        moments = theory.moments(problem, n)
        rows.append(
            {
                "n": n,
                "true risk": risk,
                "simulated mean": float(sample.mean()) if math.isfinite(risk) else None,
                "simulated median": float(np.median(sample)),
                "exact variance": moments.variance,
                "exact skewness": moments.skewness,
                "share out of view": 1 - int(counts.sum()) / len(sample),
            }
        )
    arrays = {"edges": edges, "simulated": simulated, "exact": exact}
    return Findings(_summary(problem, rows), rows, arrays)


def _summary(problem: Problem, rows: list[Row]) -> str:
    medians = [f"{row['simulated median']:.3g} at n = {row['n']:,}" for row in prose.ends(rows)]
    risk = prose.moment(rows[0]["true risk"])
    summary = f"The true risk is {risk}, and the median estimate is {prose.listed(medians)}."
    if problem.has_moment(2) and problem.has_moment(3) is False:
        summary += " The skewness itself is infinite at every size."
    return summary


def draw(figure: Figure, findings: Findings) -> None:
    sizes = findings.distinct("n")
    risk = findings.rows[0]["true risk"]
    edges = findings.arrays["edges"]
    centres = (edges[1:] + edges[:-1]) / 2
    grid = drawing.panels(figure, sizes)
    for axes, n in zip(grid, sizes, strict=True):
        density = findings.arrays["simulated"][n]
        axes.stairs(density, edges, fill=True, color=drawing.PALE_BLUE, label="simulated")
        if n in findings.arrays["exact"]:
            axes.plot(centres, findings.arrays["exact"][n], color=drawing.BLUE, label="exact")
        if math.isfinite(risk):
            axes.axvline(risk, label="true target risk", **drawing.REFERENCE)
    grid[0].set_xlim(edges[0], edges[-1])
    figure.supxlabel("importance-weighted estimate of the risk", fontsize="medium")
    figure.supylabel("density", fontsize="medium")
    drawing.legend_above(figure, grid[0])


STUDY = Study(
    "figure3",
    "Figure 3: the sampling distribution",
    "The estimate is skewed to the right, and less so as the data set grows.",
    compute,
    draw,
    takes_problem=True,
)

if __name__ == "__main__":
    STUDY.main()
