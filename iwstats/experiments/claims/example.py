"""The paper's claims about its example: the body, the tail, and the λ that they choose."""

import math
from itertools import pairwise

from scipy import stats

from iwstats import theory
from iwstats.cli.figure_options import SIZES
from iwstats.experiments import measures, prose
from iwstats.experiments.claims.claim import RATE, Case, Claim, Evidence, Examination, outcomes
from iwstats.experiments.studies import parameters
from iwstats.experiments.study import PAPER

SMALLEST = SIZES[0]
_GROWING = (SMALLEST, 8, 64, 1024, 10_000, 100_000)
_SEVERE_SPREAD = 0.5


def majority_underestimate(evidence: Evidence) -> Examination:
    shares = {n: theory.underestimation_probability(PAPER, n) for n in SIZES}
    cases = [
        Case(f"{n}", {"exact share": share}, share > 0.5, example=True)
        for n, share in shares.items()
    ]
    unshifted = theory.underestimation_probability(measures.shifted(1), SMALLEST)
    sentences = [
        prose.where(
            outcomes(cases),
            so="Most data sets underestimate",
            not_so="Underestimates are not the majority",
            place="at n = {}",
        ),
        f"At n = {SMALLEST} their share is {shares[SMALLEST]:.1%}, and it would be "
        f"{unshifted:.1%} with no shift.",
    ]
    return Examination("n", cases, sentences)


def body_twice_tail(evidence: Evidence) -> Examination:
    share = theory.underestimation_probability(PAPER, SMALLEST)
    ratio = share / (1 - share)
    numbers = {"exact share": share, "body ÷ tail": ratio}
    case = Case(f"{SMALLEST}", numbers, round(ratio) == 2, example=True)
    sentence = f"At n = {SMALLEST} the body holds {ratio:.2f} times as many data sets as the tail."
    return Examination("n", [case], [sentence])


def skew_fades(evidence: Evidence) -> Examination:
    shares = {n: theory.underestimation_probability(PAPER, n) for n in _GROWING}
    cases = []
    for smaller, larger in pairwise(_GROWING):
        closer = abs(shares[larger] - 0.5) < abs(shares[smaller] - 0.5)
        numbers = {"share before": shares[smaller], "share after": shares[larger]}
        cases.append(Case(f"{smaller:,} to {larger:,}", numbers, closer, example=True))

    steps = prose.portion(sum(outcomes(cases).values()), len(cases))
    told = [f"{shares[n]:.1%} at n = {n:,}" for n in (SMALLEST, 64, 1024)]
    largest = _GROWING[-1]
    severe = theory.underestimation_probability(measures.shifted(_SEVERE_SPREAD), largest)
    sentences = [
        f"The body's share comes closer to one half at {steps} steps in n.",
        f"It is {prose.listed(told)}.",
        f"At n = {largest:,} it is {shares[largest]:.1%}, against {severe:.1%} for a source "
        f"spread of {_SEVERE_SPREAD}.",
    ]
    return Examination("n", cases, sentences)


def lambda_bias(evidence: Evidence) -> Examination:
    parts = evidence.of(parameters.STUDY).arrays["parts"]
    cases = []
    for n, (body, tail) in parts.items():
        numbers = {
            "body's mean error": body.mean,
            "tail's mean error": tail.mean,
            "body, share too large": body.share_too_large,
            "tail, share too large": tail.share_too_large,
        }
        # The shares carry the test, since at n = 2 the errors have infinite variance.
        body_over = body.share_too_large > 0.5 + measures.margin(body.size, RATE / 2)
        tail_under = tail.share_too_large < 0.5 - measures.margin(tail.size, RATE / 2)
        true = body_over and tail_under and body.mean > 0 > tail.mean
        cases.append(Case(f"{n}", numbers, true, example=True))

    body, tail = parts[parameters.SHOWN]
    sentences = [
        prose.where(
            outcomes(cases),
            so="The body chooses too large a λ and the tail too small a one",
            not_so="The body and the tail do not err in these directions",
            place="at n = {}",
        ),
        f"At n = {parameters.SHOWN} the mean error is {body.mean:+.2f} in the body and "
        f"{tail.mean:+.2f} in the tail.",
    ]
    return Examination("n", cases, sentences)


def tail_selects_better(evidence: Evidence) -> Examination:
    parts = evidence.of(parameters.STUDY).arrays["parts"]
    middling = SIZES[1:-1]
    limit = float(stats.norm.isf(RATE))
    cases = []
    for n in middling:
        body, tail = parts[n]
        lead = abs(body.mean) - abs(tail.mean)
        error = math.sqrt(body.variance / body.size + tail.variance / tail.size)
        numbers = {
            "body's mean error": body.mean,
            "tail's mean error": tail.mean,
            "standard error of the gap": error,
        }
        cases.append(Case(f"{n}", numbers, lead > limit * error, example=True))
    sentence = prose.where(
        outcomes(cases),
        so="The tail's mean choice is nearer to the best λ than the body's",
        not_so="The tail's mean choice is not shown to be nearer to the best λ than the body's",
        place="at n = {}",
    )
    return Examination("n", cases, [sentence])


CLAIMS = [
    Claim(
        "majority-underestimate",
        section="IV-A",
        text="In the example, most small data sets underestimate the target risk.",
        method="The exact share of underestimates must be over one half at each size.",
        examine=majority_underestimate,
    ),
    Claim(
        "body-twice-tail",
        section="IV-B",
        text="At the smallest size the body holds twice as many data sets as the tail.",
        method="The exact ratio must round to 2.",
        examine=body_twice_tail,
    ),
    Claim(
        "skew-fades",
        section="IV-B",
        text="As the size grows the skew diminishes, and the shares of body and tail even out.",
        method="In the example, the exact share of the body must come closer to one half at each "
        "step in n.",
        examine=skew_fades,
    ),
    Claim(
        "lambda-bias",
        section="IV-B",
        text="The body overestimates the regularisation parameter λ, and the tail underestimates "
        "it.",
        method=f"Over {parameters.RUNS:,} data sets of each size, both the mean and a clear "
        "majority of each part must err in that direction.",
        examine=lambda_bias,
    ),
    Claim(
        "tail-selects-better",
        section="IV-B",
        text="Over some range of middling sizes the tail chooses λ more accurately than the body. "
        "(Our copy of the paper has lost the range, so no one size can count against this.)",
        method="The tail's mean choice must be nearer to the best λ, by six standard errors, at "
        "some size between the smallest and the largest.",
        examine=tail_selects_better,
        somewhere=True,
    ),
]
