"""Each loss, in the paper's example and over other spreads of the source."""

from itertools import cycle

import numpy as np
from matplotlib.figure import Figure

from iwstats import theory
from iwstats.definitions.losses import LOSSES
from iwstats.experiments import drawing, measures, prose
from iwstats.experiments.study import PAPER, Findings, Settings, Study, matching

SPREADS = np.arange(70, 151, 2.5) / 100
_WIDER = 1.25  # the spread that the summary quotes


def compute(settings: Settings) -> Findings:
    rows = measures.exact_shares("loss", {loss: PAPER.replace(loss=loss) for loss in LOSSES})
    sources = [measures.shifted(spread) for spread in SPREADS]
    skews = {
        loss: np.array([theory.moments(source.replace(loss=loss)).skewness for source in sources])
        for loss in LOSSES
    }
    example = {row["loss"]: row["skewness"] for row in matching(rows, n=1)}
    wider = {loss: skews[loss][SPREADS == _WIDER].item() for loss in LOSSES}
    summary = (
        f"In the paper's example the skewness from one point is {_by_loss(example)}. "
        f"At a source spread of {_WIDER} it is {_by_loss(wider)}."
    )
    return Findings(summary, rows, {"skews": skews})


def _by_loss(skews: dict[str, float]) -> str:
    told = (f"{prose.moment(skew, '+.2f')} for {loss}" for loss, skew in skews.items())
    return f"{prose.listed(told)} loss"


def draw(figure: Figure, findings: Findings) -> None:
    left, right = figure.subplots(1, 2)
    drawing.share_lines(left, findings, by="loss")
    left.set_title("the paper's example")

    for skews, marker in zip(findings.arrays["skews"].values(), cycle(drawing.MARKERS)):
        finite = np.ma.masked_invalid(skews)
        right.plot(SPREADS, finite, marker=marker, fillstyle="none", markevery=4)
    right.axhline(0, **drawing.REFERENCE)
    right.set_yscale("symlog", linthresh=1)
    right.set_yticks([-1, 0, 1, 10, 100], ["−1", "0", "1", "10", "100"])
    right.set(xlabel="source spread", ylabel="skewness from one point", ylim=(-2, 200))
    right.set_title("other sources")
    drawing.legend_above(figure, left)


STUDY = Study(
    "losses",
    "Other losses",
    "The authors believe that their results hold for other losses, because the skew stems from the "
    "weights.",
    compute,
    draw,
)

if __name__ == "__main__":
    STUDY.main()
