"""Plain against tail-boosted Monte Carlo, on the variance in the paper's example."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from iwstats import simulate, theory
from iwstats.experiments import drawing
from iwstats.experiments.study import PAPER, Findings, Row, Settings, Study, matching

N = 8
RUNS = 40  # behind each box
REPETITIONS = (1_000, 10_000, 100_000)

_SAMPLERS = {
    "direct": drawing.Series("plain", drawing.PALE_ORANGE, -0.17),
    "tail_boosted": drawing.Series("tail-boosted", drawing.PALE_BLUE, 0.17),
}


def compute(settings: Settings) -> Findings:
    exact = theory.moments(PAPER, N).variance
    run = settings.run("boosting")
    rows: list[Row] = []
    boxes = {}
    for repetitions in REPETITIONS:
        for sampler, series in _SAMPLERS.items():
            variances = [
                simulate(PAPER, N, repetitions, sampler=sampler, **run).variance
                for _ in range(RUNS)
            ]
            errors = np.array(variances) / exact - 1
            boxes[sampler, repetitions] = drawing.box(errors)
            rows.append(
                {
                    "data sets": repetitions,
                    "sampler": series.label,
                    "median relative error": float(np.median(errors)),
                    "share of runs that read low": float(np.mean(errors < 0)),
                }
            )
    longest = matching(rows, **{"data sets": REPETITIONS[-1]})
    plain, boosted = (row["median relative error"] for row in longest)
    summary = (
        f"Over {RUNS} runs of {REPETITIONS[-1]:,} data sets of n = {N}, the median error in the "
        f"variance is {plain:+.1%} for plain sampling and {boosted:+.1%} for tail-boosted sampling."
    )
    return Findings(summary, rows, {"boxes": boxes})


def draw(figure: Figure, findings: Findings) -> None:
    axes = figure.subplots()
    for sampler, series in _SAMPLERS.items():
        boxes = [findings.arrays["boxes"][sampler, count] for count in REPETITIONS]
        drawing.boxes(axes, boxes, series, width=0.28)
    axes.axhline(0, **drawing.REFERENCE)
    drawing.size_slots(axes, REPETITIONS)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set(xlabel="data sets in a run", ylabel=f"error in the variance\n({drawing.BOX_KEY})")
    drawing.legend_above(figure, axes)


STUDY = Study(
    "boosting",
    "Plain against tail-boosted Monte Carlo",
    "The experiments draw 10,000 data sets from the source.",
    compute,
    draw,
)

if __name__ == "__main__":
    STUDY.main()
