"""Figure 2: the histogram of the importance weights, and their tail."""

import math

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

import iwstats
from iwstats import theory
from iwstats.experiments import drawing
from iwstats.experiments.study import Findings, Settings, Study

_QUANTILES = {"least": 0, "median": 0.5, "99th percentile": 0.99, "largest": 1}
_BINS = 60
_LEAST_RANK = 10  # the shares over the few largest weights are too noisy to draw


def compute(settings: Settings) -> Findings:
    n = max(settings.sizes)
    data = iwstats.draw(settings.problem, n, settings.repetitions, rng=settings.rng("weights"))
    weights = np.sort(data.weights, axis=None)
    # With theta = 0 the loss is constant, so the terms are the weights.
    index = theory.tail_index(settings.problem.replace(theta=0, loss="squared"))
    row = {"weights": len(weights), "tail index": index}
    row |= {name: float(np.quantile(weights, level)) for name, level in _QUANTILES.items()}

    if math.isfinite(index):
        tail = f"they have a power tail of index {index:.3g}, which no exponential law has"
    else:
        tail = "all their moments are finite"
    summary = f"{np.mean(weights < 1):.0%} of the weights are under 1, and {tail}."

    right_edge = max(2 * row["99th percentile"], 1.5)  # the mean, 1, is always in view
    ranks = np.unique(np.geomspace(_LEAST_RANK, len(weights), 200).astype(int))
    arrays = {
        "histogram": np.histogram(weights, _BINS, (0, right_edge)),
        "tail": (weights[-ranks], ranks / len(weights)),
        "mean": weights.mean(),
    }
    return Findings(summary, [row], arrays)


def draw(figure: Figure, findings: Findings) -> None:
    left, right = figure.subplots(1, 2)
    (row,) = findings.rows

    counts, edges = findings.arrays["histogram"]
    left.stairs(counts / row["weights"], edges, fill=True, color=drawing.PALE_BLUE)
    left.stairs(counts / row["weights"], edges, color=drawing.BLUE)
    left.set(xlabel="importance weight, w", ylabel="share of points", xlim=edges[[0, -1]])

    weights, shares = findings.arrays["tail"]
    right.loglog(weights[weights > 0], shares[weights > 0], label="the weights")
    scale = findings.arrays["mean"] - row["least"]
    if scale > 0:
        exponential = row["least"] - scale * np.log(shares[:-1])
        right.loglog(exponential, shares[:-1], "--", label="a fitted exponential law")
    right.xaxis.set_major_formatter(LogFormatter())
    right.set(xlabel="importance weight, w", ylabel="share of points above w")
    right.legend(loc="upper right")


STUDY = Study(
    "figure2",
    "Figure 2: the importance weights",
    "The weights often follow an exponential or geometric law: many are small and a few are large.",
    compute,
    draw,
    takes_problem=True,
)

if __name__ == "__main__":
    STUDY.main()
