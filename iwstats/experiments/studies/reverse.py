"""The reverse setting: a source that is wider than the target."""

from matplotlib.figure import Figure
from scipy import stats

from iwstats import theory
from iwstats.experiments import drawing
from iwstats.experiments.study import Findings, Row, Settings, Study
from iwstats.problems.linear import Problem

N = 2
RATIOS = (1.05, 1.15, 1.25, 4 / 3, 1.5, 1.75, 2, 2.5, 3)


def compute(settings: Settings) -> Findings:
    rows: list[Row] = []
    for spread in (0.75, 1.0):
        for ratio in RATIOS:
            problem = Problem(stats.norm(0, ratio * spread), stats.norm(0, spread))
            rows.append(
                {
                    "target": f"target spread {spread:g}",
                    "ratio of spreads": float(ratio),
                    "skewness": theory.moments(problem, N).skewness,
                    "share": theory.underestimation_probability(problem, N),
                }
            )
    skews, swapped = [row["skewness"] for row in rows], rows[RATIOS.index(4 / 3)]
    summary = (
        f"With the paper's domains swapped, the skewness at n = {N} is {swapped['skewness']:+.2f} "
        f"and {swapped['share']:.1%} of data sets underestimate. Over {len(rows)} wider sources it "
        f"runs from {min(skews):+.2f} to {max(skews):+.2f}, and is negative in "
        f"{sum(skew < 0 for skew in skews)}."
    )
    return Findings(summary, rows)


def draw(figure: Figure, findings: Findings) -> None:
    grid = figure.subplots(1, 2)
    plots = (("skewness", "skewness", 0), ("share", "share of underestimates", 0.5))
    for axes, (column, label, even) in zip(grid, plots, strict=True):
        drawing.lines(axes, findings, "ratio of spreads", column, by="target")
        axes.axhline(even, **drawing.REFERENCE)
        axes.set(xlabel="source spread ÷ target spread", ylabel=f"{label} at n = {N}")
    drawing.legend_above(figure, grid[0])


STUDY = Study(
    "reverse",
    "The reverse setting",
    "When the source is wider than the target the skew is negative, and every finding reverses.",
    compute,
    draw,
)

if __name__ == "__main__":
    STUDY.main()
