"""Box plots of the target, the unweighted and the weighted estimate, side by side."""

import math

import numpy as np
from matplotlib.figure import Figure

from iwstats import estimators, theory
from iwstats.experiments import drawing, measures
from iwstats.experiments.study import Findings, Row, Settings, Study

_COLOURS = {"target": "white", "unweighted": drawing.PALE_ORANGE, "weighted": drawing.BLUE + "99"}
_LABELS = {
    "target": "target points",
    "unweighted": "source points, unweighted",
    "weighted": "source points, weighted",
}


def compute(settings: Settings) -> Findings:
    problem, samples = settings.problem, {}
    on_target = problem.replace(source=problem.target)
    rows: list[Row] = []
    for n in settings.sizes:
        samples["target", n] = measures.estimates(settings, n, on_target)
        samples["unweighted", n] = measures.estimates(settings, n, estimator=estimators.unweighted)
        samples["weighted", n] = measures.estimates(settings, n)
        for name in _LABELS:
            exact = vars(theory.moments(problem, n, estimator=name))
            median = float(np.median(samples[name, n]))
            rows.append({"n": n, "estimator": name, **exact, "simulated median": median})
    target, unweighted, weighted = rows[:3]
    summary = (
        f"The target risk is {target['mean']:.4f}, and the unweighted estimate has mean "
        f"{unweighted['mean']:.4f}. At n = {target['n']} the variance is {target['variance']:.3g} "
        f"on target points and {weighted['variance']:.3g} on weighted source points."
    )
    return Findings(summary, rows, {"samples": samples})


def draw(figure: Figure, findings: Findings) -> None:
    axes, sizes = figure.subplots(), findings.distinct("n")
    for offset, (name, colour) in enumerate(_COLOURS.items(), -1):
        samples = [findings.arrays["samples"][name, n] for n in sizes]
        at = [i + 0.27 * offset for i in range(len(sizes))]
        drawing.boxes(axes, samples, at, colour, widths=0.22, label=_LABELS[name])
    if math.isfinite(risk := findings.rows[0]["mean"]):
        axes.axhline(risk, label="true target risk", **drawing.REFERENCE)
    axes.set_xticks(range(len(sizes)), [f"{n:,}" for n in sizes])
    axes.set(xlabel="size of a data set, n", ylabel="estimate\n(quartiles, and 5% to 95%)")
    drawing.legend_above(figure, axes)


STUDY = Study(
    "three_estimators",
    "The three estimators side by side",
    "Weighting source points removes the bias of ignoring the shift. Its variance can be under or "
    "over that of sampling the target.",
    compute,
    draw,
    takes_problem=True,
)

if __name__ == "__main__":
    STUDY.main()
