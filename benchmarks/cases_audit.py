"""The audit and the check of coverage, beside what a careful user would write in their place."""

from functools import partial

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import special

from iwstats import Problem, testing

from cases import Case

PAPER = Problem.paper()


def normalized(loss, weights, axis=-1):
    return (loss * weights).sum(axis) / weights.sum(axis)


def normal_interval(loss, weights, axis=-1):
    terms = loss * weights
    margin = 1.96 * terms.std(axis, ddof=1) / terms.shape[axis] ** 0.5
    return terms.mean(axis) - margin, terms.mean(axis) + margin


def coverage_loop(n, confidence, repetitions):
    """A test of fixed size, which needs this many data sets for the same two error rates."""
    rng, covered, rows = np.random.Generator(np.random.SFC64(0)), 0, 2**15 // n
    for _ in range(0, repetitions, rows):
        x = 0.75 * rng.standard_normal((rows, n))
        y = np.sign(x + rng.standard_normal((rows, n)))
        low, high = normal_interval((PAPER.theta * x - y) ** 2, 0.75 * np.exp(7 / 18 * x * x))
        covered += np.count_nonzero((low <= PAPER.risk()) & (PAPER.risk() <= high))
    return float(covered / repetitions > confidence - 0.005)


def coverage_sides(confidence, scale):
    repetitions = int((2 * special.ndtri(1e-6) / 0.01) ** 2 * confidence * (1 - confidence))
    check = partial(testing.check_coverage, normal_interval, PAPER, 32, confidence=confidence)
    return {
        "ours": lambda: float(check().outcome == "pass"),
        "NumPy loop": partial(coverage_loop, 32, confidence, repetitions),
    }


def hypothesis_law(examples):
    @settings(max_examples=examples, database=None, deadline=None)
    @given(arrays(float, st.tuples(st.just(2), st.integers(1, 257)), elements=st.floats(0.01, 100)))
    def order(data):
        np.testing.assert_allclose(normalized(*data), normalized(*data[:, ::-1]))

    order()
    return 1.0


def law_sides(scale):
    return {
        "ours": lambda: float(testing.check_law(normalized, "order").outcome == "pass"),
        "Hypothesis": partial(hypothesis_law, max(int(116 * scale), 2)),
    }


CASES = [
    Case("`check_coverage`, a clear failure", partial(coverage_sides, 0.95), floor=2),
    Case("`check_coverage`, a narrow pass", partial(coverage_sides, 0.84), floor=2),
    Case("`check_law`, as many data sets", law_sides, floor=2),
    Case(
        "`audit`, a batched estimator", lambda scale: {"ours": partial(testing.audit, normalized)}
    ),
    Case(
        "`audit`, `np.average` on one data set",
        lambda scale: {"ours": partial(testing.audit, lambda a, w: np.average(a, weights=w))},
    ),
]
