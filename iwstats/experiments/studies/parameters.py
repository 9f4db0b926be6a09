"""The sampling distribution of the weighted least-squares classifier, Σwxy / Σwx²."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from iwstats import empirical_moments
from iwstats.arrays import Floats
from iwstats.cli.figure_options import SIZES
from iwstats.experiments import choosing, drawing, measures
from iwstats.experiments.study import PAPER, Findings, Row, Settings, Study, matching

RUNS = 100_000
EXAMPLE = "the paper's example"
SHOWN = 8  # the size of the histogram and of the summary
_PROBLEMS = {EXAMPLE: PAPER, "no shift": measures.shifted(1)}
_EDGES = np.linspace(-1.5, 1.5, 61)
# The fit has the moments of orders under n, and a sample skewness needs the sixth to settle.
_LEAST_FOR_SKEWNESS = 7


class Part(NamedTuple):
    """The errors in λ of the body or of the tail, which the claims on λ rest on."""

    size: int
    mean: float
    variance: float
    share_too_large: float

    @classmethod
    def of(cls, errors: Floats) -> "Part":
        too_large = float(np.mean(errors > 0))
        return cls(len(errors), float(errors.mean()), float(errors.var()), too_large)


def compute(settings: Settings) -> Findings:
    rows: list[Row] = []
    parts, densities = {}, {}
    for name, problem in _PROBLEMS.items():
        for n in SIZES:
            found = choosing.choices(problem, n, RUNS, **settings.run("parameters", name, n))
            errors = found.chosen - found.best
            rows.append({"source": name, "n": n, **_shape(errors, n)})
            if name == EXAMPLE:
                parts[n] = Part.of(errors[found.in_body]), Part.of(errors[~found.in_body])
            if n == SHOWN:
                counts, _ = np.histogram(errors, _EDGES)
                densities[name] = counts / RUNS / np.diff(_EDGES)

    example, unshifted = matching(rows, n=SHOWN)
    summary = (
        f"At n = {SHOWN} the fitted parameter is too large in {example['share too large']:.0%} of "
        f"{RUNS:,} data sets, against {unshifted['share too large']:.0%} with no shift. The "
        f"central 98% of its errors run from {example['error, 1%']:+.2f} to "
        f"{example['error, 99%']:+.2f}, and their skewness is {example['skewness']:+.1f}."
    )
    return Findings(summary, rows, {"parts": parts, "densities": densities})


def _shape(errors: Floats, n: int) -> Row:
    low, median, high = np.quantile(errors, [0.01, 0.5, 0.99]).tolist()
    return {
        "share too large": float(np.mean(errors > 0)),
        "error, 1%": low,
        "error, median": median,
        "error, 99%": high,
        "skewness": empirical_moments(errors).skewness if n >= _LEAST_FOR_SKEWNESS else None,
    }


def draw(figure: Figure, findings: Findings) -> None:
    left, right = figure.subplots(1, 2)
    centres = (_EDGES[1:] + _EDGES[:-1]) / 2
    for density, style in zip(findings.arrays["densities"].values(), ("-", "--"), strict=True):
        left.plot(centres, density, style)
    left.axvline(0, **drawing.REFERENCE)
    left.set(xlabel=f"fitted θ − best θ at n = {SHOWN}", ylabel="density", ylim=(0, None))

    drawing.lines(right, findings, "n", "share too large", by="source")
    right.lines[1].set_linestyle("--")
    right.axhline(0.5, **drawing.REFERENCE)
    drawing.size_axis(right, SIZES)
    right.set_ylabel("share with θ too large")
    drawing.legend_above(figure, right)


STUDY = Study(
    "parameters",
    "The parameter of a weighted classifier",
    "Weighted classifiers might be skewed too: too large a parameter for most data sets, and much "
    "too small a one for a few.",
    compute,
    draw,
)

if __name__ == "__main__":
    STUDY.main()
