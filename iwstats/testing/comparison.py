"""Whether an estimator's behaviour has changed, on which inputs and by how much."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from iwstats import validation
from iwstats._engine.calling import Estimator, EstimatorError, EstimatorFunction
from iwstats._engine.proposal import OutOfReach
from iwstats._engine.streams import as_generator
from iwstats.definitions.problem import ShiftProblem, as_problem
from iwstats.problems.linear import Problem
from iwstats.testing.baseline import Baseline, is_within, refuse_needs
from iwstats.testing.behaviour import DIGITS, Behaviour, Judge, ignoring_warnings, observe
from iwstats.testing.changes import Change, listing, summary
from iwstats.testing.effect import Effect, measure_effect
from iwstats.testing.equivalence import check_equivalent
from iwstats.testing.float32 import FLOAT32_ADVICE, working_precision
from iwstats.testing.precision import FLOAT32, FLOAT64, as_precision
from iwstats.testing.probes import Probe, standard_probes
from iwstats.testing.rounding import Rounding
from iwstats.testing.settings import MAX_N, as_n_target
from iwstats.testing.verdict import Verdict

Version = EstimatorFunction | Baseline | str | os.PathLike[str]
Side = Estimator | Baseline

STEPS = 3  # the probes, the search and the effect
# A change that touches this share of the searched data sets escapes with probability 1e-6.
_SEARCHES: Sequence[dict[str, Any]] = ({"share": 1e-3},)
# Estimators that see the data may fit a model to each data set, so they get fewer. No probe can
# serve them, so they are also searched past the usual minibatches.
_SEARCHES_WITH_NEEDS: Sequence[dict[str, Any]] = ({"share": 1e-2}, {"share": 0.5, "n": 1031})


@dataclass(frozen=True, repr=False)
class Comparison(Verdict):
    """The verdict of `compare`: "pass" if nothing changed.

    Attributes
    ----------
    probes
        The number of data sets that were compared one by one.
    changes
        For each of those that changed, the `probe`, the `old` and `new` behaviour and the
        `relative` difference.
    effect
        For two estimators that differ, the `shifts` in mean, variance and underestimation rate.
    notes
        What could not be done, and what may help.
    """

    probes: int = 0
    changes: tuple[Change, ...] = ()
    effect: Effect | None = None
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        parts = [f"{self.outcome}: {self.reason}"]
        if self.changes:
            parts.append(listing(self.changes))
        if self.effect and self.effect.shifts:
            parts.append(repr(self.effect))
        return "\n\n".join([*parts, *self.notes])


def compare(
    old: Version,
    new: Version,
    *,
    problem: ShiftProblem | None = None,
    n: int = 8,
    n_target: int | None = None,
    rtol: float | None = None,
    dtype: Any = None,
    rng: Any = 0,
    progress: Callable[[int], object] = lambda steps: None,
) -> Comparison:
    """Check that two versions of an estimator differ by no more than rounding.

    Versions that agree never fail, so there is no false-alarm rate.

    Parameters
    ----------
    old, new
        Each an estimator, a `Baseline` or the path of one. An estimator that asks for x, y or
        x_target can be compared only with another estimator.
    problem, n, n_target, rng
        Two estimators are also run on tail-boosted data sets of this problem (by default the
        paper's), to search for a change and to measure its effect. A change that touches a
        thousandth of those data sets escapes with probability 1e-6. For estimators that ask for
        x, y or x_target, the share is a hundredth.
    rtol
        The relative difference that counts as a change: by default 1e-9, or 1e-4 for float32. It
        must be at least 1e-11.
    dtype
        "float64" or "float32": the range and the rounding to hold the versions to. The default is
        "float32" if a baseline was recorded so, and else "float64".
    progress
        Called with 1 after each of up to three steps.

    Examples
    --------
    >>> from iwstats import estimators
    >>> def clipped(loss, weights, axis=-1):
    ...     return (loss * weights.clip(max=1e5)).mean(axis)
    >>> comparison = compare(estimators.weighted, clipped)
    >>> comparison.outcome, min(max(c.probe.weights) for c in comparison.changes) > 1e5
    ('fail', True)
    """
    sides = _resolve("old", old), _resolve("new", new)
    sampling = {
        "problem": Problem.paper() if problem is None else as_problem(problem),
        "n": validation.count("n", n, most=MAX_N),
        "n_target": as_n_target(n_target),
        "rng": int(as_generator(rng).integers(2**63)),
    }
    versions = _Versions(*sides, _rounding(sides, rtol, dtype))
    with ignoring_warnings():
        found = versions.on_probes()
        progress(1)
        if len(versions.live) < 2:
            return found
        if not found.changes:
            found = _searched(found, versions, sampling)
        progress(1)
        return _with_effect(found, versions, sampling) if found.changes else found


def _resolve(name: str, version: Version) -> Side:
    if isinstance(version, Baseline):
        return version
    if isinstance(version, str | os.PathLike):
        return Baseline.load(version)
    if not callable(version):
        raise ValueError(f"{name} must be an estimator, a Baseline or a path, not {version!r}")
    return Estimator(version)


def _rounding(sides: Sequence[Side], rtol: float | None, dtype: Any) -> Rounding:
    stored = {side.dtype for side in sides if isinstance(side, Baseline)}
    precision = FLOAT32 if dtype is None and FLOAT32.name in stored else as_precision(dtype)
    if rtol is None:
        return Rounding(precision, precision.rtol)
    return Rounding(precision, validation.number("rtol", rtol, least=10.0 ** (1 - DIGITS), below=1))


class _Versions:
    """The old and the new version, each of them `live` or `stored`."""

    def __init__(self, old: Side, new: Side, rounding: Rounding) -> None:
        self.sides, self.rounding = (old, new), rounding
        self.live = [side for side in self.sides if isinstance(side, Estimator)]
        self.stored = [side for side in self.sides if isinstance(side, Baseline)]
        self.have_needs = any(estimator.needs for estimator in self.live)
        for estimator in self.live if self.stored else ():
            refuse_needs(estimator)

    def on_probes(self) -> Comparison:
        if self.have_needs:
            return Comparison("inconclusive", "no probe can supply x, y or x_target")
        probes = self._probes()
        changes = self.changes(probes)
        return Comparison(
            "fail" if changes else "pass",
            summary(changes, len(probes)),
            probes=len(probes),
            changes=changes,
            notes=self._notes(changes),
        )

    def changes(self, probes: Sequence[Probe]) -> tuple[Change, ...]:
        before, after = (self._behaviours(side, probes) for side in self.sides)
        if len(probes) > 1 and all(behaviour.estimate is None for behaviour in before + after):
            raise ValueError(
                f"neither old nor new gives an estimate on any data set: new {after[0]}"
            )
        noise = Counter[Probe]()
        for baseline in self.stored:
            noise.update(dict(zip(baseline.probes, baseline.noise, strict=True)))
        judge = Judge(self.rounding, self.live)
        pairs = map(Change, probes, before, after)
        return tuple(c for c in pairs if judge.changed(c.old, c.new, c.probe, noise[c.probe]))

    def _probes(self) -> list[Probe]:
        """Those in range that each baseline holds. Two releases of iwstats share most of theirs."""
        first, *others = [baseline.probes for baseline in self.stored] or [standard_probes()]
        shared = set(first).intersection(*others)
        if any(2 * len(shared) <= len(set(each)) for each in (first, *others)):
            raise ValueError(
                "the baselines hold different data sets: compare one with an estimator"
            )
        probes = [p for p in first if p in shared and is_within(p, self.rounding.precision)]
        if not probes:
            raise ValueError("the baseline has no probe within the range of float32")
        return probes

    def _behaviours(self, side: Side, probes: Sequence[Probe]) -> tuple[Behaviour, ...]:
        if isinstance(side, Estimator):
            return observe(side.function, probes, self.rounding)
        stored = dict(zip(side.probes, side.behaviours, strict=True))
        return tuple(stored[probe] for probe in probes)

    def _notes(self, changes: Sequence[Change]) -> tuple[str, ...]:
        notes = []
        if changes and self.rounding.precision == FLOAT64:
            example = standard_probes()[4].sample()
            names = [e.record.name for e in self.live if working_precision(e, example) == FLOAT32]
            notes += [f"As for {name}, {FLOAT32_ADVICE}." for name in names[:1]]
        if any(all(probe.is_valid for probe in baseline.probes) for baseline in self.stored):
            notes.append(
                "The baseline has no probes of negative losses, NaN or all-zero weights: "
                "record it again to add them."
            )
        return tuple(notes)


def _searched(found: Comparison, versions: _Versions, sampling: dict[str, Any]) -> Comparison:
    """The comparison after a search among tail-boosted data sets."""
    old, new = (estimator.function for estimator in versions.live)
    rounding = versions.rounding
    options: dict[str, Any] = {"rtol": rounding.rtol, "dtype": rounding.precision.name}
    for search in _SEARCHES_WITH_NEEDS if versions.have_needs else _SEARCHES:
        verdict = check_equivalent(new, old, workers=1, **sampling | options | search)
        found = replace(found, repetitions=found.repetitions + verdict.repetitions)
        if verdict.outcome != "pass":
            return _stopped(found, versions, verdict)
    return replace(found, outcome="pass", reason=summary((), found.probes, found.repetitions))


def _stopped(found: Comparison, versions: _Versions, search: Verdict) -> Comparison:
    """Both versions may have gone wrong in the same way, so the data set becomes a probe."""
    if search.loss is not None and search.weights is not None and search.loss.ndim == 1:
        loss, weights = tuple(search.loss.tolist()), tuple(search.weights.tolist())
        probe = Probe("found by search", loss, weights, extras=search.extras)
        if changes := versions.changes([probe]):
            count = found.probes + 1
            reason = summary(changes, count)
            return replace(found, outcome="fail", reason=reason, probes=count, changes=changes)
    note = f"The search among random data sets stopped: {search.reason}."
    return replace(found, notes=(*found.notes, note))


def _with_effect(found: Comparison, versions: _Versions, sampling: dict[str, Any]) -> Comparison:
    old, new = versions.live
    try:
        return replace(found, effect=measure_effect(old, new, **sampling))
    except (EstimatorError, OutOfReach) as error:
        note = f"The effect on the mean and variance is unknown: {error}."
        return replace(found, notes=(*found.notes, note))
