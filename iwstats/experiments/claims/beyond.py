"""What the paper's discussion says beyond its example: one claim, and four open questions."""

from iwstats import theory
from iwstats.experiments import measures, prose
from iwstats.experiments.claims.claim import RATE, Case, Claim, Evidence, Examination, outcomes
from iwstats.experiments.studies import dimension, families, losses, parameters, reverse
from iwstats.experiments.study import PAPER, matching

_SIZE_RANGE = f"from {measures.WIDE_SIZES[0]} to {measures.WIDE_SIZES[-1]:,}"


def reverse_negative(evidence: Evidence) -> Examination:
    findings = evidence.of(reverse.STUDY)
    cases = []
    for row in findings.rows:
        setting = f"{row['target']}, source {row['ratio of spreads']:.3g} times as wide"
        numbers = {"skewness": row["skewness"], "share of underestimates": row["share"]}
        cases.append(Case(setting, numbers, row["skewness"] < 0, example=reverse.is_swapped(row)))
    return Examination("setting", cases, [findings.summary])


def other_losses(evidence: Evidence) -> Examination:
    findings = evidence.of(losses.STUDY)
    others = [loss for loss in findings.distinct("loss") if loss != PAPER.loss]
    forward, backward = [], []
    for loss in others:
        share = float(findings.column("share of underestimates", loss=loss).min())
        skewness = matching(findings.rows, loss=loss, n=1)[0]["skewness"]
        numbers = {"domains": "the example's", "skewness": skewness, "least share": share}
        forward.append(Case(loss, numbers, skewness > 0 and share > 0.5, example=True))

        swapped = PAPER.replace(source=PAPER.target, target=PAPER.source, loss=loss)
        skewness = theory.moments(swapped).skewness
        numbers = {"domains": "swapped", "skewness": skewness, "least share": None}
        backward.append(Case(loss, numbers, skewness < 0))

    sentences = [
        prose.where(
            outcomes(forward),
            so="In the example the skew is positive and most data sets underestimate",
            not_so="In the example the findings do not carry over",
            place="with {} loss",
        ),
        prose.where(
            outcomes(backward),
            so="When the domains are swapped the skew is negative",
            not_so="When the domains are swapped the skew is not negative",
            place="with {} loss",
        ),
    ]
    return Examination("loss", forward + backward, sentences)


def more_dimensions(evidence: Evidence) -> Examination:
    findings = evidence.of(dimension.STUDY)
    most = dimension.DIMENSIONS[-1]
    cases = []
    for shift in dimension.SHIFTS:
        first, *_, last = findings.column("n from the variance", shift=shift).tolist()
        cases.append(Case(shift, {"n at d = 1": first, f"n at d = {most}": last}, last > first))
    sentences = [
        prose.where(
            outcomes(cases),
            so="More dimensions need more data",
            not_so="More dimensions do not need more data",
            place="under {}",
        ),
        findings.summary,
    ]
    return Examination("shift", cases, sentences)


def non_gaussian(evidence: Evidence) -> Examination:
    findings = evidence.of(families.STUDY)
    cases = []
    for family in findings.distinct("family"):
        if family != "Gaussian":
            shares = findings.column("share of underestimates", family=family).tolist()
            numbers = {"least share": min(shares), "largest share": max(shares)}
            cases.append(Case(family, numbers, min(shares) > 0.5))
    sentence = prose.where(
        outcomes(cases),
        so="Most data sets underestimate at every size",
        not_so="Underestimates are not the majority at every size",
        place="for {} domains",
    )
    return Examination("family", cases, [sentence])


def parameter_skew(evidence: Evidence) -> Examination:
    findings = evidence.of(parameters.STUDY)
    majority = 0.5 + measures.margin(parameters.RUNS, RATE)
    cases = []
    for row in matching(findings.rows, source=parameters.EXAMPLE):
        share, skewness = row["share too large"], row["skewness"]
        true = share > majority and (skewness is None or skewness < 0)
        numbers = {"share too large": share, "skewness": skewness}
        cases.append(Case(f"{row['n']}", numbers, true, example=True))
    sentence = prose.where(
        outcomes(cases),
        so="The parameter is skewed in that way",
        not_so="The parameter is not shown to be skewed in that way",
        place="at n = {}",
    )
    return Examination("n", cases, [sentence, findings.summary])


CLAIMS = [
    Claim(
        "reverse-negative",
        section="V",
        text="When the source is wider than the target, the skew is negative, and overestimates "
        "and underestimates change places.",
        method="The paper states this as a fact. The exact skewness must be negative for each "
        "wider source, and the example with its domains swapped is taken as the paper's own.",
        examine=reverse_negative,
    ),
    Claim(
        "other-losses",
        section="V",
        text="Do the findings hold for other losses? The authors believe so, since the skew stems "
        "from the weights.",
        method="In the example the exact skewness must be positive, and most data sets must "
        f"underestimate at each n {_SIZE_RANGE}. With the domains swapped it must be negative.",
        examine=other_losses,
        kind="open question",
    ),
    Claim(
        "dimension",
        section="V",
        text="Do more dimensions need more validation data? The authors expect so.",
        method=f"The size that keeps the error under {dimension.RTOL:.0%}, by the exact variance, "
        f"must be larger in {dimension.DIMENSIONS[-1]} dimensions than in one.",
        examine=more_dimensions,
        kind="open question",
    ),
    Claim(
        "non-gaussian",
        section="V",
        text="Does the effect reach beyond Gaussian domains? The authors name this as a limit of "
        "their study, and make no guess.",
        method=f"With a source at {families.SCALE} of the target's scale, the exact share of "
        f"underestimates must be over one half at each n {_SIZE_RANGE}.",
        examine=non_gaussian,
        kind="open question",
    ),
    Claim(
        "parameter-skew",
        section="V",
        text="Are a weighted classifier's parameters skewed too? The authors suggest that they "
        "might be mostly too large, with a few much too small.",
        method=f"Weighted least squares is fitted to {parameters.RUNS:,} data sets of each size. "
        "A clear majority must be too large, and the skewness, where it can be measured, negative.",
        examine=parameter_skew,
        kind="open question",
    ),
]
