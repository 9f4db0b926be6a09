"""The reverse setting: a source that is wider than the target."""

from matplotlib.figure import Figure
from scipy import stats

from iwstats import theory
from iwstats.experiments import drawing, prose
from iwstats.experiments.study import Findings, Row, Settings, Study
from iwstats.problems.linear import Problem

N = 2
TARGET_SPREADS = (0.75, 1.0)  # those of the paper's source and of its target
RATIOS = (1.05, 1.15, 1.25, 4 / 3, 1.5, 1.75, 2.0, 2.5, 3.0)


def is_swapped(row: Row) -> bool:
    """Whether the row is the paper's example with source and target swapped."""
    return (row["target"], row["ratio of spreads"]) == ("target spread 0.75", 4 / 3)


def compute(settings: Settings) -> Findings:
    rows: list[Row] = []
    for spread in TARGET_SPREADS:
        for ratio in RATIOS:
            problem = Problem(stats.norm(0, ratio * spread), stats.norm(0, spread))
            rows.append(
                {
                    "target": f"target spread {spread:g}",
                    "ratio of spreads": ratio,
                    "skewness": theory.moments(problem, N).skewness,
                    "share": theory.underestimation_probability(problem, N),
                }
            )
    (swapped,) = filter(is_swapped, rows)
    skews = [row["skewness"] for row in rows]
    negative = prose.portion(sum(skew < 0 for skew in skews), len(rows))
    summary = (
        f"With the paper's domains swapped, the skewness at n = {N} is "
        f"{prose.moment(swapped['skewness'], '+.2f')}, and {swapped['share']:.1%} of data sets "
        f"underestimate. The skewness is negative for {negative} wider sources that were tried, "
        f"and runs from {min(skews):+.2f} to {max(skews):+.2f}."
    )
    return Findings(summary, rows)


def draw(figure: Figure, findings: Findings) -> None:
    left, right = figure.subplots(1, 2)
    for axes, column in ((left, "skewness"), (right, "share")):
        drawing.lines(axes, findings, "ratio of spreads", column, by="target")
        axes.set_xlabel("source spread ÷ target spread")
    left.axhline(0, **drawing.REFERENCE)
    left.set_ylabel(f"skewness at n = {N}")
    right.axhline(0.5, **drawing.REFERENCE)
    right.set_ylabel(f"share of underestimates at n = {N}")
    drawing.legend_above(figure, left)


STUDY = Study(
    "reverse",
    "The reverse setting",
    "When the source is wider than the target the skew is negative, and every finding reverses.",
    compute,
    draw,
)

if __name__ == "__main__":
    STUDY.main()
