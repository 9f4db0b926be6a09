"""A claim of the paper, the evidence on it, and the rule that turns evidence into a status."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal, NamedTuple

from iwstats.experiments.study import Findings, Settings, Study

Status = Literal["holds", "conditional", "refuted"]

RATE = 1e-9  # of a wrong answer, for each case that rests on Monte Carlo


class Case(NamedTuple):
    """One test of a claim. `example` marks the setting in which the paper itself makes it."""

    setting: str
    numbers: dict[str, float | str]
    true: bool
    example: bool = False


@dataclass
class Evidence:
    """The studies' findings in the paper's setting, each computed once."""

    settings: Settings
    _found: dict[str, Findings] = field(default_factory=dict)

    def of(self, study: Study) -> Findings:
        if study.name not in self._found:
            self._found[study.name] = study.compute(self.settings)
        return self._found[study.name]


@dataclass(frozen=True)
class Ruling:
    id: str
    status: Status
    claim: str
    condition: str
    evidence: list[dict[str, object]]


@dataclass(frozen=True)
class Claim:
    """`examine` gives the cases, and a sentence on where the claim is true."""

    id: str
    text: str
    examine: Callable[[Evidence], tuple[list[Case], str]]

    def rule(self, evidence: Evidence) -> Ruling:
        cases, condition = self.examine(evidence)
        rows: list[dict[str, object]] = [
            {"setting": case.setting, **case.numbers, "true": bool(case.true)} for case in cases
        ]
        return Ruling(self.id, status(cases), self.text, condition, rows)


def status(cases: list[Case]) -> Status:
    if all(case.true for case in cases):
        return "holds"
    examples = [case for case in cases if case.example] or cases
    return "conditional" if any(case.true for case in examples) else "refuted"


def where(cases: list[Case]) -> str:
    """The settings in which the cases are true, and those in which they are false."""
    names = [case.setting.split() for case in cases]
    columns = takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False))
    shared = [words[0] for words in columns]
    rests = [" ".join(name[len(shared) :]) for name in names]
    parts = [
        " ".join([word, *shared, "; ".join(settings)]) + "."
        for word, value in (("True for", True), ("False for", False))
        if (settings := [r for r, case in zip(rests, cases, strict=True) if case.true == value])
    ]
    return " ".join(parts)
