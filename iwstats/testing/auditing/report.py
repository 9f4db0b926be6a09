"""The result of an audit, and its text."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field

from iwstats.testing.auditing.laws import LAWS
from iwstats.testing.auditing.loss_domains import DOMAINS
from iwstats.testing.verdict import Verdict, input_of
from iwstats.text_tables import table

_WIDTH, _INDENT = 100, "    "
_ANSWERS = {"pass": "yes", "fail": "no", "inconclusive": "unknown", "undefined": "not applicable"}


@dataclass(frozen=True, repr=False)
class Audit(Verdict):
    """The verdict of `audit`: "pass" if the estimator obeys every law that is asked of it.

    Attributes
    ----------
    matches
        The name of the one of our estimators that it equals, or None.
    description
        What the estimator is, as far as the audit can tell.
    laws
        The verdict on each law, by name. It is "undefined" where the law does not apply.
    required, allowed
        The laws that had to hold, and those that were waived.
    false_alarm
        The most probability that any law which the estimator obeys is said not to hold.
    dtype
        The precision that it was held to.
    losses
        The domain of losses that the laws were tested on, such as "real" or "non_negative".
    outside
        If the audit narrowed that domain, a counterexample from outside it.
    notes
        What was left out, and why.
    """

    matches: str | None = None
    description: str = ""
    laws: Mapping[str, Verdict] = field(default_factory=dict)
    required: tuple[str, ...] = ()
    allowed: tuple[str, ...] = ()
    false_alarm: float = 0.0
    dtype: str | None = None
    losses: str = "real"
    outside: Verdict | None = None
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        if not self.description:
            return super().__repr__()  # it misbehaved, so no law was tested
        rows = [(name, self._answer(name), self._role(name), LAWS[name].says) for name in self.laws]
        rate = f"A law that holds is said not to with probability at most {self.false_alarm:g}."
        # What decides the outcome comes last, next to the outcome.
        names = sorted(self.laws, key=self._unmet().__contains__)
        replay = [] if self.outcome == "pass" else [f"Replay: {self.replay}"]
        parts = [
            self._heading(),
            table([("law", "holds", "", "what it says"), *rows]),
            "\n".join(filter(None, map(self._finding, names))),
            "\n".join([*map(_paragraph, [*self.notes, rate]), *replay]),
            "\n".join([f"{self.outcome}: {self.reason}", *self._advice()]),
        ]
        return "\n\n".join(parts)

    def _heading(self) -> str:
        if self.losses == "real":
            return _paragraph(f"The estimator {self.description}.")
        lines = [
            _paragraph(f"On {DOMAINS[self.losses].words}, the estimator {self.description}."),
            "Every law was tested on such losses ONLY. To demand all, use --losses real.",
        ]
        if self.outside is not None:
            lines.append(_with_input(f"Outside them {self.outside.reason}.", self.outside))
        return "\n".join(lines)

    def _role(self, name: str) -> str:
        return "required" if name in self.required else "allowed" if name in self.allowed else ""

    def _answer(self, name: str) -> str:
        answer = _ANSWERS[self.laws[name].outcome]
        return answer.upper() if name in self._unmet() else answer

    def _unmet(self) -> list[str]:
        return [name for name in self.required if self.laws[name].outcome != "pass"]

    def _finding(self, name: str) -> str:
        """Why a law does not hold. `corrects` is a matter of degree, so it always has a figure."""
        verdict = self.laws[name]
        if verdict.outcome == "undefined" or (verdict.outcome == "pass" and name != "corrects"):
            return ""
        return _with_input(f"{name}: {verdict.reason}.", verdict)

    def _advice(self) -> list[str]:
        waivable = [name for name in self._unmet() if LAWS[name].is_required]
        if not waivable:
            return []
        broken = [name for name in waivable if self.laws[name].outcome == "fail"]
        designs = [f"Designs that break {name}: {LAWS[name].designs}." for name in broken]
        flags = " ".join(f"--allow {name}" for name in waivable)
        accept = f"If this is by design, accept it with {flags} (in Python, allow={waivable})."
        return [*map(_paragraph, designs), accept]


def _with_input(finding: str, verdict: Verdict) -> str:
    return f"{_paragraph(finding, _INDENT)}\n{_INDENT}{input_of(verdict)}".rstrip()


def _paragraph(text: str, indent: str = "") -> str:
    return textwrap.fill(text, _WIDTH, subsequent_indent=indent, break_on_hyphens=False)
