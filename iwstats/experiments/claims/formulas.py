"""The paper's three formulas: the mean, variance and skewness of the weighted estimate.

All three are tested on the same problems and by the same rule.
"""

from collections.abc import Callable
from dataclasses import dataclass

from iwstats import estimators, testing
from iwstats.experiments import prose
from iwstats.experiments.claims.claim import RATE, Case, Claim, Evidence, Examination, outcomes
from iwstats.experiments.measures import shifted
from iwstats.experiments.study import PAPER
from iwstats.problems.linear import Problem

N = 2  # the smallest size at which a formula's dependence on n shows
PROBLEMS = {
    "the paper's example": PAPER,
    "a much narrower source": shifted(0.6),
    "a slightly narrower source": shifted(0.9),
    "a wider source with another mean": shifted(1.2, mean=0.5),
}
# Any other outcome of a check says nothing for or against the formula.
_TRUTH = {"pass": True, "fail": False}


@dataclass(frozen=True)
class Formula:
    """A moment, the check of it, and that check's relative tolerance."""

    moment: str
    check: Callable[..., testing.Verdict]
    rtol: float

    @property
    def method(self) -> str:
        return (
            f"The formula must match tail-boosted Monte Carlo to {100 * self.rtol:g}% at n = {N}. "
            f"A setting in which the {self.moment} is not finite counts neither for nor against it."
        )

    def examine(self, evidence: Evidence) -> Examination:
        cases = [self._case(name, problem, evidence) for name, problem in PROBLEMS.items()]
        sentences = []
        if counted := outcomes(cases):
            so, not_so = "The formula matches simulation", "The formula does not match simulation"
            sentences.append(prose.where(counted, so=so, not_so=not_so, place="for {}"))
        if missing := _settings(cases, "undefined"):
            sentences.append(f"There is no finite {self.moment} to compare for {missing}.")
        if unsettled := _settings(cases, "inconclusive"):
            sentences.append(f"Simulation could not decide for {unsettled}.")
        return Examination("setting", cases, sentences)

    def _case(self, name: str, problem: Problem, evidence: Evidence) -> Case:
        verdict = self.check(
            estimators.weighted,
            problem,
            N,
            rtol=self.rtol,
            false_alarm=RATE,
            miss=RATE,
            **evidence.settings.run(self.moment, name),
        )
        numbers = {
            "source": f"N({problem.source.mean():g}, {problem.source.std():g}²)",
            "formula": verdict.expected,
            "simulated": verdict.observed,
            "outcome": verdict.outcome,
        }
        return Case(name, numbers, _TRUTH.get(verdict.outcome), example=problem is PAPER)


def _settings(cases: list[Case], outcome: str) -> str:
    return prose.listed((c.setting for c in cases if c.numbers["outcome"] == outcome), "or")


# A higher moment takes more data sets to measure, so it gets a wider tolerance.
_MEAN = Formula("mean", testing.check_unbiased, rtol=0.005)
_VARIANCE = Formula("variance", testing.check_variance, rtol=0.03)
_SKEWNESS = Formula("skewness", testing.check_skewness, rtol=0.1)

CLAIMS = [
    Claim(
        "unbiased",
        section="III",
        text="The weighted estimate is unbiased for the target risk.",
        method=_MEAN.method,
        examine=_MEAN.examine,
    ),
    Claim(
        "variance-formula",
        section="III-A",
        text="The variance of the weighted estimate is that of the target estimate, with the "
        "square of the loss scaled by the weights.",
        method=_VARIANCE.method,
        examine=_VARIANCE.examine,
    ),
    Claim(
        "skewness-formula",
        section="III-B",
        text="The skewness of the weighted estimate is that of the target estimate, with the "
        "cube of the loss scaled by the squared weights.",
        method=_SKEWNESS.method,
        examine=_SKEWNESS.examine,
    ),
]
