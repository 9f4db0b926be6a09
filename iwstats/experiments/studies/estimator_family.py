"""The bias, spread and share of underestimates of each estimator, in the paper's example."""

import numpy as np
from matplotlib.figure import Figure

from iwstats import estimators, simulate
from iwstats.experiments import drawing
from iwstats.experiments.study import Findings, Row, Settings, Study
from iwstats.problems.linear import Problem

SIZES, RUNS = (4, 16, 64, 256), 50_000
FAMILY = {
    "weighted": estimators.weighted,
    "self_normalized": estimators.self_normalized,
    "truncated": estimators.truncated,
    "control_variate": estimators.control_variate,
    "pareto_smoothed": estimators.pareto_smoothed,
}


def compute(settings: Settings) -> Findings:
    rows: list[Row] = []
    problem = Problem.paper()
    for name, estimator in FAMILY.items():
        for n in SIZES:
            rng = settings.rng("family", n)
            run = simulate(problem, n, RUNS, estimator, rng=rng, keep=True)
            low, high = np.quantile(np.asarray(run.estimates), [0.05, 0.95])
            rows.append(
                {
                    "estimator": name,
                    "n": n,
                    "bias": run.mean - run.target_risk,
                    "standard error": run.standard_errors.mean,
                    "width of the central 90%": float(high - low),
                    "share of underestimates": run.underestimation_rate,
                }
            )
    at = {row["estimator"]: row for row in rows if row["n"] == 64}
    summary = f"At n = 64, over {RUNS:,} data sets: " + "; ".join(
        f"{name} has bias {row['bias']:+.3f}, width {row['width of the central 90%']:.3f} and "
        f"{row['share of underestimates']:.0%} underestimates"
        for name, row in at.items()
    )
    return Findings(summary + ".", rows)


def draw(figure: Figure, findings: Findings) -> None:
    bias, width, share = figure.subplots(1, 3)
    for axes, column in ((bias, "bias"), (width, "width of the central 90%")):
        drawing.lines(axes, findings, "n", column, by="estimator")
        drawing.size_axis(axes, SIZES)
        axes.set_ylabel(column)
    bias.axhline(0, **drawing.REFERENCE)
    width.set_ylim(bottom=0)
    drawing.share_lines(share, findings, by="estimator")
    drawing.legend_above(figure, bias)


STUDY = Study(
    "estimator_family",
    "Other estimators",
    "Only the plain weighted estimator is studied.",
    compute,
    draw,
)

if __name__ == "__main__":
    STUDY.main()
