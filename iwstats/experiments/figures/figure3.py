"""Figure 3: histograms of the weighted estimate, under its exact distribution."""

import math

import numpy as np
from matplotlib.figure import Figure

from iwstats import theory
from iwstats.experiments import drawing, measures
from iwstats.experiments.study import Findings, Settings, Study


def compute(settings: Settings) -> Findings:
    problem, rows, curves = settings.problem, [], []
    risk = theory.target_risk(problem)
    for n in settings.sizes:
        values, moments = measures.estimates(settings, n), theory.moments(problem, n)
        low, high = np.quantile(values, [0.001, 0.99])
        low, high = min(low, risk), max(high, risk if math.isfinite(risk) else 0)
        pad = 0.03 * (high - low) if high - low > 1e-9 * high else 0.5 * (high or 1)
        edges, exact = np.linspace(low - pad, high + pad, 61), None
        if problem.dimension == 1:
            # Averaged over each bin, so that atoms show as they do in the histogram.
            exact = np.diff(theory.sampling_distribution(problem, n).cdf(edges)) / np.diff(edges)
        curves.append((edges, np.histogram(values, edges)[0] / len(values) / np.diff(edges), exact))
        rows.append(
            {
                "n": n,
                "true risk": risk,
                "simulated mean": float(values.mean()) if math.isfinite(risk) else None,
                "simulated median": float(np.median(values)),
                "exact variance": moments.variance,
                "exact skewness": moments.skewness,
            }
        )
    first, last = rows[0], rows[-1]
    summary = (
        f"The true risk is {risk:.4f}. The median estimate is {first['simulated median']:.3f} at "
        f"n = {first['n']} and {last['simulated median']:.3f} at n = {last['n']}."
    )
    if first["exact skewness"] == math.inf:
        summary += " The skewness itself is infinite at every n."
    return Findings(summary, rows, {"curves": curves})


def draw(figure: Figure, findings: Findings) -> None:
    grid = drawing.panels(figure, findings.distinct("n"))
    risk = findings.rows[0]["true risk"]
    for axes, (edges, density, exact) in zip(grid, findings.arrays["curves"], strict=True):
        axes.stairs(density, edges, fill=True, color=drawing.PALE_BLUE, label="simulated")
        if exact is not None:
            axes.plot((edges[1:] + edges[:-1]) / 2, exact, color=drawing.BLUE, label="exact")
        if math.isfinite(risk):
            axes.axvline(risk, label="true target risk", **drawing.REFERENCE)
        axes.set_xlim(edges[0], edges[-1])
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
