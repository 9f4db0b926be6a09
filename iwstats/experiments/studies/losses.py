"""The four losses, in the paper's example and over other spreads of the source."""

import numpy as np
from matplotlib.figure import Figure

from iwstats import theory
from iwstats.definitions.losses import LOSSES
from iwstats.experiments import drawing, measures
from iwstats.experiments.study import Findings, Settings, Study
from iwstats.problems.linear import Problem

SPREADS = np.arange(70, 151, 2.5) / 100


def compute(settings: Settings) -> Findings:
    rows = measures.exact_shares("loss", {loss: Problem.paper(loss=loss) for loss in LOSSES})
    sources = [measures.shifted(spread) for spread in SPREADS]
    skews = {
        loss: np.array([theory.moments(source.replace(loss=loss)).skewness for source in sources])
        for loss in LOSSES
    }
    firsts = [row for row in rows if row["n"] == 1]
    at = SPREADS.tolist().index(1.25)
    summary = (
        "In the paper's example one term's skewness is "
        + ", ".join(f"{row['skewness']:.3g} for {row['loss']}" for row in firsts)
        + ". At a source spread of 1.25 it is "
        + ", ".join(f"{skews[loss][at]:+.2f}" for loss in LOSSES)
        + "."
    )
    return Findings(summary, rows, {"skews": skews})


def draw(figure: Figure, findings: Findings) -> None:
    left, right = figure.subplots(1, 2)
    drawing.share_lines(left, findings, by="loss")
    left.set_title("the paper's example")
    for marker, skews in zip(drawing.MARKERS, findings.arrays["skews"].values(), strict=False):
        right.plot(
            SPREADS, np.ma.masked_invalid(skews), marker=marker, fillstyle="none", markevery=4
        )
    right.axhline(0, **drawing.REFERENCE)
    right.set_yscale("symlog", linthresh=1)
    right.set_yticks([-1, 0, 1, 10, 100], ["−1", "0", "1", "10", "100"])
    right.set(xlabel="source spread", ylabel="one term's skewness", ylim=(-2, 200))
    right.set_title("other sources")
    drawing.legend_above(figure, left)


STUDY = Study(
    "losses",
    "The four losses",
    "The results should hold for other losses, because the skew comes from the weights.",
    compute,
    draw,
)

if __name__ == "__main__":
    STUDY.main()
