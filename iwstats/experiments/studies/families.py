"""The paper's shift, a source at 3/4 of the target's scale, in other families of distribution."""

from matplotlib.figure import Figure
from scipy import stats

from iwstats.experiments import drawing, measures
from iwstats.experiments.study import Findings, Settings, Study
from iwstats.problems.linear import Problem

_FAMILIES = {
    "Gaussian": (stats.norm, ()),
    "Laplace": (stats.laplace, ()),
    "logistic": (stats.logistic, ()),
    "Student t, 8 degrees": (stats.t, (8,)),
    "Student t, 3 degrees": (stats.t, (3,)),
    "gamma, shape 2": (stats.gamma, (2,)),
}


def compute(settings: Settings) -> Findings:
    problems = {}
    for name, (family, shapes) in _FAMILIES.items():
        # Each target has mean square 1, as the paper's has.
        scale = family(*shapes).moment(2) ** -0.5
        problems[name] = Problem(family(*shapes, 0, 0.75 * scale), family(*shapes, 0, scale))
    rows = measures.exact_shares("family", problems)
    shares = [row["share of underestimates"] for row in rows if row["n"] == 4]
    majority = sum(row["share of underestimates"] > 0.5 for row in rows)
    summary = (
        f"Most data sets underestimate in {majority} of {len(rows)} pairs of family and size. At "
        f"n = 4 the share runs from {min(shares):.1%} to {max(shares):.1%}."
    )
    return Findings(summary, rows)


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
