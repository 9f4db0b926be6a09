"""The paper's claims about its example: the body, the tail, and the λ that they choose."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import numpy as np

from iwstats import theory
from iwstats.arrays import Floats
from iwstats.cli.figure_options import SIZES
from iwstats.experiments import measures
from iwstats.experiments.claims.claim import RATE, Case, Claim, Evidence, where
from iwstats.experiments.study import Settings
from iwstats.problems.linear import Problem

RUNS = 400_000


def _shares(sizes: tuple[int, ...]) -> Iterator[tuple[int, float]]:
    problem = Problem.paper()
    return ((n, theory.underestimation_probability(problem, n)) for n in sizes)


def majority_underestimate(evidence: Evidence) -> tuple[list[Case], str]:
    cases = [Case(f"n = {n}", {"exact share": p}, p > 0.5, True) for n, p in _shares(SIZES)]
    plain = theory.underestimation_probability(measures.shifted(1), SIZES[0])
    return cases, (
        f"In the example the share is {cases[0].numbers['exact share']:.1%} at n = {SIZES[0]}. "
        f"With no shift at all it is {plain:.1%}."
    )


def body_twice_tail(evidence: Evidence) -> tuple[list[Case], str]:
    ((n, share),) = _shares(SIZES[:1])
    ratio = share / (1 - share)
    case = Case(f"n = {n}", {"exact share": share, "body ÷ tail": ratio}, round(ratio) == 2, True)
    return [case], f"The ratio is {ratio:.2f} to 1 at n = {n}."


def skew_fades(evidence: Evidence) -> tuple[list[Case], str]:
    shares = dict(_shares((2, 8, 64, 1024, 10_000, 100_000)))
    cases = [
        Case(f"n = {n:,}", {"exact share": shares[n]}, abs(shares[n] - 0.5) < abs(p - 0.5), True)
        for (_, p), (n, _) in pairwise(shares.items())
    ]
    heavy = theory.underestimation_probability(measures.shifted(0.5), 10_000)
    return cases, (
        f"Slowly: the body still holds {shares[1024]:.1%} at n = 1,024. Outside the example it "
        f"needs a finite variance: at a source spread of 0.5 it holds {heavy:.1%} at n = 10,000."
    )


@lru_cache(maxsize=len(SIZES))
def _errors(settings: Settings, n: int) -> tuple[Floats, Floats]:
    """The errors in λ of the body and of the tail."""
    rng = settings.rng("claims", n)
    chosen, in_body, optimum = measures.choices(Problem.paper(), n, RUNS, rng)
    return chosen[in_body] - optimum, chosen[~in_body] - optimum


def lambda_bias(evidence: Evidence) -> tuple[list[Case], str]:
    cases = []
    for n in SIZES:
        body, tail = _errors(evidence.settings, n)
        over, under = float(np.mean(body > 0)), float(np.mean(tail < 0))
        numbers: dict[str, float | str] = {
            "body's mean error": float(body.mean()),
            "tail's mean error": float(tail.mean()),
            "body, share too large": over,
            "tail, share too small": under,
        }
        # The shares carry the test, since at n = 2 the errors have infinite variance.
        clear = min(over, under) > 0.5 + measures.margin(min(len(body), len(tail)), RATE / 2)
        cases.append(Case(f"n = {n}", numbers, clear and body.mean() > 0 > tail.mean(), True))
    return cases, f"By the mean and by the majority of {RUNS:,} data sets, at each size."


def tail_selects_better(evidence: Evidence) -> tuple[list[Case], str]:
    cases = []
    for n in SIZES[1:-1]:
        body, tail = _errors(evidence.settings, n)
        numbers: dict[str, float | str] = {
            "body's mean error": float(body.mean()),
            "tail's mean error": float(tail.mean()),
            "body's mean |error|": float(np.abs(body).mean()),
            "tail's mean |error|": float(np.abs(tail).mean()),
        }
        # Six standard errors, which a z-test puts at a rate of 1e-9.
        error = np.sqrt(body.var() / len(body) + tail.var() / len(tail))
        cases.append(
            Case(f"n = {n}", numbers, abs(body.mean()) - abs(tail.mean()) > 6 * error, True)
        )
    return cases, f"By the distance of the mean choice from the best λ. {where(cases)}"


CLAIMS = [
    Claim(
        "majority-underestimate",
        "Most small data sets underestimate the target risk.",
        majority_underestimate,
    ),
    Claim(
        "body-twice-tail",
        "At the smallest size the body holds twice as many data sets as the tail.",
        body_twice_tail,
    ),
    Claim("skew-fades", "As the size grows, the shares of body and tail even out.", skew_fades),
    Claim("lambda-bias", "The body overestimates λ, and the tail underestimates it.", lambda_bias),
    Claim(
        "tail-selects-better",
        "At middling sizes the tail chooses λ more accurately than the body.",
        tail_selects_better,
    ),
]
