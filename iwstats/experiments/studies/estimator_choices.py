"""Whether any estimator chooses λ better than the plain one, on the same data sets."""

import math

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy import stats

from iwstats.arrays import Floats
from iwstats.experiments import drawing, prose
from iwstats.experiments.studies.estimator_family import FAMILY
from iwstats.experiments.study import PAPER, Findings, Row, Settings, Study, matching
from iwstats.simulation.selection import simulate_selections

SIZES = (4, 16, 64, 128)
RUNS = 10_000
LAMBDAS = np.arange(-30, 46) / 30  # 1.25 to each side of the best λ
RATE = 1e-6  # of calling a difference where there is none, for each row, by a z-test
_SAME = "the same choices"


def compute(settings: Settings) -> Findings:
    rows: list[Row] = []
    for n in SIZES:
        options = settings.run("choosing", n)
        runs = simulate_selections(FAMILY, PAPER, n, RUNS, lambdas=LAMBDAS, **options)
        for name, run in runs.items():
            compared = _compared(run.regret, runs["weighted"].regret)
            rows.append({"estimator": name, "n": n, **compared})
    sentences = [_sentence(name, rows) for name in FAMILY if name != "weighted"]
    lead = f"Each estimator's mean regret is set against the plain one's, on {RUNS:,} data sets."
    return Findings(" ".join([lead, *sentences]), rows)


def _compared(regret: Floats, plain: Floats) -> Row:
    gaps = (regret - plain) / plain.mean()
    change = float(gaps.mean())
    error = float(gaps.std()) / math.sqrt(RUNS)
    if not gaps.any():
        verdict = _SAME
    elif abs(change) <= stats.norm.isf(RATE / 2) * error:
        verdict = "not shown to differ"
    else:
        verdict = "better" if change < 0 else "worse"
    return {
        "mean regret": float(regret.mean()),
        "relative change": change,
        "standard error": error,
        "against weighted": verdict,
    }


def _sentence(name: str, rows: list[Row]) -> str:
    own = matching(rows, estimator=name)
    if all(row["against weighted"] == _SAME for row in own):
        return f"The {name} estimator makes the same choices."
    clauses = []
    for verdict in ("worse", "better"):
        sizes = [
            f"{row['n']} ({row['relative change']:+.1%})"
            for row in own
            if row["against weighted"] == verdict
        ]
        if sizes:
            clauses.append(f"{verdict} at n = {prose.listed(sizes)}")
    if not clauses:
        return f"The {name} estimator is not shown to differ."
    return f"The {name} estimator chooses {', but '.join(clauses)}."


def draw(figure: Figure, findings: Findings) -> None:
    left, right = figure.subplots(1, 2)
    drawing.lines(left, findings, "n", "mean regret", by="estimator")
    drawing.size_axis(left, SIZES)
    left.set(yscale="log", ylabel="mean regret in target risk")

    drawing.lines(right, findings, "n", "relative change", by="estimator", error="standard error")
    drawing.size_axis(right, SIZES)
    right.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    right.set_ylabel(f"change from weighted\n(± {drawing.ERROR_BARS} standard errors)")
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
