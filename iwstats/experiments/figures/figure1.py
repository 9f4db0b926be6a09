"""Figure 1: the class-conditional densities of the source and the target."""

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy import special, stats

from iwstats.arrays import Floats
from iwstats.definitions.domains import Domain, as_domain
from iwstats.experiments import drawing
from iwstats.experiments.study import Findings, Row, Settings, Study, matching

# Edges of cells of probability, from 1/2 down to about 1e-290, since a rare class lies far out.
_TAILS = special.expit(-np.sinh(np.linspace(0, 7.2, 4001)))
_LEAST_PRIOR = 1e-250  # the cells cannot resolve a rarer class
_POINTS = 801  # on a curve
_PEAK_POINTS = 3  # a curve's highest points are left out of the scale, in case they are a pole


class Class(NamedTuple):
    """The prior of a class in one domain, and the quartiles of x within it."""

    prior: float
    low: float
    median: float
    high: float


def _along(domain: Domain, slope: Any) -> Domain:
    """The domain as one variable. In d dimensions that is the one which decides the label."""
    if domain.dimension == 1 or not domain.gaussian:
        return domain
    direction = slope if slope.any() else np.ones(len(slope))
    direction = direction / np.linalg.norm(direction)
    spread = math.hypot(*direction @ domain.gaussian.factor)
    return as_domain("the domain", stats.norm(direction @ domain.gaussian.mean, spread))


@np.errstate(all="ignore")
def _cells(law: Domain) -> tuple[Floats, Floats]:
    """Points that run through the whole of a law in order, and the mass that each stands for."""
    middles = np.sqrt(_TAILS[1:]) * np.sqrt(_TAILS[:-1])
    masses = -np.diff(_TAILS)
    points = np.append(law.ppf(middles[::-1]), law.isf(middles))
    return points.clip(-1e300, 1e300), np.append(masses[::-1], masses)


@np.errstate(all="ignore")
def _class(points: Floats, masses: Floats, signed_slope: float) -> Class:
    masses = np.nan_to_num(masses * special.ndtr(signed_slope * points))
    prior = float(masses.sum())
    if prior < _LEAST_PRIOR:
        return Class(0.0, math.nan, math.nan, math.nan)
    levels = (masses.cumsum() - masses / 2) / prior
    return Class(prior, *np.interp([0.25, 0.5, 0.75], levels, points).tolist())


def _view(law: Domain) -> list[float]:
    """The range in which to show a law: nearly all of it, unless its tails are heavy."""
    far_low, low, high, far_high = law.ppf([1e-4, 0.25, 0.75, 1 - 1e-4])
    reach = 5 * (high - low)
    return [max(far_low, low - reach), min(far_high, high + reach)]


def compute(settings: Settings) -> Findings:
    problem = settings.problem
    slope = problem.slope if problem.dimension == 1 else np.linalg.norm(problem.slope)
    laws = {
        "source": _along(problem.source_domain, problem.slope),
        "target": _along(problem.target_domain, problem.slope),
    }
    rows: list[Row] = []
    in_view = []
    for name, law in laws.items():
        in_view += _view(law)
        cells = _cells(law)
        for y in (-1, 1):
            found = _class(*cells, y * slope)
            rows.append({"domain": name, "class": y, "prior": found.prior, "median": found.median})
            if found.prior:
                in_view += [2 * found.low - found.median, 2 * found.high - found.median]

    x = np.linspace(min(in_view), max(in_view), _POINTS)
    curves = {}
    for row in rows:
        name, y = row["domain"], row["class"]
        joint = np.exp(laws[name].logpdf(x)) * special.ndtr(y * slope * x)
        curves[name, y] = joint / (row["prior"] or np.nan)
    label = "x" if problem.dimension == 1 else "x along the slope"
    return Findings(_summary(rows), rows, {"x": x, "curves": curves, "label": label})


def _summary(rows: list[Row]) -> str:
    source, target = (
        f"prior {row['prior']:.2f} and median {row['median']:.2f}" if row["prior"] else "no mass"
        for row in matching(rows, **{"class": 1})
    )
    return f"Class +1 has {source} in the source, against {target} in the target."


def draw(figure: Figure, findings: Findings) -> None:
    figure.set_size_inches(drawing.WIDTH, 3.8)
    top, bottom = figure.subplots(2, sharex=True, sharey=True)
    x, curves = findings.arrays["x"], findings.arrays["curves"]
    for axes, name in ((top, "source"), (bottom, "target")):
        for y, colour, style in ((-1, drawing.ORANGE, "--"), (1, drawing.BLUE, "-")):
            label = f"y = {y:+}".replace("-", "−")
            axes.plot(x, curves[name, y], style, color=colour, label=label)
            axes.fill_between(x, curves[name, y], color=colour, alpha=0.12, linewidth=0)
        axes.set(title=f"{name} domain", ylabel="p(x | y)")
        axes.margins(x=0)
    height = max(np.sort(np.nan_to_num(curve))[-1 - _PEAK_POINTS] for curve in curves.values())
    bottom.set_ylim(0, 1.1 * height or None)
    bottom.set_xlabel(findings.arrays["label"])
    top.legend()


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
