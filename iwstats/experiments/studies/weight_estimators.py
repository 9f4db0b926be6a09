"""The paper's effect when the weights are estimated, by each of the methods that it names."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import iwstats
from iwstats import estimators, theory
from iwstats.arrays import Floats
from iwstats.experiments import drawing, prose, weight_methods
from iwstats.experiments.study import PAPER, Findings, Row, Settings, Study, matching
from iwstats.experiments.weight_methods import DataSet, Method

METHODS = (*weight_methods.METHODS, weight_methods.DEFAULT)
SIZES, RUNS, PILOT_RUNS, N_TARGET = (8, 32, 128), 1000, 120, 100
FORMS = {"plain": estimators.weighted, "self-normalised": estimators.self_normalized}
TRUE, NONE = "true weights", "no weights"
# The report's words for the figures of `profile`.
FIGURES = {"bias": "bias", "std": "spread", "underestimation_rate": "share too low"}
# A difference is named only past this many standard errors, as there are dozens of them.
CLEAR = 3


class Weigher:
    """A method at one setting. It weighs each data set once, for both forms of the estimate."""

    def __init__(self, method: Method, setting: dict[str, float]) -> None:
        self.method, self.setting = method, setting
        self._known: dict[bytes, Floats] = {}

    def __str__(self) -> str:
        return ", ".join(f"{name} {value:g}" for name, value in self.setting.items()) or "-"

    def estimator(self, form: str) -> Callable[..., Any]:
        def estimate(loss: Floats, weights: Floats, x: Floats, x_target: Floats) -> Any:
            key = loss.tobytes() + x_target.tobytes()
            if key not in self._known:
                self._known[key] = self.method.weigh(DataSet(loss, x, x_target), **self.setting)
            return FORMS[form](loss, self._known[key])

        return estimate


def pilot(n: int, rng: np.random.Generator) -> list[DataSet]:
    """Data sets for the tuning, apart from those that are measured."""
    drawn = iwstats.draw(PAPER, n, PILOT_RUNS, rng=rng)
    targets = PAPER.target.rvs((PILOT_RUNS, N_TARGET, 1), random_state=rng)
    return list(map(DataSet, drawn.loss, drawn.x[..., None], targets))


def tuned(method: Method, data_sets: list[DataSet]) -> Weigher:
    """The method at its setting of least squared error, summed over both forms of the estimate."""
    losses, risk = np.array([data.loss for data in data_sets]), PAPER.risk()

    def squared_error(setting: dict[str, float]) -> float:
        weights = np.array([method.weigh(data, **setting) for data in data_sets])
        if not (np.isfinite(weights).all() and weights.any(axis=1).all()):
            return np.inf  # the method breaks down at this setting
        return sum(float(np.mean((form(losses, weights) - risk) ** 2)) for form in FORMS.values())

    settings = method.settings()
    return Weigher(method, min(settings, key=squared_error) if method.grid else {})


def compute(settings: Settings) -> Findings:
    rows: list[Row] = []
    for n in SIZES:
        data_sets = pilot(n, settings.rng("pilot", n))
        weighers = {method.name: tuned(method, data_sets) for method in METHODS}
        for form in FORMS:
            rows += _measure(weighers, form, n, settings.rng("weights", n))
    return Findings(_summary(rows), rows)


def _measure(
    weighers: dict[str, Weigher], form: str, n: int, rng: np.random.Generator
) -> list[Row]:
    # The true weights come first, so the others' differences are from them.
    named: dict[str, Any] = {TRUE: FORMS[form]}
    named |= {name: weigher.estimator(form) for name, weigher in weighers.items()}
    named[NONE] = estimators.unweighted
    # At a given n, every method's weights are bounded, so its estimates have all their moments.
    found = iwstats.profile(
        named, PAPER, n, RUNS, rng=rng, n_target=N_TARGET, sampler="direct", finite_moments=4
    )
    rows = [_row(each, form, str(weighers.get(each["estimator"], "-"))) for each in found.rows]
    if form == "plain":  # with true weights, so few data sets would read too small a spread
        rows[0] |= {"spread": theory.moments(PAPER, n).variance ** 0.5, "spread ±": 0.0}
    return rows


def _row(found: Row, form: str, setting: str) -> Row:
    row = {"weights": found["estimator"], "setting": setting, "form": form, "n": found["n"]}
    for key, name in FIGURES.items():
        row |= {name: found[key], f"{name} ±": found[f"{key}_error"]}
    return row | {
        "change in share": found["underestimation_rate_difference"],
        "change in share ±": found["underestimation_rate_difference_error"],
    }


def _summary(rows: list[Row]) -> str:
    n = SIZES[len(SIZES) // 2]
    sentences = []
    for form in FORMS:
        true, *others, _ = matching(rows, form=form, n=n)
        sentences.append(
            f"At n = {n}, the {form} estimate with true weights is too low in "
            f"{true['share too low']:.0%} of {RUNS:,} data sets."
        )
        for sign, verb in [(1, "rises"), (-1, "falls")]:
            moved = [
                f"{row['weights']} ({row['share too low']:.0%})"
                for row in others
                if sign * row["change in share"] > CLEAR * row["change in share ±"]
            ]
            sentences += [f"That share {verb} with {prose.listed(moved)}."] if moved else []
    closing = "A column marked ± is one standard error, and the figure's bars are two."
    return " ".join([*sentences, closing])


def draw(figure: Figure, findings: Findings) -> None:
    figure.set_size_inches(drawing.WIDTH, 6.6)
    grid = figure.subplots(len(FORMS), len(FIGURES), sharex="col", sharey=True)
    for line, form in zip(grid, FORMS, strict=True):
        for axes, name in zip(line, FIGURES.values(), strict=True):
            _dots(axes, findings, form, name)
        bias, spread, share = line
        bias.axvline(0, **drawing.REFERENCE)
        share.axvline(0.5, **drawing.REFERENCE)
        spread.set_title(f"{form} estimate", fontweight="bold")
    names = findings.distinct("weights")
    grid[0, 0].set_yticks(range(len(names)), names)
    grid[0, 0].set_ylim(len(names) - 0.5, -0.5)
    grid[0, 1].set_xlim(left=0)
    for axes, label in zip(
        grid[-1], ["bias", "standard deviation", "share of underestimates"], strict=True
    ):
        axes.set_xlabel(label)
    drawing.legend_above(figure, grid[0, 0])


def _dots(axes: Axes, findings: Findings, form: str, name: str) -> None:
    """A band for each method, with a dot and its error bar for each size."""
    sizes, places = findings.distinct("n"), np.arange(len(findings.distinct("weights")))
    for place in places[::2]:
        axes.axhspan(place - 0.5, place + 0.5, color="0.94", linewidth=0)
    offsets = np.linspace(-0.27, 0.27, len(sizes))
    for n, offset, marker in zip(sizes, offsets, drawing.MARKERS, strict=False):
        values = findings.column(name, form=form, n=n).astype(float)
        errors = findings.column(f"{name} ±", form=form, n=n).astype(float)
        axes.errorbar(
            values, places + offset, xerr=2 * errors, fmt=marker, markersize=3, label=f"n = {n}"
        )


STUDY = Study(
    "weight_estimators",
    "Estimated weights",
    "Eight ways to estimate the weights are named, but only the true weights are used.",
    compute,
    draw,
    needs=("skada", "densratio"),
)

if __name__ == "__main__":
    STUDY.main()
