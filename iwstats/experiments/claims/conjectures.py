"""What the paper expects beyond its example."""

from iwstats.experiments import measures
from iwstats.experiments.claims.claim import RATE, Case, Claim, Evidence, where
from iwstats.experiments.studies import dimension, families, losses, parameters, reverse


def reverse_negative(evidence: Evidence) -> tuple[list[Case], str]:
    findings = evidence.of(reverse.STUDY)
    cases = [
        Case(
            f"{row['target']}, source {row['ratio of spreads']:.3g} times as wide",
            {"skewness": row["skewness"], "share of underestimates": row["share"]},
            row["skewness"] < 0,
        )
        for row in findings.rows
    ]
    return cases, findings.summary


def other_losses(evidence: Evidence) -> tuple[list[Case], str]:
    findings = evidence.of(losses.STUDY)
    skews, cases = findings.arrays["skews"], []
    for spread in (0.75, 1.25):
        at = losses.SPREADS.tolist().index(spread)
        for loss in findings.distinct("loss")[1:]:
            own, squared = float(skews[loss][at]), float(skews["squared"][at])
            numbers: dict[str, float | str] = {"skewness": own, "with squared loss": squared}
            cases.append(Case(f"{loss}, source spread {spread}", numbers, own * squared > 0))
    return cases, f"Whether the skew has the sign that it has for squared loss: {where(cases)}"


def more_dimensions(evidence: Evidence) -> tuple[list[Case], str]:
    findings, cases = evidence.of(dimension.STUDY), []
    for shift in dimension.SHIFTS:
        first, *_, last = findings.column("n from the variance", shift=shift).tolist()
        numbers = {"n at d = 1": first, f"n at d = {dimension.DIMENSIONS[-1]}": last}
        cases.append(Case(shift, numbers, last > first))
    return cases, f"It depends on how the shift grows with the dimension. {where(cases)}"


def non_gaussian(evidence: Evidence) -> tuple[list[Case], str]:
    findings, cases = evidence.of(families.STUDY), []
    for family in findings.distinct("family")[1:]:
        shares = findings.column("share of underestimates", family=family)
        numbers = {"least share": shares.min().item(), "largest share": shares.max().item()}
        cases.append(Case(family, numbers, shares.min() > 0.5))
    return cases, (
        "With a source at 3/4 of the target's scale, most data sets underestimate at each n from "
        f"{measures.WIDE_SIZES[0]} to {measures.WIDE_SIZES[-1]:,}: {where(cases)}"
    )


def parameter_skew(evidence: Evidence) -> tuple[list[Case], str]:
    findings, cases = evidence.of(parameters.STUDY), []
    for row in findings.rows[: len(parameters.SIZES)]:
        share, skew = row["share too large"], row["skewness"]
        numbers = {"share too large": share, "skewness": "-" if skew is None else skew}
        true = share > 0.5 + measures.margin(parameters.RUNS, RATE) and (skew is None or skew < 0)
        cases.append(Case(f"n = {row['n']}", numbers, true, example=True))
    return cases, findings.summary


CLAIMS = [
    Claim(
        "reverse-negative", "A source wider than the target gives negative skew.", reverse_negative
    ),
    Claim(
        "other-losses",
        "The findings should hold for other losses, since the skew comes from the weights.",
        other_losses,
    ),
    Claim("dimension", "More dimensions should need more validation data.", more_dimensions),
    Claim("non-gaussian", "The effect may reach beyond Gaussian domains.", non_gaussian),
    Claim(
        "parameter-skew",
        "A weighted classifier's parameters may be skewed too: mostly too large, with a few "
        "much too small.",
        parameter_skew,
    ),
]
