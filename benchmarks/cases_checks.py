"""The checks, beside the NumPy loops that a careful user would write in their place."""

from functools import partial

import numpy as np

from iwstats import Problem, estimators, testing

from cases import Case

PAPER = Problem.paper()
WIDE = 2.5  # the spread of the boosted points
DATA_SETS = 300_000  # about what `check_variance` takes at its default tolerance


def plain(loss, weights, axis=-1):
    return (loss * weights).mean(axis)


def by_dot(loss, weights, axis=-1):
    return np.vecdot(loss, weights, axis=axis) / loss.shape[axis]


def boosted_blocks(n, repetitions):
    """Losses, weights and likelihood ratios of the paper's problem, in cache-sized blocks."""
    rng, share, rows = np.random.Generator(np.random.SFC64(0)), 1 / (n + 1), 2**15 // n
    for _ in range(0, repetitions, rows):
        x = rng.standard_normal((rows, n)) * np.where(rng.random((rows, n)) < share, WIDE, 0.75)
        y = np.sign(x + rng.standard_normal((rows, n)))
        squares = x * x
        wide_over_source = 0.75 / WIDE * np.exp(squares * (0.5 / 0.75**2 - 0.5 / WIDE**2))
        ratios = 1 / (1 - share + share * wide_over_source).prod(axis=1)
        yield (PAPER.theta * x - y) ** 2, 0.75 * np.exp(7 / 18 * squares), ratios


def variance_loop(n, repetitions):
    risk = PAPER.risk()
    blocks = boosted_blocks(n, repetitions)
    return np.mean([np.mean(ratios * (plain(loss, w) - risk) ** 2) for loss, w, ratios in blocks])


def variance_sides(estimator, n, scale):
    rtol = min(0.025 / scale**0.5, 0.25)
    return {
        "ours": lambda: testing.check_variance(estimator, PAPER, n, rtol=rtol).observed,
        "NumPy loop": partial(variance_loop, n, int(DATA_SETS * (0.025 / rtol) ** 2)),
    }


def equivalence_loop(n, repetitions):
    """It too calls both functions with every sixteenth data set alone."""
    for loss, weights, _ in boosted_blocks(n, repetitions):
        np.testing.assert_allclose(by_dot(loss, weights), plain(loss, weights), rtol=1e-9)
        alone = [(by_dot(*row), plain(*row)) for row in zip(loss[::16], weights[::16], strict=True)]
        np.testing.assert_allclose(*np.transpose(alone), rtol=1e-9)
    return 1.0


def equivalence_sides(n, scale):
    share = min(1e-4 / scale, 0.01)
    check = partial(testing.check_equivalent, by_dot, plain, PAPER, n, share=share)
    return {
        "ours": lambda: float(check().outcome == "pass"),
        "NumPy loop": partial(equivalence_loop, n, int(-np.log(1e-6) / share)),
    }


def compare_sides(scale):
    return {"ours": partial(testing.compare, testing.Baseline.record(plain), by_dot)}


CASES = [
    *(
        Case(f"`check_variance`, {name}, n = {n:,}", partial(variance_sides, f, n), 2, rtol=0.25)
        for name, f in (("ours", estimators.weighted), ("a NumPy estimator", plain))
        for n in (64, 1000)
    ),
    Case("`check_equivalent`, n = 64", partial(equivalence_sides, 64), 2),
    Case("`compare` with a baseline", compare_sides),
]
