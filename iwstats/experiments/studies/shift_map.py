"""The skewness and the share of underestimates, over the source's mean and spread."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, SymLogNorm, TwoSlopeNorm
from matplotlib.figure import Figure

from iwstats import theory
from iwstats.experiments import drawing, measures, prose
from iwstats.experiments.study import PAPER, Findings, Row, Settings, Study

N = 8
MEANS = np.linspace(0, 1.5, 7)  # the problem is symmetric in the mean
SPREADS = np.arange(55, 151, 5) / 100
# The tail index is 1 / (1 - spread²), so a moment of order k ends at the spread √(1 - 1/k).
_EDGES = {"variance": math.sqrt(1 / 2), "skewness": math.sqrt(2 / 3)}


def compute(settings: Settings) -> Findings:
    rows: list[Row] = []
    for spread in SPREADS.tolist():
        for mean in MEANS.tolist():
            problem = measures.shifted(spread, mean)
            moments = theory.moments(problem, N)
            rows.append(
                {
                    "source spread": spread,
                    "source mean": mean,
                    "variance": moments.variance,
                    "skewness": moments.skewness,
                    "share": theory.underestimation_probability(problem, N),
                }
            )
    shares = [row["share"] for row in rows]
    majorities = prose.portion(sum(share > 0.5 for share in shares), len(rows))
    finite = prose.portion(sum(math.isfinite(row["skewness"]) for row in rows), len(rows))
    summary = (
        f"At n = {N} most data sets underestimate in {majorities} settings, and their share runs "
        f"from {min(shares):.1%} to {max(shares):.1%}. The skewness is finite in {finite}."
    )
    return Findings(summary, rows)


def draw(figure: Figure, findings: Findings) -> None:
    figure.set_size_inches(drawing.WIDTH, 3.3)
    left, right = figure.subplots(1, 2, sharey=True)

    # Both scales are white where the estimate is symmetric.
    mesh = _map(left, findings.column("skewness"), SymLogNorm(0.3, vmin=-100, vmax=100))
    bar = figure.colorbar(mesh, ticks=[-1, 0, 1, 10, 100], format="{x:g}", extend="max")
    bar.ax.set_ylim(bottom=-1)
    bar.minorticks_off()
    left.set(title=f"skewness at n = {N}", ylabel="source spread")

    mesh = _map(right, findings.column("share"), TwoSlopeNorm(0.5, 0.1, 0.9))
    figure.colorbar(mesh).ax.set_ylim(bottom=0.4)
    right.set_title(f"share of underestimates at n = {N}")
    drawing.legend_above(figure, left)


def _map(axes: Axes, values: Any, norm: Normalize) -> Any:
    """Colour the grid, grey where the value is not finite, and mark the edges of the moments."""
    grid = np.ma.masked_invalid(values.reshape(len(SPREADS), len(MEANS)))
    mesh = axes.pcolormesh(MEANS, SPREADS, grid, cmap="RdBu_r", norm=norm)
    backing = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1}
    for name, edge in _EDGES.items():
        axes.axhline(edge, color="black", linewidth=0.8, linestyle="--")
        axes.text(MEANS[-1], edge - 0.02, f"↓ infinite {name}", ha="right", va="top", bbox=backing)
    example = PAPER.source.mean(), PAPER.source.std()
    axes.plot(*example, "k*", markersize=9, label="the paper's example")
    axes.set(xlabel="source mean", facecolor="0.85")
    return mesh


STUDY = Study(
    "shift_map",
    "A map of Gaussian shifts",
    "The moments depend heavily on the setting, which makes general statements hard.",
    compute,
    draw,
)

if __name__ == "__main__":
    STUDY.main()
