"""Box plots of the target, the unweighted and the weighted estimate, side by side."""

import math
from dataclasses import asdict

import numpy as np
from matplotlib.figure import Figure

from iwstats import estimators, theory
from iwstats.experiments import drawing, measures, prose
from iwstats.experiments.study import Findings, Row, Settings, Study, matching

_SERIES = {
    "target": drawing.Series("target points", "white", -0.27),
    "unweighted": drawing.Series("source points, unweighted", drawing.PALE_ORANGE, 0),
    "weighted": drawing.Series("source points, weighted", drawing.PALE_BLUE, 0.27),
}


def compute(settings: Settings) -> Findings:
    problem = settings.problem
    on_target = problem.replace(source=problem.target)
    rows: list[Row] = []
    boxes = {}
    for n in settings.sizes:
        samples = {
            "target": measures.estimates(settings, on_target, n),
            "unweighted": measures.estimates(settings, problem, n, estimator=estimators.unweighted),
            "weighted": measures.estimates(settings, problem, n),
        }
        for name, sample in samples.items():
            boxes[name, n] = drawing.box(sample)
            exact = asdict(theory.moments(problem, n, estimator=name))
            median = float(np.median(sample))
            rows.append({"n": n, "estimator": name, **exact, "simulated median": median})

    target, unweighted, weighted = matching(rows, n=settings.sizes[0])
    summary = (
        f"The target risk is {prose.moment(target['mean'])}, and the mean of the unweighted "
        f"estimate is {prose.moment(unweighted['mean'])}. At n = {target['n']:,} the variance is "
        f"{prose.moment(target['variance'])} on target points and "
        f"{prose.moment(weighted['variance'])} on weighted source points."
    )
    return Findings(summary, rows, {"boxes": boxes})


def draw(figure: Figure, findings: Findings) -> None:
    axes = figure.subplots()
    sizes = findings.distinct("n")
    for name, series in _SERIES.items():
        boxes = [findings.arrays["boxes"][name, n] for n in sizes]
        drawing.boxes(axes, boxes, series, width=0.22)
    risk = findings.rows[0]["mean"]
    if math.isfinite(risk):
        axes.axhline(risk, label="true target risk", **drawing.REFERENCE)
    drawing.size_slots(axes, sizes)
    axes.set_ylabel(f"estimate\n({drawing.BOX_KEY})")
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
