"""The laws about an estimator's mean: `corrects`, `unbiased` and `consistent`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from iwstats import theory
from iwstats._engine.calling import EstimatorError
from iwstats.problems.linear import Problem
from iwstats.testing.auditing import large_weights
from iwstats.testing.auditing.identity import identify
from iwstats.testing.auditing.means import Bias, Means, source_risk
from iwstats.testing.verdict import Outcome, Verdict

_LEAST_CLOSED = 0.25  # of the gap between source and target risk
_CLOSED_TOLERANCE = 0.05  # an estimator that closes this much less does not pass
_TOLERANCE = 0.02  # of the risk: a bias of this size does not pass
_NEGLIGIBLE = 0.001  # of the risk: a bias at large n that needs no explaining
_SHARP = 1 / 8  # of a bias: the margin at which its size is known
_SLOWEST_DECAY = 1 / 6  # an error has to fall like n to this power, or faster


def is_at_source_risk(means: Means) -> bool:
    """Whether the mean at large n is the source risk, as far as it has been measured."""
    bias = means.bias(means.mild, means.large_n)
    distance = abs(bias.risk + bias.found.middle - source_risk(means.mild))
    return distance <= bias.found.margin + _NEGLIGIBLE * bias.risk and _is_sharp(bias)


def corrects(means: Means, patience: float) -> Verdict:
    bias = means.bias(means.mild, means.large_n)
    source = source_risk(means.mild)
    gap = abs(bias.risk - source)

    def is_short() -> bool:
        return bias.found.nearest > (1 - _LEAST_CLOSED) * gap

    def is_enough() -> bool:
        return bias.at_most < (1 - _LEAST_CLOSED + _CLOSED_TOLERANCE) * gap

    if not is_short() and (away := _moves_away(means, patience)) is not None:
        return away
    bias.refine(lambda: is_short() or is_enough(), patience)
    bias.refine(lambda: bias.found.margin < _SHARP * gap, patience=0.5)
    error = bias.found.middle
    closed = 1 - abs(error) / gap
    if closed < -_CLOSED_TOLERANCE:
        effect = f"is {abs(error) / gap:,.1f} times as far from the target risk as no weighting"
    else:
        effect = f"closes {max(closed, 0):.0%} of the gap"
    reason = (
        f"at n = {bias.n:,} its mean is {bias.mean}, where the source risk is "
        f"{source:.4f} and the target risk {bias.risk:.4f}: it {effect}"
    )
    outcome: Outcome = "fail" if is_short() else "pass" if is_enough() else "inconclusive"
    return bias.verdict(outcome, reason)


def _moves_away(means: Means, patience: float) -> Verdict | None:
    """Inverted weights can land near the target risk of the mild shift, but not of the strong."""
    source, target = source_risk(means.strong), means.strong.risk()
    too_far = 2 * (source - target)
    try:
        bias = means.bias(means.strong, means.large_n)
        bias.refine(lambda: bias.found.low > too_far or bias.found.middle < too_far, patience)
    except EstimatorError:
        return None  # `consistent` reports it
    if bias.found.low <= too_far:
        return None
    reason = (
        f"{_under(means.strong)}, at n = {bias.n:,}, its mean is {bias.mean}, where the "
        f"source risk is {source:.4f} and the target risk {target:.4f}: it moves away from the "
        "target, as inverted weights do"
    )
    return bias.verdict("fail", reason)


def unbiased(means: Means, patience: float) -> Verdict:
    exact = large_weights.find_bias(means.subject)
    return _on_both_problems(_unbiased_on, means, patience) if exact is None else exact


def consistent(means: Means, patience: float) -> Verdict:
    verdict = _on_both_problems(_consistent_on, means, patience)
    if verdict.outcome == "fail":
        return verdict
    if (exact := large_weights.find_wrong_limit(means.subject)) is not None:
        return exact
    # No data set of a size that can be tried shows the limit of a clip at, say, 1e6.
    identity = identify(means.subject, obeys_batch=True)
    if identity.has_fixed_bias:
        reason = f"it {identity.description} at every n, so it misses the risk wherever that acts"
        return Verdict("fail", reason)
    return verdict


def _on_both_problems(
    judge: Callable[[Means, Problem, float], Verdict], means: Means, patience: float
) -> Verdict:
    """Both have to pass. But a fitted model is so noisy under the strong shift that there it only
    has to escape failure."""
    mild = judge(means, means.mild, patience)
    if mild.outcome == "fail":
        return mild
    is_lenient = bool(means.subject.needs)
    try:
        strong = judge(means, means.strong, 1 if is_lenient else patience)
    except EstimatorError as error:
        reason = f"{_under(means.strong)} it {error.reason}"
        return Verdict("inconclusive", reason, loss=error.loss, weights=error.weights)
    if strong.outcome == "fail":
        return strong
    outcome = mild.outcome if strong.outcome == "pass" or is_lenient else strong.outcome
    return replace(mild, outcome=outcome, reason=f"{mild.reason}; {strong.reason}")


def _unbiased_on(means: Means, problem: Problem, patience: float) -> Verdict:
    bias = means.bias(problem, means.small_n)

    def is_biased() -> bool:
        return bias.found.nearest > 0

    bias.refine(lambda: is_biased() or _is_small(bias), patience)
    where = f"{_under(problem)}, at n = {bias.n},"
    if is_biased():
        reason = f"{where} its mean is {bias.mean} for a risk of {bias.risk:.4f}"
        return bias.verdict("fail", reason)
    outcome: Outcome = "pass" if _is_small(bias) else "inconclusive"
    return bias.verdict(outcome, f"{where} {_within(bias)}")


def _consistent_on(means: Means, problem: Problem, patience: float) -> Verdict:
    large = means.bias(problem, means.large_n)

    def is_off() -> bool:
        return large.found.nearest > _NEGLIGIBLE * large.risk

    large.refine(lambda: _is_sharp(large) if is_off() else _is_small(large), patience)
    where = f"{_under(problem)}, at n = {large.n:,},"
    if not is_off():
        outcome: Outcome = "pass" if _is_small(large) else "inconclusive"
        if large.spread > _TOLERANCE * large.risk and not _spread_falls(means, problem):
            return large.verdict("inconclusive", f"{where} its spread has hardly fallen")
        return large.verdict(outcome, f"{where} {_within(large)}")

    # A consistent estimator is biased at any finite n too, so the trend decides.
    medium = means.bias(problem, means.medium_n)
    factor = (medium.n / large.n) ** _SLOWEST_DECAY

    def stays() -> bool:
        return bool(large.found.nearest > factor * medium.found.farthest)

    def falls() -> bool:
        return bool(large.found.farthest < factor * medium.found.nearest)

    medium.refine(lambda: stays() or falls(), patience)
    if stays():
        return large.verdict("fail", f"{_under(problem)} {_limit(medium, large)}")
    reason = f"{where} {_within(large)}"
    if falls():
        return large.verdict("pass", f"{reason}, and the error falls as n grows")
    return large.verdict("pass" if _is_small(large) else "inconclusive", reason)


def _limit(medium: Bias, large: Bias) -> str:
    before, after = medium.found, large.found
    drift = abs(after.middle - before.middle) - before.margin - after.margin
    if drift <= _SHARP * after.nearest:
        return f"it tends to {large.mean}, and not to the target risk, {large.risk:.4f}"
    return (
        f"its mean is {medium.mean} at n = {medium.n:,} and {large.mean} at "
        f"n = {large.n:,}, so its distance from the target risk, {large.risk:.4f}, does not fade"
    )


def _spread_falls(means: Means, problem: Problem) -> bool:
    """A right mean is not enough: an estimator of one minibatch has it, and never converges."""
    large, medium = (means.bias(problem, n) for n in (means.large_n, means.medium_n))
    return bool(large.spread < medium.spread * (medium.n / large.n) ** _SLOWEST_DECAY)


def _is_small(bias: Bias) -> bool:
    return bias.at_most < _TOLERANCE * bias.risk


def _is_sharp(bias: Bias) -> bool:
    return bias.found.margin <= _SHARP * abs(bias.found.middle)


def _within(bias: Bias) -> str:
    percent = 100 * bias.found.farthest / bias.risk
    if percent > 100 * _TOLERANCE:
        return f"its mean is {bias.mean} for a risk of {bias.risk:.4f}"
    return f"its mean is within {np.ceil(10 * percent) / 10:g}% of the risk"


def _under(problem: Problem) -> str:
    largest = np.exp(theory.renyi_divergence(problem, np.inf))
    return f"with weights up to {largest:.2g}"
