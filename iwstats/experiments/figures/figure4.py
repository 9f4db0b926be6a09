"""Figure 4: the λ that data sets in the body and in the tail choose."""

import numpy as np
from matplotlib.figure import Figure

from iwstats.experiments import choosing, drawing, prose
from iwstats.experiments.study import Findings, Row, Settings, Study, matching

_PARTS = (
    drawing.Series("body", drawing.PALE_BLUE, -0.19),
    drawing.Series("tail", drawing.PALE_ORANGE, 0.19),
)


def compute(settings: Settings) -> Findings:
    problem = settings.problem
    if not choosing.has_best(problem):
        summary = "The target risk is infinite, so no λ is the best."
        return Findings(summary, [{"target risk": np.inf}])
    least_squares = choosing.has_least_squares(problem)

    rows: list[Row] = []
    boxes = {}
    for n in settings.sizes:
        found = choosing.choices(problem, n, settings.repetitions, **settings.run("choices", n))
        parts = {"body": found.chosen[found.in_body], "tail": found.chosen[~found.in_body]}
        for part, chosen in parts.items():
            boxes[part, n] = drawing.box(chosen)
            errors = chosen - found.best
            has_mean = len(errors) > 0 and not (least_squares and n == 1)
            rows.append(
                {
                    "n": n,
                    "part": part,
                    "data sets": len(errors),
                    "best lambda": found.best,
                    "mean error": float(errors.mean()) if has_mean else None,
                    "median error": float(np.median(errors)) if len(errors) else None,
                }
            )

    sentences = [f"The best λ is {found.best:.3g}."]
    for n in prose.ends(settings.sizes):
        means = [
            f"{row['mean error']:+#.2g} in the {row['part']}"
            for row in matching(rows, n=n)
            if row["mean error"] is not None
        ]
        if means:
            sentences.append(f"At n = {n:,} the mean choice is off by {prose.listed(means)}.")
    if least_squares and 2 in settings.sizes:
        sentences.append("The means at n = 2 are rough, since the choice has infinite variance.")
    return Findings(" ".join(sentences), rows, {"boxes": boxes})


def draw(figure: Figure, findings: Findings) -> None:
    axes = figure.subplots()
    if not findings.arrays:
        axes.text(0.5, 0.5, findings.summary, ha="center")
        axes.set_axis_off()
        return
    figure.set_size_inches(drawing.WIDTH, 4.2)
    sizes = findings.distinct("n")
    best = findings.rows[0]["best lambda"]
    for part in _PARTS:
        boxes = [findings.arrays["boxes"][part.label, n] for n in sizes]
        drawing.boxes(axes, boxes, part, width=0.3)
    for part in _PARTS:
        means = best + findings.column("mean error", part=part.label).astype(float)
        axes.plot(np.arange(len(sizes)) + part.offset, means, "kD", markersize=3, label="mean")
    axes.axhline(best, label="best λ", **drawing.REFERENCE)
    drawing.size_slots(axes, sizes)
    axes.set_ylabel(f"chosen λ ({drawing.BOX_KEY})")
    drawing.legend_above(figure, axes)


STUDY = Study(
    "figure4",
    "Figure 4: the chosen regularisation",
    "Data sets in the body choose too large a λ, and those in the tail too small a one. The gap "
    "has nearly closed at the largest size.",
    compute,
    draw,
    takes_problem=True,
)

if __name__ == "__main__":
    STUDY.main()
