"""Figure 4: the λ that data sets in the body and in the tail choose."""

import numpy as np
from matplotlib.figure import Figure

from iwstats import theory
from iwstats.experiments import drawing, measures
from iwstats.experiments.study import Findings, Row, Settings, Study

PARTS = {"body": drawing.PALE_BLUE, "tail": drawing.PALE_ORANGE}


def compute(settings: Settings) -> Findings:
    problem, samples = settings.problem, {}
    if theory.target_risk(problem.replace(theta=measures.unit_step(problem))) == np.inf:
        summary = "The target risk is infinite, so no λ is the best."
        return Findings(summary, [{"target risk": np.inf}])
    rows: list[Row] = []
    for n in settings.sizes:
        rng = settings.rng("choices", n)
        chosen, in_body, optimum = measures.choices(problem, n, settings.repetitions, rng)
        for part, values in zip(PARTS, (chosen[in_body], chosen[~in_body]), strict=True):
            samples[n, part] = values
            # Least squares on n points has moments of the orders under n.
            has_mean = len(values) and (n > 1 or not measures.has_least_squares(problem))
            rows.append(
                {
                    "n": n,
                    "part": part,
                    "data sets": len(values),
                    "best lambda": optimum,
                    "mean error": float(values.mean() - optimum) if has_mean else None,
                    "median error": float(np.median(values) - optimum) if len(values) else None,
                }
            )
    errors = [
        f"{row['mean error']:+.2g} in the {row['part']} at n = {row['n']}"
        for row in rows
        if row["mean error"] is not None and row["n"] in (settings.sizes[0], settings.sizes[-1])
    ]
    summary = f"The best λ is {optimum:.3g}."
    if errors:
        summary += f" The mean choice is off by {', '.join(errors)}."
    if 2 in settings.sizes and measures.has_least_squares(problem):
        summary += " At n = 2 the choice has infinite variance, so those means are rough."
    return Findings(summary, rows, {"samples": samples})


def draw(figure: Figure, findings: Findings) -> None:
    if not findings.arrays:
        figure.text(0.5, 0.5, findings.summary, ha="center")
        return
    sizes, optimum = findings.distinct("n"), findings.rows[0]["best lambda"]
    grid = drawing.panels(figure, sizes)
    for axes, n in zip(grid, sizes, strict=True):
        for at, (part, colour) in enumerate(PARTS.items()):
            drawing.boxes(axes, [findings.arrays["samples"][n, part]], [at], colour, widths=0.55)
            (error,) = findings.column("mean error", n=n, part=part)
            if error is not None:
                axes.hlines(optimum + error, at - 0.33, at + 0.33, "black", lw=2, label="mean")
        axes.axhline(optimum, label="best λ", **drawing.REFERENCE)
        axes.set_xticks([0, 1], list(PARTS))
        axes.set_xlim(-0.6, 1.6)
    figure.supylabel("chosen λ (quartiles, and 5% to 95%)", fontsize="medium")
    drawing.legend_above(figure, *grid)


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
