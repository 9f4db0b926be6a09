"""The paper's shift, a source at 3/4 of the target's scale, in other families of distribution."""

from matplotlib.figure import Figure
from scipy import stats

from iwstats.experiments import drawing, measures, prose
from iwstats.experiments.study import Findings, Row, Settings, Study, matching
from iwstats.problems.linear import Problem

SCALE = 0.75  # of the source, as a share of the target's
_SHOWN = 4  # the size that the summary quotes
_FAMILIES = {
    "Gaussian": (stats.norm, ()),
    "Laplace": (stats.laplace, ()),
    "logistic": (stats.logistic, ()),
    "Student t(8)": (stats.t, (8,)),
    "Student t(3)": (stats.t, (3,)),
    "gamma(2)": (stats.gamma, (2,)),
}


def compute(settings: Settings) -> Findings:
    problems = {}
    for name, (family, shapes) in _FAMILIES.items():
        # Each target has mean square 1, as the paper's has.
        scale = family(*shapes).moment(2) ** -0.5
        problems[name] = Problem(family(*shapes, scale=SCALE * scale), family(*shapes, scale=scale))
    rows = measures.exact_shares("family", problems)
    shares = [row["share of underestimates"] for row in matching(rows, n=_SHOWN)]
    majorities = sum(row["share of underestimates"] > 0.5 for row in rows)
    summary = (
        f"Most data sets underestimate in {prose.portion(majorities, len(rows))} pairs of a family "
        f"and a size. At n = {_SHOWN} the share runs from {min(shares):.1%} to {max(shares):.1%}."
    )
    return Findings(f"{summary} {_fading(rows)}", rows)


def _fading(rows: list[Row]) -> str:
    *_, smaller, larger = measures.WIDE_SIZES
    fades = {}
    for name in _FAMILIES:
        *_, before, after = (row["share of underestimates"] for row in matching(rows, family=name))
        fades[name] = after < before
    span = f"From n = {smaller:,} to {larger:,} the share"
    return prose.where(
        fades, so=f"{span} falls", not_so=f"{span} does not fall", place="for {} domains"
    )


def draw(figure: Figure, findings: Findings) -> None:
    axes = figure.subplots()
    drawing.share_lines(axes, findings, by="family")
    figure.legend(loc="outside right center")


STUDY = Study(
    "families",
    "Domains that are not Gaussian",
    "The study covers Gaussian data only, and leaves open how far the effect reaches.",
    compute,
    draw,
)

if __name__ == "__main__":
    STUDY.main()
