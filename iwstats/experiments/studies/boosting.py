"""Plain against tail-boosted Monte Carlo, on the variance in the paper's example."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from iwstats import simulate, theory
from iwstats.experiments import drawing
from iwstats.experiments.study import Findings, Row, Settings, Study
from iwstats.problems.linear import Problem

N, RUNS, REPETITIONS = 8, 40, (1_000, 10_000, 100_000)
_SAMPLERS = {
    "direct": ("plain", drawing.PALE_ORANGE),
    "tail_boosted": ("tail-boosted", drawing.BLUE),
}


def compute(settings: Settings) -> Findings:
    problem, rng, samples = Problem.paper(), settings.rng("boosting"), {}
    exact = theory.moments(problem, N).variance
    rows: list[Row] = []
    for repetitions in REPETITIONS:
        for sampler, (name, _) in _SAMPLERS.items():
            runs = (
                simulate(problem, N, repetitions, rng=rng, sampler=sampler) for _ in range(RUNS)
            )
            errors = samples[name, repetitions] = np.array([r.variance / exact - 1 for r in runs])
            rows.append(
                {
                    "data sets": repetitions,
                    "sampler": name,
                    "median relative error": float(np.median(errors)),
                    "share of runs that read low": float(np.mean(errors < 0)),
                }
            )
    plain, boosted = (row["median relative error"] for row in rows[-2:])
    summary = (
        f"Over {RUNS} runs of {REPETITIONS[-1]:,} data sets of n = {N}, the median error in the "
        f"variance is {plain:+.1%} for plain sampling and {boosted:+.1%} for tail-boosted sampling."
    )
    return Findings(summary, rows, {"samples": samples})


def draw(figure: Figure, findings: Findings) -> None:
    axes = figure.subplots()
    for offset, (name, colour) in zip((-0.17, 0.17), _SAMPLERS.values(), strict=True):
        samples = [findings.arrays["samples"][name, count] for count in REPETITIONS]
        at = [i + offset for i in range(len(samples))]
        drawing.boxes(axes, samples, at, colour, widths=0.28, label=name)
    axes.axhline(0, **drawing.REFERENCE)
    axes.set_xticks(range(len(REPETITIONS)), [f"{count:,}" for count in REPETITIONS])
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set(
        xlabel="data sets in a run", ylabel="error in the variance\n(quartiles, and 5% to 95%)"
    )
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
