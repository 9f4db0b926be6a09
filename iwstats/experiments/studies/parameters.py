"""The sampling distribution of the weighted least-squares classifier, Σwxy / Σwx²."""

import numpy as np
from matplotlib.figure import Figure

from iwstats import empirical_moments
from iwstats.experiments import drawing, measures
from iwstats.experiments.study import Findings, Row, Settings, Study

SIZES, RUNS = (2, 4, 8, 16, 32, 64), 200_000
SOURCES = {"the paper's example": 0.75, "no shift": 1.0}
_SHOWN = 8


def compute(settings: Settings) -> Findings:
    rows: list[Row] = []
    samples = {}
    for name, spread in SOURCES.items():
        for n in SIZES:
            rng = settings.rng("parameters", name, n)
            chosen, in_body, optimum = measures.choices(measures.shifted(spread), n, RUNS, rng)
            errors = chosen - optimum
            samples[name, n] = errors, in_body
            low, median, high = np.quantile(errors, [0.01, 0.5, 0.99]).tolist()
            rows.append(
                {
                    "source": name,
                    "n": n,
                    "share too large": float(np.mean(errors > 0)),
                    "error, 1%": low,
                    "error, median": median,
                    "error, 99%": high,
                    # Moments exist under order n, and a sample skewness needs six to settle.
                    "skewness": empirical_moments(errors).skewness if n > 6 else None,
                }
            )
    shifted, plain = (row for row in rows if row["n"] == _SHOWN)
    summary = (
        f"At n = {_SHOWN} the fitted parameter is too large in {shifted['share too large']:.0%} of "
        f"{RUNS:,} data sets, and in {plain['share too large']:.0%} with no shift. Its error runs "
        f"from {shifted['error, 1%']:+.2f} to {shifted['error, 99%']:+.2f} (1st to 99th "
        f"percentile), with skewness {shifted['skewness']:+.2f}."
    )
    return Findings(summary, rows, {"samples": samples})


def draw(figure: Figure, findings: Findings) -> None:
    left, right = figure.subplots(1, 2)
    edges = np.linspace(-1.5, 1.5, 76)
    for name, style in zip(SOURCES, ("-", "--"), strict=True):
        counts = np.histogram(findings.arrays["samples"][name, _SHOWN][0], edges)[0]
        left.plot((edges[1:] + edges[:-1]) / 2, counts / RUNS / np.diff(edges), style)
    left.axvline(0, **drawing.REFERENCE)
    left.set(xlabel=f"fitted θ − best θ at n = {_SHOWN}", ylabel="density", ylim=(0, None))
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
