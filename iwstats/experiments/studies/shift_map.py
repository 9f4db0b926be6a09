"""The skewness and the share of underestimates, over the source's mean and spread."""

import numpy as np
from matplotlib.colors import SymLogNorm, TwoSlopeNorm
from matplotlib.figure import Figure

from iwstats import theory
from iwstats.experiments import drawing, measures
from iwstats.experiments.study import Findings, Settings, Study

N = 8
# The problem is symmetric in the mean. No row lies on the edge of a region.
MEANS, SPREADS = np.linspace(0, 1.5, 7), np.arange(55, 151, 5) / 100


def compute(settings: Settings) -> Findings:
    rows = []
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
    shares = np.array([row["share"] for row in rows])
    summary = (
        f"At n = {N} most data sets underestimate in {(shares > 0.5).sum()} of {len(rows)} "
        f"settings, and the share runs from {shares.min():.1%} to {shares.max():.1%}. Whether the "
        "moments exist depends on the source's spread alone."
    )
    # The tail index is 1 / (1 - spread²).
    edges = {name: (1 - 1 / order) ** 0.5 for name, order in (("variance", 2), ("skewness", 3))}
    return Findings(summary, rows, {"edges": edges})


def draw(figure: Figure, findings: Findings) -> None:
    figure.set_size_inches(drawing.WIDTH, 3.3)
    grid, edges = figure.subplots(1, 2, sharey=True), findings.arrays["edges"]
    maps = (
        ("skewness", "skewness", SymLogNorm(0.3, vmin=-100, vmax=100), [-1, 0, 1, 10, 100], "max"),
        ("share", "share of underestimates", TwoSlopeNorm(0.5, 0.1, 0.9), None, "neither"),
    )
    for axes, (column, title, norm, ticks, extend) in zip(grid, maps, strict=True):
        values = np.ma.masked_invalid(findings.column(column).reshape(len(SPREADS), -1))
        mesh = axes.pcolormesh(MEANS, SPREADS, values, cmap="RdBu_r", norm=norm, rasterized=True)
        bar = figure.colorbar(mesh, ticks=ticks, format="{x:g}", extend=extend)
        bar.ax.set_ylim(bottom=-1 if ticks else 0.4)
        bar.minorticks_off()
        for name, edge in edges.items():
            axes.axhline(edge, color="black", linewidth=0.8, linestyle="--")
            box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1}
            axes.text(1.58, edge - 0.02, f"↓ infinite {name}", ha="right", va="top", bbox=box)
        axes.plot(0, 0.75, "k*", markersize=9, label="the paper's example")
        axes.set(title=f"{title} at n = {N}", xlabel="source mean", facecolor="0.85")
    grid[0].set_ylabel("source spread")
    drawing.legend_above(figure, grid[0])


STUDY = Study(
    "shift_map",
    "A map of Gaussian shifts",
    "The moments depend heavily on the setting, which makes general statements hard.",
    compute,
    draw,
)

if __name__ == "__main__":
    STUDY.main()
