"""A statement of the paper, the evidence on it, and the rule that turns evidence into a status."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from iwstats.experiments import prose
from iwstats.experiments.study import Findings, Row, Settings, Study

Kind = Literal["claim", "open question"]
Status = Literal["holds", "conditional", "refuted", "undecided"]

RATE = 1e-9  # of a wrong answer, for each case that rests on Monte Carlo

# An open question cannot hold or be refuted, since the paper asserts nothing.
_ANSWERS: dict[Status, str] = {
    "holds": "yes",
    "conditional": "in part",
    "refuted": "no",
    "undecided": "undecided",
}


class Case(NamedTuple):
    """One test of a claim.

    Attributes
    ----------
    setting
        Where it was made, worded to fit into a sentence.
    numbers
        What was found there.
    true
        Whether the claim is true there, or None if the case cannot count either way.
    example
        Whether the paper itself makes the claim in this setting.
    """

    setting: str
    numbers: Row
    true: bool | None
    example: bool = False


class Examination(NamedTuple):
    """A claim's cases, what their settings vary, and what they show in words."""

    varied: str
    cases: list[Case]
    sentences: list[str]


def outcomes(cases: Sequence[Case]) -> dict[str, bool]:
    """Whether the claim is true, for the setting of each case that counts."""
    return {case.setting: case.true for case in cases if case.true is not None}


@dataclass
class Evidence:
    """The findings of the studies, each computed once."""

    settings: Settings
    _found: dict[str, Findings] = field(default_factory=dict)

    def of(self, study: Study) -> Findings:
        if study.name not in self._found:
            self._found[study.name] = study.compute(self.settings)
        return self._found[study.name]


@dataclass(frozen=True)
class Ruling:
    """A claim with its status. `condition` says what was found, and `evidence` has the cases."""

    id: str
    kind: Kind
    status: Status
    section: str
    claim: str
    method: str
    condition: str
    evidence: list[Row]

    @property
    def verdict(self) -> str:
        """The status of a claim, or the answer to an open question."""
        return self.status if self.kind == "claim" else _ANSWERS[self.status]


@dataclass(frozen=True)
class Claim:
    """Something that the paper says, and how to test it.

    Attributes
    ----------
    section, text
        Where the paper says it, and what it says, in our words and with its own hedges.
    method
        How it is tested. This is fixed text, so it must not tell the result.
    examine
        Makes the cases, and the sentences that tell the result.
    kind
        An open question is one on which the paper only guesses, or says nothing.
    somewhere
        Whether the paper says only that it happens in some setting, without naming it.
    """

    id: str
    section: str
    text: str
    method: str
    examine: Callable[[Evidence], Examination]
    kind: Kind = "claim"
    somewhere: bool = False

    def rule(self, evidence: Evidence) -> Ruling:
        found = self.examine(evidence)
        rows = [
            {found.varied: case.setting, **case.numbers, "true": case.true} for case in found.cases
        ]
        return Ruling(
            id=self.id,
            kind=self.kind,
            status=status(found.cases, somewhere=self.somewhere),
            section=self.section,
            claim=self.text,
            method=self.method,
            condition=" ".join(found.sentences),
            evidence=rows,
        )


def status(cases: Sequence[Case], *, somewhere: bool = False) -> Status:
    """The one rule by which every claim is judged."""
    counted = [case for case in cases if case.true is not None]
    if not counted:
        return "undecided"
    enough = any if somewhere else all
    if enough(case.true for case in counted):
        return "holds"
    examples = [case for case in counted if case.example] or counted
    return "conditional" if any(case.true for case in examples) else "refuted"


def summary(rulings: Sequence[Ruling]) -> dict[str, Any]:
    """The rulings, and how many of each kind have each status."""
    counts = {
        f"{kind}s": Counter(ruling.status for ruling in rulings if ruling.kind == kind)
        for kind in ("claim", "open question")
    }
    return {"counts": counts, "claims": rulings}


def tally(rulings: Sequence[Ruling]) -> str:
    """The counts in words."""
    claims, questions = summary(rulings)["counts"].values()
    statuses = [_have(claims[name], name) for name in _ANSWERS if claims[name]]
    answers = [
        f"“{answer}” for {questions[name]}" for name, answer in _ANSWERS.items() if questions[name]
    ]
    unrefuted = "" if claims["refuted"] else " None is refuted."
    return (
        f"Of the paper's {claims.total()} claims, {prose.listed(statuses)}.{unrefuted} "
        f"Of its {questions.total()} open questions, the answer is {prose.listed(answers)}."
    )


def _have(count: int, name: Status) -> str:
    """That so many claims have this status."""
    if name == "holds":
        return "1 holds" if count == 1 else f"{count} hold"
    return f"1 is {name}" if count == 1 else f"{count} are {name}"
