"""The paper's claims about how the shift shapes the weights and the estimate's moments."""

import math
from itertools import groupby, pairwise

import numpy as np
from scipy import stats

from iwstats import theory
from iwstats.experiments import prose
from iwstats.experiments.claims.claim import Case, Claim, Evidence, Examination, outcomes
from iwstats.experiments.measures import shifted
from iwstats.experiments.study import PAPER
from iwstats.problems.linear import Problem

_FAR_MEAN = 3  # in spreads of the target
_SAME_LAW = 0.01  # the largest gap between two CDFs that are taken to agree
_LAWS = {
    "the paper's example": PAPER,
    "Gaussian domains with different means": shifted(1, mean=1),
    "Laplace domains": Problem(stats.laplace(0, 0.75), stats.laplace()),
    "a gamma target over an exponential source": Problem(stats.expon(), stats.gamma(2)),
}


def weights_exponential(evidence: Evidence) -> Examination:
    laws, shapes = [], []
    for name, problem in _LAWS.items():
        # With theta = 0 the loss is 1, so the estimate from one point is its weight.
        weights = problem.replace(theta=0)
        law = theory.sampling_distribution(weights, 1)
        gap = _gap_from_exponential(law)
        small = law.cdf(1)
        numbers = {
            "share under the mean": small,
            "tail index": theory.tail_index(weights),
            "gap from an exponential CDF": gap,
        }
        example = problem is PAPER
        shapes.append(Case(name, {"reading": "loose", **numbers}, small > 0.5, example))
        laws.append(Case(name, {"reading": "strict", **numbers}, gap < _SAME_LAW, example))

    in_example = laws[0].numbers
    index = in_example["tail index"]
    tail = f"a power tail of index {index:.3g}" if math.isfinite(index) else "no power tail"
    mostly_small = prose.portion(sum(outcomes(shapes).values()), len(shapes))
    sentences = [
        f"Most weights are under their mean for {mostly_small} shifts that were tried.",
        prose.where(
            outcomes(laws),
            so="Their law is exponential",
            not_so="Their law is not exponential",
            place="for {}",
        ),
        f"In the example they have {tail}.",
    ]
    return Examination("setting", shapes + laws, sentences)


def _gap_from_exponential(law: theory.SamplingDistribution) -> float:
    """The largest gap from the CDF of the exponential law with the same minimum and mean, 1."""
    least = law.ppf(0)
    levels = np.linspace(0.01, 0.99, 99)
    quantiles = stats.expon.ppf(levels, loc=least, scale=1 - least)
    return float(np.abs(law.cdf(quantiles) - levels).max())


def variance_diverges(evidence: Evidence) -> Examination:
    cases = []
    for spread in (0.25, 0.5, 0.7, 0.75):
        problem = shifted(spread)
        variance = theory.moments(problem).variance
        numbers = {"tail index": theory.tail_index(problem), "variance": variance}
        cases.append(Case(f"{spread}", numbers, variance == math.inf))
    moved = theory.moments(shifted(1, mean=_FAR_MEAN)).variance
    sentences = [
        prose.where(
            outcomes(cases),
            so="The variance is infinite",
            not_so="The variance is not infinite",
            place="at a source spread of {}",
        ),
        f"If instead the source's mean is moved by {_FAR_MEAN}, the variance from one point is "
        f"{prose.moment(moved)}.",
    ]
    return Examination("source spread", cases, sentences)


def close_domains_help(evidence: Evidence) -> Examination:
    on_target = theory.moments(PAPER, estimator="target").variance
    cases = []
    for spread in (0.85, 0.95, 1.05, 1.15):
        variance = theory.moments(shifted(spread)).variance
        numbers = {"n × variance": variance, "on the target": on_target}
        cases.append(Case(f"{spread}", numbers, variance < on_target))
    sentence = prose.where(
        outcomes(cases),
        so="Weighting has a lower variance than sampling the target",
        not_so="Weighting does not have a lower variance than sampling the target",
        place="at a source spread of {}",
    )
    return Examination("source spread", cases, [sentence])


def variance_damps_skew(evidence: Evidence) -> Examination:
    # The example's own skewness is not finite, so the range starts just past where it becomes so.
    spreads = (0.83, 0.85, 0.9, 1.0, 1.25, 1.5, 2.0)
    moments = {spread: theory.moments(shifted(spread)) for spread in spreads}
    cases, opposed = [], {}
    for start, end in pairwise(spreads):
        variance_change = moments[end].variance - moments[start].variance
        skew_change = abs(moments[end].skewness) - abs(moments[start].skewness)
        opposed[start, end] = variance_change * skew_change < 0
        numbers = {"change in variance": variance_change, "change in |skewness|": skew_change}
        cases.append(Case(f"{start:g} to {end:g}", numbers, opposed[start, end]))

    # Neighbouring steps with the same outcome are told as one range.
    ranges = {}
    for outcome, group in groupby(opposed, key=opposed.__getitem__):
        steps = list(group)
        ranges[f"from {steps[0][0]:g} to {steps[-1][1]:g}"] = outcome
    sentence = prose.where(
        ranges,
        so="A larger variance comes with a smaller skew",
        not_so="A larger variance does not come with a smaller skew",
        place="for source spreads {}",
    )
    return Examination("source spread", cases, [sentence])


CLAIMS = [
    Claim(
        "weights-exponential",
        section="II-D",
        text="The weights often follow an exponential or geometric law: many are small and a few "
        "are large.",
        method="Each shift is tried under two readings. The loose one needs most weights to be "
        f"under their mean. The strict one needs their exact CDF to be within {_SAME_LAW} of that "
        "of the exponential law with the same minimum and mean.",
        examine=weights_exponential,
    ),
    Claim(
        "variance-diverges",
        section="III-A",
        text="The variance can diverge when the domains are too far apart.",
        method="The exact variance must be infinite for some source. The target's spread is 1.",
        examine=variance_diverges,
        somewhere=True,
    ),
    Claim(
        "close-domains-help",
        section="III-A",
        text="When the domains are close, the weighted estimate is more accurate than one from "
        "target points.",
        method="The exact variances are compared, for sources a little narrower and a little "
        "wider than the target, whose spread is 1.",
        examine=close_domains_help,
    ),
    Claim(
        "variance-damps-skew",
        section="III-B",
        text="The skew falls as the variance rises.",
        method="The formula says so if the third central moment is held fixed. A shift moves "
        "both, so the exact moments are followed as the source widens step by step.",
        examine=variance_damps_skew,
    ),
]
