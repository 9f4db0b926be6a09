"""The paper's claims about the weights and about the estimator's moments."""

import math
from collections.abc import Callable
from itertools import pairwise

from iwstats import estimators, testing, theory
from iwstats.experiments.claims.claim import RATE, Case, Claim, Evidence, where
from iwstats.experiments.measures import shifted
from iwstats.problems.linear import Problem


def _checked(
    evidence: Evidence,
    check: Callable[..., testing.Verdict],
    rtol: float,
    sources: list[tuple[float, float]],
) -> list[Case]:
    """A formula against tail-boosted Monte Carlo at n = 2, for each spread and mean of source."""
    cases = []
    for spread, mean in sources:
        problem, rng = shifted(spread, mean), evidence.settings.rng(check.__name__, spread, mean)
        verdict = check(
            estimators.weighted, problem, 2, rtol=rtol, false_alarm=RATE, miss=RATE, rng=rng
        )
        numbers: dict[str, float | str] = {"formula": _number(verdict.expected)}
        numbers |= {"simulated": _number(verdict.observed), "outcome": verdict.outcome}
        cases.append(Case(f"source N({mean:g}, {spread:g}²)", numbers, bool(verdict)))
    return cases


def _number(value: float | None) -> float | str:
    return "-" if value is None else value


def unbiased(evidence: Evidence) -> tuple[list[Case], str]:
    cases = _checked(evidence, testing.check_unbiased, 0.005, [(0.75, 0), (0.6, 0), (1.2, 0.5)])
    return cases, "Checked to 0.5%, also where the variance is infinite."


def variance_formula(evidence: Evidence) -> tuple[list[Case], str]:
    cases = _checked(evidence, testing.check_variance, 0.03, [(0.75, 0), (0.9, 0), (1.2, 0.5)])
    return cases, "Checked to 3%, where the variance is finite."


def skewness_formula(evidence: Evidence) -> tuple[list[Case], str]:
    cases = _checked(evidence, testing.check_skewness, 0.1, [(0.75, 0), (0.85, 0), (1.0, 0.5)])
    index = theory.tail_index(Problem.paper())
    return cases, (
        f"It needs a tail index over 3, and the paper's example has {index:.3g}, so its skewness "
        f"is {cases[0].numbers['formula']}. Checked to 10% elsewhere."
    )


def variance_diverges(evidence: Evidence) -> tuple[list[Case], str]:
    cases = []
    for spread in (0.7, 0.5, 0.25):
        problem = shifted(spread)
        variance, index = theory.moments(problem).variance, theory.tail_index(problem)
        numbers: dict[str, float | str] = {"tail index": index, "variance": variance}
        cases.append(Case(f"source spread {spread}", numbers, variance == math.inf))
    moved = theory.moments(shifted(1, 3)).variance
    return cases, (
        "When the source's spread is at most 1/√2 of the target's. Moving the mean alone keeps it "
        f"finite: {moved:.3g} for one term at three spreads' distance."
    )


def weights_exponential(evidence: Evidence) -> tuple[list[Case], str]:
    # With theta = 0 the loss is 1, so a term is a weight.
    problem = Problem.paper(theta=0)
    index, weights = theory.tail_index(problem), theory.sampling_distribution(problem, 1)
    least, above = weights.ppf(0), 1 - weights.cdf(5)
    exponential = math.exp(-(5 - least) / (1 - least))
    numbers: dict[str, float | str] = {"tail index": index, "P(w > 5)": above}
    numbers["P(w > 5) if exponential"] = exponential
    return [Case("the paper's example", numbers, index == math.inf, example=True)], (
        f"Many weights are small and a few large, but the tail has index {index:.3g}, where an "
        f"exponential one has all moments. A weight over 5 has probability {above:.2g}, against "
        f"{exponential:.2g} under the exponential law with the same minimum and mean."
    )


def close_domains_help(evidence: Evidence) -> tuple[list[Case], str]:
    target, cases = theory.moments(Problem.paper(), estimator="target").variance, []
    for spread in (0.85, 0.95, 1.05, 1.1):
        variance = theory.moments(shifted(spread)).variance
        numbers: dict[str, float | str] = {"n × variance": variance, "on the target": target}
        cases.append(Case(f"source spread {spread}", numbers, variance < target))
    return cases, f"The direction of the shift decides, not its size. {where(cases)}"


def variance_damps_skew(evidence: Evidence) -> tuple[list[Case], str]:
    # The paper's own example has no finite skewness to follow, so its neighbours stand in.
    moments = {s: theory.moments(shifted(s)) for s in (0.83, 0.85, 0.9, 1.0, 1.25, 1.5, 2.0)}
    cases = []
    for pair in pairwise(moments):
        start, end = sorted(pair, key=lambda spread: moments[spread].variance)
        numbers: dict[str, float | str] = {
            f"{name} {when}": getattr(moments[spread], name)
            for name in ("variance", "skewness")
            for when, spread in (("before", start), ("after", end))
        }
        falls = abs(moments[end].skewness) < abs(moments[start].skewness)
        cases.append(Case(f"source spread {start:g} to {end:g}", numbers, falls))
    return cases, (
        "The formula says so with the third central moment held fixed, but a shift moves both, and "
        f"a smaller n raises both. As the variance rises with the shift: {where(cases)}"
    )


CLAIMS = [
    Claim("unbiased", "The weighted estimate is unbiased for the target risk.", unbiased),
    Claim(
        "variance-formula",
        "Its variance is the target estimate's, with the squared loss scaled by the weights.",
        variance_formula,
    ),
    Claim(
        "variance-diverges",
        "The variance can diverge when the domains are too far apart.",
        variance_diverges,
    ),
    Claim(
        "skewness-formula",
        "Its skewness is the target estimate's, with the cubed loss scaled by the squared weights.",
        skewness_formula,
    ),
    Claim(
        "weights-exponential",
        "The weights, as in the example, follow an exponential or geometric law.",
        weights_exponential,
    ),
    Claim(
        "close-domains-help",
        "When the domains are close, weighting is more accurate than sampling the target.",
        close_domains_help,
    ),
    Claim("variance-damps-skew", "The skew falls as the variance rises.", variance_damps_skew),
]
