"""What dividing by the sum of the weights does to the paper's effect."""

import math

from matplotlib.figure import Figure

from iwstats import estimators, simulate, theory
from iwstats.experiments import drawing, measures, prose
from iwstats.experiments.study import PAPER, Findings, Row, Settings, Study, matching

SIZES = (2, 4, 8, 16, 32, 64, 128)
RUNS = 100_000  # for the self-normalised share of underestimates, which `theory` does not give
RATE = 1e-9  # of putting that share on the wrong side of one half
_SHOWN = 8  # the size that the summary quotes


def compute(settings: Settings) -> Findings:
    rows: list[Row] = []
    for n in SIZES:
        share = theory.underestimation_probability(PAPER, n)
        rows.append(_row("weighted", n, share, None))
    for n in SIZES:
        options = settings.run("self-normalizing", n)
        run = simulate(PAPER, n, RUNS, estimators.self_normalized, **options)
        error = run.standard_errors.underestimation_rate
        rows.append(_row("self_normalized", n, run.underestimation_rate, error))
    return Findings(_summary(rows), rows)


def _row(estimator: str, n: int, share: float, error: float | None) -> Row:
    moments = theory.moments(PAPER, n, estimator=estimator)
    return {
        "estimator": estimator,
        "n": n,
        "bias": moments.mean - theory.target_risk(PAPER),
        "standard deviation": math.sqrt(moments.variance),
        "skewness": moments.skewness,
        "share of underestimates": share,
        "standard error": error,
    }


def _summary(rows: list[Row]) -> str:
    plain, normalized = matching(rows, n=_SHOWN)
    before, after = plain["share of underestimates"], normalized["share of underestimates"]
    turns_around = before > 0.5 > after + measures.margin(RUNS, RATE)
    effect = "turns the effect around" if turns_around else "does not turn the effect around"
    ratio = normalized["standard deviation"] / plain["standard deviation"]
    (largest,) = matching(rows, estimator="self_normalized", n=SIZES[-1])
    return (
        f"In the paper's example self-normalising {effect}. At n = {_SHOWN}, {after:.0%} of data "
        f"sets underestimate, against {before:.0%} for the plain estimator. The bias there is "
        f"{normalized['bias']:+.3f}, and the standard deviation is {ratio:.2f} times the plain "
        f"one's. The skewness is {prose.moment(normalized['skewness'], '+.2f')} at n = {_SHOWN} "
        f"and {prose.moment(largest['skewness'], '+.2f')} at n = {SIZES[-1]}, while the plain "
        f"estimator's is {prose.moment(plain['skewness'], '+.2f')} at n = {_SHOWN}."
    )


def draw(figure: Figure, findings: Findings) -> None:
    figure.set_size_inches(drawing.WIDTH, 4.6)
    (share, skewness), (bias, spread) = figure.subplots(2, 2)
    drawing.share_lines(share, findings, by="estimator", error="standard error")
    exact = {"skewness": skewness, "bias": bias, "standard deviation": spread}
    for column, axes in exact.items():
        drawing.lines(axes, findings, "n", column, by="estimator")
        drawing.size_axis(axes, SIZES)
        axes.set_ylabel(f"exact {column}")
    for axes in (skewness, bias):
        axes.axhline(0, **drawing.REFERENCE)
    spread.set_ylim(bottom=0)
    if all(findings.column("skewness", estimator="weighted") == math.inf):
        note = "weighted: infinite"
        skewness.text(1, 1, note, transform=skewness.transAxes, ha="right", color=drawing.BLUE)
    drawing.legend_above(figure, bias)


STUDY = Study(
    "self_normalizing",
    "Self-normalised weights",
    "The weighted losses are divided by n. Dividing by the sum of the weights is not studied.",
    compute,
    draw,
)

if __name__ == "__main__":
    STUDY.main()
