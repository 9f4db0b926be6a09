"""Figure 1: the class-conditional densities of the source and the target."""

import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import special, stats

from iwstats.definitions.domains import Domain
from iwstats.experiments import drawing
from iwstats.experiments.study import Findings, Row, Settings, Study


def _along(domain: Domain, slope: Any) -> Any:
    """The domain as one variable. In d dimensions that is the one which decides the label."""
    if domain.dimension == 1 or not domain.gaussian:
        return domain.univariate
    direction = slope if slope.any() else np.ones(len(slope))
    direction = direction / np.linalg.norm(direction)
    spread = math.hypot(*direction @ domain.gaussian.factor)
    return stats.norm(direction @ domain.gaussian.mean, spread)


def _class(law: Any, slope: float) -> tuple[float, list[float]]:
    """A class's prior and quartiles. A rare class lies far out, so the levels are even in logs."""
    odds = np.sinh(np.linspace(0, 7.2, 4001))
    levels, masses = special.expit(-(odds[1:] + odds[:-1]) / 2), -np.diff(special.expit(-odds))
    with np.errstate(all="ignore"):
        points = np.clip(np.append(law.ppf(levels[::-1]), law.isf(levels)), -1e300, 1e300)
        masses = np.nan_to_num(np.append(masses[::-1], masses) * special.ndtr(slope * points))
    if (prior := float(masses.sum())) < 1e-250:
        return 0.0, [math.nan] * 3
    return prior, np.interp(
        [0.25, 0.5, 0.75], (masses.cumsum() - masses / 2) / prior, points
    ).tolist()


def compute(settings: Settings) -> Findings:
    problem = settings.problem
    slope = problem.slope if problem.dimension == 1 else np.linalg.norm(problem.slope)
    source, target = (
        _along(d, problem.slope) for d in (problem.source_domain, problem.target_domain)
    )
    laws, ends = {"source": source, "target": target}, []
    rows: list[Row] = []
    for name, law in laws.items():
        far_low, low, high, far_high = law.ppf([1e-4, 0.25, 0.75, 1 - 1e-4])
        ends += [max(far_low, low - 5 * (high - low)), min(far_high, high + 5 * (high - low))]
        for y in (-1, 1):
            prior, (first, median, last) = _class(law, y * slope)
            rows.append({"domain": name, "class": y, "prior": prior, "median": median})
            ends += [2 * first - median, 2 * last - median] if prior else []
    x = np.linspace(min(ends), max(ends), 801)
    curves = {
        (row["domain"], row["class"]): laws[row["domain"]].pdf(x)
        * special.ndtr(row["class"] * slope * x)
        / (row["prior"] or np.nan)
        for row in rows
    }
    summary = (
        f"Class +1 has prior {rows[1]['prior']:.2f} and median {rows[1]['median']:.2f} in the "
        f"source, against {rows[3]['prior']:.2f} and {rows[3]['median']:.2f} in the target."
    )
    label = "x" if problem.dimension == 1 else "x along the slope"
    return Findings(summary, rows, {"x": x, "curves": curves, "label": label})


def draw(figure: Figure, findings: Findings) -> None:
    figure.set_size_inches(drawing.WIDTH, 3.8)
    grid, x = figure.subplots(2, sharex=True, sharey=True), findings.arrays["x"]
    for axes, name in zip(grid, ("source", "target"), strict=True):
        for y, colour, style in ((-1, drawing.ORANGE, "--"), (1, drawing.BLUE, "-")):
            density = findings.arrays["curves"][name, y]
            axes.plot(x, density, style, color=colour, label=f"y = {y:+}".replace("-", "−"))
            axes.fill_between(x, density, color=colour, alpha=0.12, linewidth=0)
        axes.set(title=f"{name} domain", ylabel="p(x | y)")
        axes.margins(x=0)
    # A density with a pole would flatten the others.
    tops = [np.sort(np.nan_to_num(curve))[-4] for curve in findings.arrays["curves"].values()]
    grid[1].set_ylim(0, 1.1 * max(tops) or None)
    grid[1].set_xlabel(findings.arrays["label"])
    grid[0].legend()


STUDY = Study(
    "figure1",
    "Figure 1: the classes in each domain",
    "The classes have equal priors, and the source favours points near the decision boundary.",
    compute,
    draw,
    takes_problem=True,
)

if __name__ == "__main__":
    STUDY.main()
