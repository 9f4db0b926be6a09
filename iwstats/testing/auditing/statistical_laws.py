"""The laws about an estimator's mean: `corrects`, `unbiased` and `consistent`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from iwstats import theory
from iwstats._engine.calling import EstimatorError
from iwstats.problems.linear import Problem
from iwstats.testing.auditing import large_weights
from iwstats.testing.auditing.data_sets import MILD, MILD_ZERO_ONE, STRONG, STRONG_ZERO_ONE
from iwstats.testing.auditing.identity import identify
from iwstats.testing.auditing.means import Bias, Interval, source_risk
from iwstats.testing.auditing.subject import ALWAYS_REACHED, Subject
from iwstats.testing.verdict import Outcome, Verdict

_LEAST_CLOSED = 0.25  # of the gap between source and target risk
_CLOSED_TOLERANCE = 0.05  # an estimator that closes this much less does not pass
_TOLERANCE = 0.02  # of the risk: a bias of this size does not pass
_NEGLIGIBLE = 0.001  # of the risk: a bias at large n that needs no explaining
_SHARP = 1 / 8  # of a bias: the margin at which its size is known

_SMALL_N, _LARGE_N = 32, 16_411
_SLOW_CALL = 0.01  # seconds; the large size is the largest on which a call is quicker
_SIZE_RATIO = 16  # between the two sizes that show whether an error falls
_SLOWEST_DECAY = 1 / 6  # an error has to fall like n to this power, or faster
_MEANS = 6  # two problems at three sizes, which share the error rates equally


class Means:
    """The measurements that the three laws share, each made when it is first needed.

    All of their intervals hold together, except with probability `false_alarm`.
    """

    def __init__(self, subject: Subject, false_alarm: float, miss: float) -> None:
        self.subject = subject
        takes_squares = subject.domain.largest > 1
        self.mild = MILD if takes_squares else MILD_ZERO_ONE
        self.strong = STRONG if takes_squares else STRONG_ZERO_ONE
        self.false_alarm, self.miss = false_alarm / _MEANS, miss / _MEANS
        least = min(subject.costs)
        quick = max(_SLOW_CALL, 2 * subject.costs[least])
        affordable = [n for n, cost in subject.costs.items() if n <= _LARGE_N and cost <= quick]
        self.large_n = max([ALWAYS_REACHED, *affordable])
        self.medium_n = max(self.large_n // _SIZE_RATIO, least)
        self.small_n = max(_SMALL_N, least)
        self._made: dict[tuple[Problem, int], Bias] = {}

    def bias(self, problem: Problem, n: int) -> Bias:
        if (problem, n) not in self._made:
            rng = np.random.default_rng([self.subject.seed, n, problem is self.strong, 1])
            # A limit needs the target sample to grow too. Its size differs from n, since weights
            # from a classifier are right at equal sizes even if they leave out the sizes' ratio.
            n_target = self.subject.n_target if n == self.small_n else n // 2
            self._made[problem, n] = Bias(self.subject, problem, n, n_target, rng)
        return self._made[problem, n]

    def is_at_source_risk(self) -> bool:
        """Whether the mean at large n is the source risk, as far as it has been measured."""
        bias = self.bias(self.mild, self.large_n)
        found, source = bias.interval(self.false_alarm), source_risk(self.mild) - bias.risk
        is_near = abs(found.middle - source) <= found.margin + _NEGLIGIBLE * bias.risk
        return is_near and _is_sharp(found)

    def verdict(self, outcome: Outcome, reason: str, bias: Bias) -> Verdict:
        found = bias.interval(self.false_alarm)
        interval = bias.risk + found.low, bias.risk + found.high
        mean = bias.risk + found.middle
        return Verdict(outcome, reason, bias.risk, mean, interval=interval, repetitions=bias.count)

    def mean(self, bias: Bias) -> str:
        """The mean and its margin, to the digits that the margin warrants."""
        found = bias.interval(self.false_alarm)
        decimals = int(np.clip(np.ceil(-np.log10(found.margin)), 0, 4))
        margin = max(found.margin, 10.0**-decimals)
        return f"{bias.risk + found.middle:.{decimals}f} ± {margin:.{decimals}f}"


def corrects(means: Means, patience: float) -> Verdict:
    bias = means.bias(means.mild, means.large_n)
    source = source_risk(means.mild)
    gap = abs(bias.risk - source)

    def is_short() -> bool:
        return bias.interval(means.false_alarm).nearest > (1 - _LEAST_CLOSED) * gap

    def is_enough() -> bool:
        return bias.interval(means.miss).farthest < (1 - _LEAST_CLOSED + _CLOSED_TOLERANCE) * gap

    if not is_short() and (away := _moves_away(means, patience)) is not None:
        return away
    bias.refine(lambda: is_short() or is_enough(), patience)
    bias.refine(lambda: bias.interval(means.false_alarm).margin < _SHARP * gap, patience=0.5)
    error = bias.interval(means.false_alarm).middle
    closed = 1 - abs(error) / gap
    if closed < -_CLOSED_TOLERANCE:
        effect = f"is {abs(error) / gap:,.1f} times as far from the target risk as no weighting"
    else:
        effect = f"closes {max(closed, 0):.0%} of the gap"
    reason = (
        f"at n = {bias.n:,} its mean is {means.mean(bias)}, where the source risk is "
        f"{source:.4f} and the target risk {bias.risk:.4f}: it {effect}"
    )
    outcome: Outcome = "fail" if is_short() else "pass" if is_enough() else "inconclusive"
    return means.verdict(outcome, reason, bias)


def _moves_away(means: Means, patience: float) -> Verdict | None:
    """Inverted weights can land near the target risk of the mild shift, but not of the strong."""
    source, target, rate = source_risk(means.strong), means.strong.risk(), means.false_alarm
    too_far = 2 * (source - target)

    def is_settled() -> bool:
        found = bias.interval(rate)
        return found.low > too_far or found.middle < too_far

    try:
        bias = means.bias(means.strong, means.large_n)
        bias.refine(is_settled, patience)
    except EstimatorError:
        return None  # `consistent` reports it
    if bias.interval(rate).low <= too_far:
        return None
    reason = (
        f"{_under(means.strong)}, at n = {bias.n:,}, its mean is {means.mean(bias)}, where the "
        f"source risk is {source:.4f} and the target risk {target:.4f}: it moves away from the "
        "target, as inverted weights do"
    )
    return means.verdict("fail", reason, bias)


def unbiased(means: Means, patience: float) -> Verdict:
    exact = large_weights.find_bias(means.subject)
    if exact is not None:
        return exact
    return _on_both_problems(_unbiased_on, means, patience)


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
        return bias.interval(means.false_alarm).nearest > 0

    bias.refine(lambda: is_biased() or _is_small(means, bias), patience)
    where = f"{_under(problem)}, at n = {bias.n},"
    if is_biased():
        reason = f"{where} its mean is {means.mean(bias)} for a risk of {bias.risk:.4f}"
        return means.verdict("fail", reason, bias)
    outcome: Outcome = "pass" if _is_small(means, bias) else "inconclusive"
    return means.verdict(outcome, f"{where} {_within(means, bias)}", bias)


def _consistent_on(means: Means, problem: Problem, patience: float) -> Verdict:
    large, rate = means.bias(problem, means.large_n), means.false_alarm

    def is_off() -> bool:
        return large.interval(rate).nearest > _NEGLIGIBLE * large.risk

    large.refine(
        lambda: _is_sharp(large.interval(rate)) if is_off() else _is_small(means, large), patience
    )
    where = f"{_under(problem)}, at n = {large.n:,},"
    if not is_off():
        outcome: Outcome = "pass" if _is_small(means, large) else "inconclusive"
        if large.spread > _TOLERANCE * large.risk and not _spread_falls(means, problem):
            return means.verdict("inconclusive", f"{where} its spread has hardly fallen", large)
        return means.verdict(outcome, f"{where} {_within(means, large)}", large)

    # A consistent estimator is biased at any finite n too, so the trend decides.
    medium = means.bias(problem, means.medium_n)
    factor = (medium.n / large.n) ** _SLOWEST_DECAY

    def stays() -> bool:
        return bool(large.interval(rate).nearest > factor * medium.interval(rate).farthest)

    def falls() -> bool:
        return bool(large.interval(rate).farthest < factor * medium.interval(rate).nearest)

    medium.refine(lambda: stays() or falls(), patience)
    if stays():
        return means.verdict("fail", f"{_under(problem)} {_limit(means, medium, large)}", large)
    reason = f"{where} {_within(means, large)}"
    if falls():
        return means.verdict("pass", f"{reason}, and the error falls as n grows", large)
    return means.verdict("pass" if _is_small(means, large) else "inconclusive", reason, large)


def _limit(means: Means, medium: Bias, large: Bias) -> str:
    before, after = (bias.interval(means.false_alarm) for bias in (medium, large))
    drift = abs(after.middle - before.middle) - before.margin - after.margin
    if drift <= _SHARP * after.nearest:
        return f"it tends to {means.mean(large)}, and not to the target risk, {large.risk:.4f}"
    return (
        f"its mean is {means.mean(medium)} at n = {medium.n:,} and {means.mean(large)} at "
        f"n = {large.n:,}, so its distance from the target risk, {large.risk:.4f}, does not fade"
    )


def _spread_falls(means: Means, problem: Problem) -> bool:
    """A right mean is not enough: an estimator of one minibatch has it, and never converges."""
    large, medium = (means.bias(problem, n) for n in (means.large_n, means.medium_n))
    return bool(large.spread < medium.spread * (medium.n / large.n) ** _SLOWEST_DECAY)


def _is_small(means: Means, bias: Bias) -> bool:
    return bias.interval(means.miss).farthest < _TOLERANCE * bias.risk


def _is_sharp(interval: Interval) -> bool:
    return interval.margin <= _SHARP * abs(interval.middle)


def _within(means: Means, bias: Bias) -> str:
    percent = 100 * bias.interval(means.false_alarm).farthest / bias.risk
    if percent > 100 * _TOLERANCE:
        return f"its mean is {means.mean(bias)} for a risk of {bias.risk:.4f}"
    return f"its mean is within {np.ceil(10 * percent) / 10:g}% of the risk"


def _under(problem: Problem) -> str:
    largest = np.exp(theory.renyi_divergence(problem, np.inf))
    return f"with weights up to {largest:.2g}"
