"""Figure 5: the shares of data sets in the body and in the tail."""

import numpy as np
from matplotlib.figure import Figure

from iwstats import simulate, theory
from iwstats.experiments import drawing
from iwstats.experiments.study import Findings, Row, Settings, Study


def compute(settings: Settings) -> Findings:
    problem = settings.problem
    rows: list[Row] = []
    for n in settings.sizes:
        run = simulate(problem, n, settings.repetitions, rng=settings.rng("estimates", n))
        exact = theory.underestimation_probability(problem, n) if problem.dimension == 1 else None
        rows.append(
            {
                "n": n,
                "share in the body": run.underestimation_rate,
                "standard error": run.standard_errors.underestimation_rate,
                "exact share": exact,
            }
        )
    first, last = (
        f"{row['share in the body'] if row['exact share'] is None else row['exact share']:.1%}"
        for row in (rows[0], rows[-1])
    )
    summary = (
        f"The body, where the risk is underestimated, holds {first} of the data sets at "
        f"n = {rows[0]['n']} and {last} at n = {rows[-1]['n']}."
    )
    return Findings(summary, rows)


def draw(figure: Figure, findings: Findings) -> None:
    axes, at = figure.subplots(), np.arange(len(findings.rows))
    body, exact = findings.column("share in the body"), findings.column("exact share")
    edge: Row = {"edgecolor": drawing.GREY, "linewidth": 0.6}
    axes.bar(at - 0.19, body, 0.38, color=drawing.PALE_BLUE, label="body (underestimates)", **edge)
    axes.bar(at + 0.19, 1 - body, 0.38, color=drawing.PALE_ORANGE, hatch="//", label="tail", **edge)
    if exact[0] is not None:
        axes.plot([*at - 0.19, *at + 0.19], [*exact, *1 - exact], "kD", label="exact")
    axes.axhline(0.5, **drawing.REFERENCE)
    axes.set_xticks(at, [f"{n:,}" for n in findings.distinct("n")])
    axes.set(xlabel="size of a data set, n", ylabel="share of data sets")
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
