"""Whether any estimator chooses λ better than the plain one, on the same data sets."""

import math

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy import stats

from iwstats import simulate_selection
from iwstats.experiments import drawing
from iwstats.experiments.studies.estimator_family import FAMILY
from iwstats.experiments.study import Findings, Row, Settings, Study
from iwstats.problems.linear import Problem

SIZES, RUNS, LAMBDAS = (4, 16, 64, 128), 10_000, np.arange(-30, 46) / 30
RATE = 1e-6  # of calling a difference where there is none, for each row, by a z-test


def compute(settings: Settings) -> Findings:
    rows: list[Row] = []
    problem, limit = Problem.paper(), stats.norm.isf(RATE / 2)
    for n in SIZES:
        regrets = {
            name: simulate_selection(
                problem, n, RUNS, estimator, lambdas=LAMBDAS, rng=settings.rng("choosing", n)
            ).regret
            for name, estimator in FAMILY.items()
        }
        for name, regret in regrets.items():
            gaps = (regret - regrets["weighted"]) / regrets["weighted"].mean()
            change, error = float(gaps.mean()), float(gaps.std()) / math.sqrt(RUNS)
            verdict = "better" if change < 0 else "worse"
            if abs(change) <= limit * error:
                verdict = "not shown to differ" if gaps.any() else "the same choices"
            rows.append(
                {
                    "estimator": name,
                    "n": n,
                    "mean regret": float(regret.mean()),
                    "relative change": change,
                    "standard error": error,
                    "against weighted": verdict,
                }
            )
    sentences = [
        f"{name} chooses {verdict} at n = {', '.join(sizes)}"
        for name in FAMILY
        for verdict in ("better", "worse")
        if (
            sizes := [
                f"{row['n']} ({row['relative change']:+.0%})"
                for row in rows
                if (row["estimator"], row["against weighted"]) == (name, verdict)
            ]
        )
    ]
    summary = (
        f"By mean regret against the plain estimator, on {RUNS:,} data sets: "
        f"{'; '.join(sentences) or 'no difference shows'}. Self-normalising divides every "
        "candidate's estimate by the same number, so it cannot change a choice."
    )
    return Findings(summary, rows)


def draw(figure: Figure, findings: Findings) -> None:
    left, right = figure.subplots(1, 2)
    for axes, column in ((left, "mean regret"), (right, "relative change")):
        drawing.lines(axes, findings, "n", column, by="estimator")
        drawing.size_axis(axes, SIZES)
    left.set(yscale="log", ylabel="mean regret in target risk")
    right.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    right.set_ylabel("change from weighted")
    drawing.legend_above(figure, left)


STUDY = Study(
    "estimator_choices",
    "Model selection with other estimators",
    "The skew makes most data sets choose too large a λ, so a good way to select models matters.",
    compute,
    draw,
)

if __name__ == "__main__":
    STUDY.main()
