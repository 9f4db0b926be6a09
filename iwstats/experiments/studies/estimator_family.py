"""The bias, spread and share of underestimates of each estimator, in the paper's example."""

from matplotlib.figure import Figure
from scipy import stats

from iwstats.estimators.table import OURS
from iwstats.experiments import drawing, prose
from iwstats.experiments.study import PAPER, Findings, Row, Settings, Study, matching
from iwstats.simulation.profiling import profile

SIZES = (4, 16, 64, 256)
RUNS = 50_000
RATE = 1e-6  # of reporting a bias where there is none, for each estimator, by a z-test
FAMILY = {name: ours.function for name, ours in OURS.items() if name != "unweighted"}
_SHOWN = 64  # the size that the summary quotes
# The columns of a profile, and their headings here.
_COLUMNS = {
    "bias": "bias",
    "std": "standard deviation",
    "underestimation_rate": "share of underestimates",
}


def compute(settings: Settings) -> Findings:
    found = profile(FAMILY, PAPER, SIZES, RUNS, **settings.run("family"))
    rows: list[Row] = []
    for measured in found.rows:
        row = {"estimator": measured["estimator"], "n": measured["n"]}
        for column, heading in _COLUMNS.items():
            row[heading] = measured[column]
            row[f"{heading} s.e."] = measured[f"{column}_error"]
        rows.append(row)
    return Findings(_summary(matching(rows, n=_SHOWN)), rows)


def _summary(rows: list[Row]) -> str:
    limit = stats.norm.isf(RATE / 2)
    biases = [
        f"{row['estimator']} ({row['bias']:+.2g})"
        for row in rows
        if row["bias s.e."] is not None and abs(row["bias"]) > limit * row["bias s.e."]
    ]
    biased = prose.listed(biases) or "no estimator"
    return (
        f"At n = {_SHOWN}, {RUNS:,} data sets show a clear bias for {biased}. "
        f"The standard deviation runs {_range(rows, 'standard deviation', '.3f')}. "
        f"The share of underestimates runs {_range(rows, 'share of underestimates', '.0%')}."
    )


def _range(rows: list[Row], column: str, form: str) -> str:
    ordered = sorted(rows, key=lambda row: row[column])
    low, high = (f"{row[column]:{form}} for {row['estimator']}" for row in prose.ends(ordered))
    return f"from {low} to {high}"


def draw(figure: Figure, findings: Findings) -> None:
    figure.set_size_inches(drawing.WIDTH, 3.3)
    grid = figure.subplots(1, len(_COLUMNS))
    for axes, heading in zip(grid, _COLUMNS.values(), strict=True):
        drawing.lines(axes, findings, "n", heading, by="estimator", error=f"{heading} s.e.")
        drawing.size_axis(axes, SIZES, "n")
        axes.set_title(heading)
    bias, spread, share = grid
    bias.axhline(0, **drawing.REFERENCE)
    spread.set_ylim(bottom=0)
    share.axhline(0.5, **drawing.REFERENCE)
    figure.supxlabel(drawing.ERROR_KEY, fontsize="medium")
    drawing.legend_above(figure, bias)


STUDY = Study(
    "estimator_family",
    "Other estimators",
    "Only the plain weighted estimator is studied.",
    compute,
    draw,
)

if __name__ == "__main__":
    STUDY.main()
