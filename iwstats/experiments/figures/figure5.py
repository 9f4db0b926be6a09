"""Figure 5: the shares of data sets in the body and in the tail."""

import numpy as np
from matplotlib.figure import Figure

from iwstats import simulate, theory
from iwstats.experiments import drawing, prose
from iwstats.experiments.study import Findings, Row, Settings, Study

_BAR_WIDTH = 0.38


def compute(settings: Settings) -> Findings:
    problem = settings.problem
    rows: list[Row] = []
    for n in settings.sizes:
        run = simulate(problem, n, settings.repetitions, **settings.run("estimates", n))
        exact = theory.underestimation_probability(problem, n) if problem.dimension == 1 else None
        rows.append(
            {
                "n": n,
                "share in the body": run.underestimation_rate,
                "standard error": run.standard_errors.underestimation_rate,
                "exact share": exact,
            }
        )
    best_known = "exact share" if problem.dimension == 1 else "share in the body"
    shares = [f"{row[best_known]:.1%} at n = {row['n']:,}" for row in prose.ends(rows)]
    summary = f"The share of data sets that underestimate the risk is {prose.listed(shares)}."
    return Findings(summary, rows)


def draw(figure: Figure, findings: Findings) -> None:
    axes = figure.subplots()
    left = np.arange(len(findings.rows)) - _BAR_WIDTH / 2
    right = left + _BAR_WIDTH
    body = findings.column("share in the body")
    bar: Row = {"width": _BAR_WIDTH, "edgecolor": drawing.GREY, "linewidth": 0.6}
    axes.bar(left, body, color=drawing.PALE_BLUE, label="body (underestimates)", **bar)
    axes.bar(right, 1 - body, color=drawing.PALE_ORANGE, hatch="//", label="tail", **bar)
    exact = findings.column("exact share")
    if exact[0] is not None:
        axes.plot(np.append(left, right), np.append(exact, 1 - exact), "kD", label="exact")
    axes.axhline(0.5, **drawing.REFERENCE)
    drawing.size_slots(axes, findings.distinct("n"))
    axes.set_ylabel("share of data sets")
    drawing.legend_above(figure, axes)


STUDY = Study(
    "figure5",
    "Figure 5: body and tail",
    "Most data sets are in the body, twice as many as in the tail at the smallest size, and the "
    "shares even out as the size grows.",
    compute,
    draw,
    takes_problem=True,
)

if __name__ == "__main__":
    STUDY.main()
