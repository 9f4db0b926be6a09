"""`audit` and `check_law`."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from iwstats import validation
from iwstats._engine.calling import Estimator, EstimatorError, EstimatorFunction
from iwstats._engine.sampler import N_TARGET
from iwstats._engine.streams import as_generator
from iwstats.testing.auditing.identity import Identity, identify
from iwstats.testing.auditing.laws import LAWS, Law
from iwstats.testing.auditing.report import Audit
from iwstats.testing.auditing.statistical_laws import Means
from iwstats.testing.auditing.subject import Subject
from iwstats.testing.precision import FLOAT32, as_precision
from iwstats.testing.spelling import call
from iwstats.testing.trial import MAX_N
from iwstats.testing.verdict import Outcome, Verdict

AnyVerdict = TypeVar("AnyVerdict", bound=Verdict)

# A law that decides the outcome may run this many times as long as one that is only reported.
_PATIENCE = 16


def audit(
    estimator: EstimatorFunction,
    *,
    expect: Iterable[str] = (),
    allow: Iterable[str] = (),
    dtype: Any = None,
    n_target: int = N_TARGET,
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
    dtype
        "float64" or "float32": the precision to hold it to. By default, the one that it shows.
    n_target
        The rows of `x_target` at small n. At large n the target sample grows too.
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
    >>> report = audit(lambda loss, weights: np.average(loss, weights=weights))
    >>> report.outcome, report.matches, report.laws["unbiased"].outcome
    ('pass', 'self_normalized', 'fail')
    >>> audit(lambda loss, weights: np.mean(loss * weights.clip(max=100))).description
    'is the plain estimator with weights clipped at 100'
    """
    expected, allowed = _names("expect", expect), _names("allow", allow)
    run = _Run.of(estimator, dtype, n_target, false_alarm, miss, rng)
    required = _required(expected, allowed, Estimator(estimator).needs)
    replay = run.replay("audit", expect=list(expected), allow=list(allowed))
    base = Audit(
        "fail", "", replay=replay, required=required, allowed=allowed, false_alarm=run.false_alarm
    )
    laws = {}
    try:
        with run.started() as means:
            for name, law in LAWS.items():
                verdict = _test(law, means, _PATIENCE if name in required else 1)
                laws[name] = replace(verdict, replay=run.replay("check_law", name))
                progress(1)
            identity = identify(means.subject, bool(laws["batch"]))
    except EstimatorError as error:
        untested = dict.fromkeys(LAWS, Verdict("inconclusive", "it was not tested"))
        return _misbehaved(replace(base, laws=untested), error)
    outcome, reason = _outcome({name: laws[name] for name in required})
    subject = means.subject
    precision = ["It was held to the precision of float32."] * (subject.precision == FLOAT32)
    return replace(
        base,
        outcome=outcome,
        reason=reason,
        repetitions=sum(verdict.repetitions for verdict in laws.values()),
        matches=identity.name,
        description=_describe(identity, laws, means),
        laws=laws,
        dtype=subject.precision.name,
        notes=(*subject.notes, *precision),
    )


def check_law(
    estimator: EstimatorFunction,
    law: str,
    *,
    dtype: Any = None,
    n_target: int = N_TARGET,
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
    name = validation.choice("law", law, LAWS)
    run = _Run.of(estimator, dtype, n_target, false_alarm, miss, rng)
    try:
        with run.started() as means:
            verdict = _test(LAWS[name], means, _PATIENCE)
    except EstimatorError as error:
        verdict = _misbehaved(Verdict("fail", ""), error)
    return replace(verdict, replay=run.replay("check_law", name))


@dataclass(frozen=True)
class Recognition:
    """The fields of an `Audit` that say what an estimator is."""

    description: str
    matches: str | None = None
    dtype: str | None = None


def recognise(estimator: EstimatorFunction, dtype: Any = None) -> Recognition:
    """What an estimator is, without the time that the laws take."""
    try:
        with _Run.of(estimator, dtype).started() as means:
            identity = identify(means.subject, bool(_test(LAWS["batch"], means, 1)))
    except EstimatorError as error:
        return Recognition(error.reason)
    return Recognition(identity.description, identity.name, means.subject.precision.name)


@dataclass(frozen=True)
class _Run:
    """The arguments that both functions take, validated."""

    estimator: EstimatorFunction
    dtype: str | None
    n_target: int
    false_alarm: float
    miss: float
    seed: int

    @classmethod
    def of(
        cls,
        estimator: EstimatorFunction,
        dtype: Any,
        n_target: int = N_TARGET,
        false_alarm: float = 1e-6,
        miss: float = 1e-6,
        rng: Any = 0,
    ) -> "_Run":
        # The replay line needs a seed that can be typed.
        seed = rng if isinstance(rng, int) and rng >= 0 else as_generator(rng).integers(2**63)
        return cls(
            estimator,
            dtype=None if dtype is None else as_precision(dtype).name,
            n_target=validation.count("n_target", n_target, most=MAX_N),
            false_alarm=validation.number("false_alarm", false_alarm, above=0, below=1),
            miss=validation.number("miss", miss, above=0, below=1),
            seed=int(seed),
        )

    @contextmanager
    def started(self) -> Iterator[Means]:
        precision = as_precision(self.dtype) if self.dtype else None
        # Awkward data sets draw warnings, which the caller's filters could turn into exceptions.
        with warnings.catch_warnings(action="ignore"):
            subject = Subject(self.estimator, self.seed, precision, self.n_target)
            yield Means(subject, self.false_alarm, self.miss)

    def replay(self, function: str, *arguments: str, **options: list[str]) -> str:
        n_target = self.n_target != N_TARGET and self.n_target
        optional = {**options, "dtype": self.dtype, "n_target": n_target}
        given = {name: value for name, value in optional.items() if value}
        rates = {"false_alarm": self.false_alarm, "miss": self.miss, "rng": self.seed}
        return call(f"testing.{function}", self.estimator, *arguments, **given, **rates)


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


def _misbehaved(verdict: AnyVerdict, error: EstimatorError) -> AnyVerdict:
    reason = f"the estimator {error.reason}"
    return replace(verdict, reason=reason, loss=error.loss, weights=error.weights)


def _outcome(required: dict[str, Verdict]) -> tuple[Outcome, str]:
    if broken := [name for name, verdict in required.items() if verdict.outcome == "fail"]:
        return "fail", f"it breaks {', '.join(broken)}"
    if unsettled := [name for name, verdict in required.items() if not verdict]:
        return "inconclusive", f"the audit could not settle {', '.join(unsettled)}"
    return "pass", f"it obeys {', '.join(required)}" if required else "no law was required"


def _describe(identity: Identity, laws: dict[str, Verdict], means: Means) -> str:
    if means.is_at_source_risk():
        return f"{identity.description}, and tends to the source risk: the weights have no effect"
    if identity.formula is None and laws["consistent"]:
        return f"{identity.description}, and tends to the target risk"
    return identity.description
