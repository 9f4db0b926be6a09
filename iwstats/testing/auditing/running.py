"""`audit` and `check_law`."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from iwstats import validation
from iwstats._engine.calling import Estimator, EstimatorError, EstimatorFunction
from iwstats.testing.auditing.identity import Identity, identify
from iwstats.testing.auditing.laws import LAWS, Law
from iwstats.testing.auditing.loss_domains import DOMAINS, REAL, LossDomain
from iwstats.testing.auditing.means import Means
from iwstats.testing.auditing.report import Audit
from iwstats.testing.auditing.statistical_laws import is_at_source_risk
from iwstats.testing.auditing.subject import Subject
from iwstats.testing.samples import data_set
from iwstats.testing.settings import Settings
from iwstats.testing.verdict import Outcome, Verdict, blame, showing

# A law that decides the outcome may run this many times as long as one that is only reported.
_PATIENCE = 16


def audit(
    estimator: EstimatorFunction,
    *,
    expect: Iterable[str] = (),
    allow: Iterable[str] = (),
    losses: str | None = None,
    dtype: Any = None,
    n_target: int | None = None,
    false_alarm: float = 1e-6,
    miss: float = 1e-6,
    rng: Any = 0,
    progress: Callable[[int], object] = lambda laws: None,
) -> Audit:
    """Find out whether a weighted estimator is sound, which laws it obeys, and what it is.

    The audit fails if the estimator breaks a required law (`batch`, `order`, `no_shift` or
    `corrects`) or an expected one, or if it raises, changes its input or returns NaN on ordinary
    data. The other laws are only reported: `unbiased`, `consistent`, `scale_free`, `zero_weight`,
    `repetition`, `loss_shift`, `loss_scale` and `in_range`.

    Parameters
    ----------
    estimator
        Any ``f(loss, weights)``, which may have the parameters `axis`, `x`, `y` and `x_target`.
    expect
        Laws that have to hold, beside the required ones.
    allow
        Required laws that the estimator breaks on purpose.
    losses
        The losses to test it on: "real", "non_negative", "moderate" (0 to 15), "unit" (0 to 1) or
        "zero_one". By default, the widest of these that it is meant for, or "real" if `loss_shift`
        is expected.
    dtype
        "float64" or "float32": the arrays to give it, and the precision to hold it to. By default
        it gets float64, and is held to the precision that it shows.
    n_target
        The rows of `x_target` at small n, by default 100. At large n the target sample grows too.
    false_alarm
        The most probability, for the whole audit, that a law which holds is said not to.
    miss
        The most probability that a statistical law holds, although it is off by its tolerance.
    rng
        Whatever ``numpy.random.default_rng`` takes.
    progress
        Called with 1 after each law.

    Examples
    --------
    >>> import numpy as np
    >>> report = audit(np.average)
    >>> report.outcome, report.matches, report.laws["unbiased"].outcome
    ('pass', 'self_normalized', 'fail')
    >>> audit(lambda loss, weights: np.mean(loss * weights.clip(max=100))).description
    'is the plain estimator with weights clipped at 100'
    """
    settings = Settings(locals())
    expected, allowed = _names("expect", expect), _names("allow", allow)
    required = _required(expected, allowed, Estimator(estimator).needs)
    domain = _domain(losses, expected)
    replay = settings.replay(audit, expect=list(expected) or None, allow=list(allowed) or None)
    asked: dict[str, Any] = {
        "replay": replay,
        "required": required,
        "allowed": allowed,
        "false_alarm": settings.false_alarm,
    }
    laws = {}
    try:
        with _started(estimator, settings, domain) as means:
            subject = means.subject
            for name, law in LAWS.items():
                verdict = _test(law, means, _PATIENCE if name in required else 1)
                again = settings.replay(check_law, law=name, losses=subject.domain.name)
                laws[name] = replace(verdict, replay=again)
                progress(1)
            identity = identify(subject, laws["batch"].outcome == "pass")
            description, outside = _describe(identity, laws, means), _outside(subject)
    except EstimatorError as error:
        untested = dict.fromkeys(LAWS, Verdict("inconclusive", "it was not tested"))
        return Audit(**vars(blame(error)) | asked, laws=untested)
    outcome, reason = _outcome({name: laws[name] for name in required})
    return Audit(
        outcome,
        reason if subject.domain == REAL else f"{reason}, on {subject.domain.words}",
        repetitions=sum(verdict.repetitions for verdict in laws.values()),
        matches=identity.name,
        description=description,
        laws=laws,
        dtype=subject.precision.name,
        losses=subject.domain.name,
        outside=outside,
        notes=tuple(subject.notes),
        **asked,
    )


def check_law(
    estimator: EstimatorFunction,
    law: str,
    *,
    losses: str | None = None,
    dtype: Any = None,
    n_target: int | None = None,
    false_alarm: float = 1e-6,
    miss: float = 1e-6,
    rng: Any = 0,
) -> Verdict:
    """Check one law of `audit`, which describes the other parameters.

    The outcome is "undefined" if the law does not apply to an estimator that asks for x.

    Examples
    --------
    >>> from iwstats import estimators
    >>> check_law(estimators.self_normalized, "zero_weight").outcome
    'pass'
    >>> verdict = check_law(estimators.weighted, "zero_weight")
    >>> verdict.outcome, len(verdict.loss)
    ('fail', 1)
    """
    settings = Settings(locals())
    name = validation.choice("law", law, LAWS)
    try:
        with _started(estimator, settings, _domain(losses, [name])) as means:
            verdict = _test(LAWS[name], means, _PATIENCE)
        if (domain := means.subject.domain) != REAL:
            verdict = replace(verdict, reason=f"{verdict.reason} (tested on {domain.words})")
    except EstimatorError as error:
        verdict = blame(error)
    return replace(verdict, replay=settings.replay(check_law))


@contextmanager
def _started(
    estimator: EstimatorFunction, settings: Settings, domain: LossDomain | None
) -> Iterator[Means]:
    # Awkward data sets draw warnings, which the caller's filters could turn into exceptions.
    with warnings.catch_warnings(action="ignore"):
        subject = Subject(estimator, settings.seed, settings.precision, settings.n_target, domain)
        try:
            yield Means(subject, settings)
        except EstimatorError as error:
            raise subject.simplest(error) from error


def _domain(losses: str | None, laws: Iterable[str]) -> LossDomain | None:
    """None leaves it to be inferred. A shift can take a loss anywhere on the line."""
    if losses is None:
        return REAL if "loss_shift" in laws else None
    return DOMAINS[validation.choice("losses", losses, DOMAINS)]


def _outside(subject: Subject) -> Verdict | None:
    """The counterexample that made the audit narrow the domain."""
    if subject.outside is None:
        return None
    data = data_set([subject.outside] * subject.least_n, [1.0] * subject.least_n)
    observed = None
    try:
        observed = subject.estimate(data)
        reason = f"it gives {observed:.6g} instead of the mean loss, {subject.outside:g}"
    except EstimatorError as error:
        reason = f"it {error.reason}"
    return showing(data, Verdict("fail", reason, subject.outside, observed))


def _names(argument: str, laws: Iterable[str]) -> tuple[str, ...]:
    names = [laws] if isinstance(laws, str) or not isinstance(laws, Iterable) else laws
    return tuple(dict.fromkeys(validation.choice(f"a law to {argument}", n, LAWS) for n in names))


def _required(
    expected: tuple[str, ...], allowed: tuple[str, ...], needs: frozenset[str]
) -> tuple[str, ...]:
    for name in expected:
        if name in allowed:
            raise ValueError(f"the law {name} is both expected and allowed: choose one")
        if not _applies(LAWS[name], needs):
            raise ValueError(f"cannot expect {name}: {_not_applicable(needs)}")
    return tuple(
        name
        for name, law in LAWS.items()
        if (law.is_required or name in expected) and name not in allowed and _applies(law, needs)
    )


def _applies(law: Law, needs: frozenset[str]) -> bool:
    return law.with_inputs or not needs


def _not_applicable(needs: frozenset[str]) -> str:
    return f"the law does not apply to an estimator that asks for {' and '.join(sorted(needs))}"


def _test(law: Law, means: Means, patience: float) -> Verdict:
    if not _applies(law, means.subject.needs):
        return Verdict("undefined", _not_applicable(means.subject.needs))
    return law.test(means, patience)


def _outcome(required: dict[str, Verdict]) -> tuple[Outcome, str]:
    if broken := [name for name, verdict in required.items() if verdict.outcome == "fail"]:
        return "fail", f"it breaks {', '.join(broken)}"
    if unsettled := [name for name, verdict in required.items() if verdict.outcome != "pass"]:
        return "inconclusive", f"the audit could not settle {', '.join(unsettled)}"
    return "pass", f"it obeys {', '.join(required)}" if required else "no law was required"


def _describe(identity: Identity, laws: dict[str, Verdict], means: Means) -> str:
    if is_at_source_risk(means):
        return f"{identity.description}, and tends to the source risk: the weights have no effect"
    if identity.formula is None and laws["consistent"].outcome == "pass":
        return f"{identity.description}, and tends to the target risk"
    return identity.description
