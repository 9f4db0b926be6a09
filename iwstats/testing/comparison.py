"""Whether an estimator's behaviour has changed, on which inputs and by how much."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from iwstats import validation
from iwstats._engine.calling import EstimatorError, EstimatorFunction, spell_input
from iwstats._engine.proposal import OutOfReach
from iwstats._engine.streams import as_generator
from iwstats.problems.linear import Problem, as_problem
from iwstats.testing.baseline import Baseline
from iwstats.testing.behaviour import DIGITS, Behaviour, changed, observe
from iwstats.testing.effect import Effect, measure_effect
from iwstats.testing.equivalence import RTOL, check_equivalent
from iwstats.testing.probes import Probe, standard_probes
from iwstats.testing.trial import MAX_N
from iwstats.testing.verdict import Verdict
from iwstats.text_tables import table

Version = EstimatorFunction | Baseline | str | os.PathLike[str]

STEPS = 3  # the probes, the search and the effect
_SHARE = 1e-3
_SHOWN = 8


@dataclass(frozen=True)
class Change:
    """A data set on which the behaviours differ."""

    probe: Probe
    old: Behaviour
    new: Behaviour

    @property
    def relative(self) -> float | None:
        """(new - old) / |old|, where that is a number."""
        if not self.old.estimate or self.new.estimate is None:
            return None
        ratio = (self.new.estimate - self.old.estimate) / abs(self.old.estimate)
        return ratio if math.isfinite(ratio) else None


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
        What could not be done.
    """

    probes: int = 0
    changes: tuple[Change, ...] = ()
    effect: Effect | None = None
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        parts = [f"{self.outcome}: {self.reason}"]
        if self.changes:
            parts.append(_listing(self.changes))
        if self.effect and self.effect.shifts:
            parts.append(repr(self.effect))
        return "\n\n".join([*parts, *self.notes])


def compare(
    old: Version,
    new: Version,
    *,
    problem: Problem | None = None,
    n: int = 8,
    rtol: float = RTOL,
    rng: Any = 0,
    progress: Callable[[int], object] = lambda steps: None,
) -> Comparison:
    """Check that two versions of an estimator differ by no more than rounding.

    Versions that agree never fail, so there is no false-alarm rate.

    Parameters
    ----------
    old, new
        Each an estimator, a `Baseline` or the path of one.
    problem, n, rng
        Two estimators are also run on tail-boosted data sets of this problem (by default the
        paper's), to search for a change and to measure its effect. One that touches a thousandth
        of those data sets escapes with probability 1e-6.
    rtol
        The relative difference that counts as a change; at least 1e-11.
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
    rtol = validation.number("rtol", rtol, least=10.0 ** (1 - DIGITS), below=1)
    problem = Problem.paper() if problem is None else as_problem(problem)
    n, seed = validation.count("n", n, most=MAX_N), int(as_generator(rng).integers(2**63))
    first, second = _resolve("old", old), _resolve("new", new)
    probes = _shared_probes(first, second)
    changes = _changes(first, second, probes, rtol)
    count, used, effect, notes = len(probes), 0, None, []
    progress(1)
    if not isinstance(first, Baseline) and not isinstance(second, Baseline):
        if not changes:
            search = check_equivalent(
                second, first, problem, n, rtol=rtol, share=_SHARE, rng=seed, workers=1
            )
            used, changes = search.repetitions, _changes(first, second, _found(search), rtol)
            count += len(changes)
            if not search and not changes:
                notes.append(f"The search among random data sets stopped: {search.reason}.")
        progress(1)
        try:
            effect = measure_effect(first, second, problem, n, seed) if changes else None
        except (EstimatorError, OutOfReach) as error:
            notes.append(f"The effect on the mean and variance is unknown: {error}.")
    return Comparison(
        "fail" if changes else "pass",
        _reason(changes, count, used),
        repetitions=used,
        probes=count,
        changes=changes,
        effect=effect,
        notes=tuple(notes),
    )


def _resolve(name: str, version: Version) -> EstimatorFunction | Baseline:
    if isinstance(version, str | os.PathLike):
        return Baseline.load(version)
    if not isinstance(version, Baseline) and not callable(version):
        raise ValueError(f"{name} must be an estimator, a Baseline or a path, not {version!r}")
    return version


def _shared_probes(*versions: EstimatorFunction | Baseline) -> Sequence[Probe]:
    stored = {version.probes for version in versions if isinstance(version, Baseline)}
    if len(stored) > 1:
        raise ValueError("the baselines hold different data sets: compare one with an estimator")
    return stored.pop() if stored else standard_probes()


def _changes(
    old: EstimatorFunction | Baseline,
    new: EstimatorFunction | Baseline,
    probes: Sequence[Probe],
    rtol: float,
) -> tuple[Change, ...]:
    before, after = (
        version.behaviours if isinstance(version, Baseline) else observe(version, probes)
        for version in (old, new)
    )
    if len(probes) > 1 and all(behaviour.estimate is None for behaviour in before + after):
        raise ValueError(f"neither old nor new gives an estimate on any data set: new {after[0]}")
    changes = map(Change, probes, before, after)
    return tuple(c for c in changes if changed(c.old, c.new, c.probe, rtol))


def _found(search: Verdict) -> list[Probe]:
    """The data set that stopped the search. Both versions may go wrong on it in the same way."""
    if search.loss is None or search.weights is None or search.loss.ndim > 1:
        return []
    return [Probe("found by search", tuple(search.loss.tolist()), tuple(search.weights.tolist()))]


def _reason(changes: Sequence[Change], count: int, searched: int) -> str:
    if not changes:
        also = f" and {searched:,} tail-boosted data sets" if searched else ""
        return f"no change beyond rounding on {count} probes{also}"
    reason = f"the behaviour changed on {len(changes)} of {count} probes"
    if sizes := [abs(change.relative) for change in changes if change.relative]:
        reason += f", by {100 * min(sizes):.3g}% to {100 * max(sizes):.3g}%"
    return reason


def _listing(changes: Sequence[Change]) -> str:
    sizes = [change.probe.n for change in changes]
    largest = min(max(change.probe.weights) for change in changes)
    rows: list[tuple[object, ...]] = [("probe", "n", "old", "new", "change")]
    # Spread over the list, so that each kind of probe that changed is likely to show.
    for c in changes[:: -(-len(changes) // _SHOWN)]:
        percent = "" if c.relative is None else f"{100 * c.relative:+.3g}%"
        rows.append((c.probe.name, c.probe.n, c.old, c.new, percent))
    least = min(changes, key=lambda change: (change.probe.n, max(change.probe.weights)))
    lines = [
        table(rows),
        f"They have n from {min(sizes):,} to {max(sizes):,}, and each has a weight of "
        f"{largest:g} or more.",
        f"The smallest is {spell_input(*least.probe.arrays())}: old {least.old}, new {least.new}.",
    ]
    return "\n".join(lines)
