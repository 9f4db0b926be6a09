"""The one table of what is timed. docs/speed.md is its printed result.

A case builds its sides at a scale: 1 for timing, and a small one for the smoke run. The first
side is ours, and the floor is on the ratio of the second's time to it.
"""

import importlib
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple
from unittest import mock

import numba
import numpy as np
from scipy import stats

import iwstats
from iwstats import Problem, estimators, testing, theory

import peers
import twins

PAPER = Problem.paper()
MOVED = Problem(stats.norm(0.4, 1.3), stats.norm(-0.2, 0.9), theta=0.5, slope=2.0)
SPACE = Problem(
    stats.multivariate_normal(np.zeros(10), 0.9 * np.eye(10) + 0.02),
    stats.multivariate_normal(np.zeros(10)),
    theta=0.1,
    slope=0.3,
)


class Case(NamedTuple):
    name: str
    sides: Callable[[float], dict[str, Callable[[], object]]]
    floor: float | None = None
    rtol: float = 1e-9  # to which the sides must agree


@cache
def data(rows, n):
    sets = iwstats.draw(PAPER, n, max(int(rows), 1))
    return sets.loss, sets.weights


def simulation(problem, n, scale, estimator="weighted", sampler="direct", others=()):
    size = problem, n, int(2**23 * scale * (4 if problem.dimension == 1 else 1)) // n
    twin = peers.dot_mean if estimator == "weighted" else getattr(twins, estimator)
    return {
        "ours": lambda: (
            iwstats.simulate(*size, getattr(estimators, estimator), sampler=sampler).mean
        ),
        "NumPy loop": partial(peers.numpy_loop, *size, twin, sampler),
        **{name: partial(peer, *size) for name, peer in others},
    }


def simulate_case(name, floor, *arguments, **options):
    return Case(f"`simulate`, {name}", partial(simulation, *arguments, **options), floor, 0.05)


def batch_case(name, rows, n, floor, ours, others):
    def sides(scale):
        inputs = data(rows * scale, n)
        return {side: partial(f, *inputs) for side, f in {"ours": ours, **others}.items()}

    return Case(f"`{name}`, {rows:,} × {n:,}", sides, floor)


def _moments(x, _):
    found = iwstats.empirical_moments(x)
    return found.mean, found.variance, found.skewness


def _psislw(loss, weights):
    from arviz_stats.base import array_stats

    smoothed = np.exp(array_stats.psislw(-np.log(weights))[0])
    return np.vecdot(loss, smoothed) * weights.min(-1) / smoothed.min(-1) / loss.shape[-1]


def diagnosis(scale):
    loss, weights = (values[0] for values in data(1, int(5000 * scale**0.3)))

    def statistic(loss, weights, axis):
        return np.average(loss, axis=axis, weights=weights)

    return {
        "ours": lambda: tuple(iwstats.diagnose(loss, weights).interval),
        "`stats.bootstrap`": lambda: (
            stats.bootstrap((loss, weights), statistic, paired=True, rng=0).confidence_interval
        ),
    }


_MORE_PEERS = (
    ("NumPy, two threads", peers.two_threads),
    ("JAX", peers.jax_loop),
    ("random bits alone", peers.random_bits),
)
_SHAPES = ((100_000, 8), (5000, 200), (10, 1_000_000))
INTERFACES = [
    simulate_case("n = 8", 8, PAPER, 8, others=_MORE_PEERS),
    *(simulate_case(f"n = {n:,}", 8, PAPER, n) for n in (2, 100, 10_000)),
    *(simulate_case(f"moved means, n = {n}", 8, MOVED, n) for n in (3, 13)),
    *(simulate_case(f"{x} loss", 5, PAPER.replace(loss=x), 8) for x in list(peers.LOSSES)[1:]),
    *(
        simulate_case(f"`{name}`, n = 20", 5, PAPER, 20, estimator=name)
        for name in ("self_normalized", "truncated", "control_variate")
    ),
    simulate_case("d = 10", 5, SPACE, 8),
    simulate_case("tail-boosted", 5, PAPER, 8, sampler="tail_boosted"),
    *(
        batch_case(name, *shape, floor, ours, others)
        for name, floor, ours, others in (
            (
                "empirical_moments",
                20,
                _moments,
                {"NumPy, SciPy": lambda x, _: twins.empirical_moments(x)},
            ),
            (
                "weighted",
                2,
                estimators.weighted,
                {"NumPy": twins.weighted, "`einsum`": peers.dot_mean},
            ),
            ("self_normalized", 2, estimators.self_normalized, {"NumPy": twins.self_normalized}),
        )
        for shape in _SHAPES
    ),
    batch_case("pareto_smoothed", 2000, 200, 15, estimators.pareto_smoothed, {"`psislw`": _psislw}),
    Case("`diagnose`, 5,000 rows", diagnosis, 20, 0.25),
]


@cache
def _uncompiled(name):
    """A second copy of a kernel module, with the JIT off in it and in all that it calls."""
    jit_off = mock.patch.object(numba.config, "DISABLE_JIT", 1)
    with jit_off, mock.patch.dict(sys.modules), mock.patch.object(iwstats, "kernels"):
        for loaded in [key for key in sys.modules if key.startswith("iwstats._kernels")]:
            del sys.modules[loaded]
        return importlib.import_module(f"iwstats._kernels.{name}")


def kernel_case(name, module, call, twin, rtol=1e-9):
    """`call` takes the kernel's module, the losses and the weights."""

    def sides(scale):
        inputs = data(256 * scale, 128)
        python = np.errstate(all="ignore")(call)  # it warns where machine integers wrap
        return {
            "jitted": partial(call, importlib.import_module(f"iwstats._kernels.{module}"), *inputs),
            "NumPy": partial(twin, *inputs),
            "Python": partial(python, _uncompiled(module), *inputs),
        }

    return Case(name, sides, rtol=rtol)


def _estimate(kind, module, loss, weights):
    module.estimate(getattr(module.wide, kind.upper()), loss, weights, out := np.empty(len(loss)))
    return out


def _smooth(module, loss, weights):
    module.smooth(weights, out := weights.copy(), np.empty(len(out)), np.empty(len(out), np.int64))
    return out


def _weigh(module, x, noise):
    points, form = np.array([x.ravel(), noise.ravel()]), np.zeros((4, 2))
    form[:, 0] = 0.1, 0.5, -1.0, -0.2
    module.weigh_line(points, form, 0)
    return points


def _weigh_twin(x, noise):
    x, noise = x.ravel(), noise.ravel()
    return np.exp(x * (0.1 - 0.2 * x)), np.square(1 - np.copysign(0.5, noise - x) * x)


def _terms_twin(loss, weights):
    ratios, d = np.exp(-weights.ravel()), loss.ravel()
    return ratios, ratios * d, ratios * (d * d - 1), ratios * d * (d * d - 3)


_KEY, _RNG = np.arange(3, dtype=np.uint64), np.random.Generator(np.random.SFC64(0))
KERNELS = [
    kernel_case(
        "normal numbers",
        "generator",
        lambda module, loss, _: module.normals(_KEY, 0, 2, loss.size // 2).size,
        lambda loss, _: _RNG.standard_normal(loss.size).size,
    ),
    kernel_case("weights and losses", "weighing", _weigh, _weigh_twin),
    kernel_case(
        "tail-boosted terms",
        "boosting",
        lambda module, loss, w: module.moment_terms(loss.ravel(), -w.ravel(), 0.0, 1.0, 0.0),
        _terms_twin,
    ),
    *(
        kernel_case(f"`{kind}`", "estimators", partial(_estimate, kind), getattr(twins, kind))
        for kind in ("weighted", "unweighted", "self_normalized", "truncated", "control_variate")
    ),
    kernel_case("Pareto smoothing", "pareto", _smooth, lambda _, w: twins.pareto_smooth(w)[0]),
    kernel_case(
        "moments",
        "central_moments",
        lambda module, x, _: module.tabulate(x)[0][[module.MEAN, module.VARIANCE, module.THIRD]],
        lambda x, _: twins.empirical_moments(x),
    ),
]


def _plain(loss, weights, axis=-1):
    return (loss * weights).mean(axis)


def _rows(count, function):
    return lambda scale: {"ours": partial(function, *(v[0] for v in data(1, int(count * scale))))}


def _call(function, *arguments, **options):
    return lambda scale: {"ours": partial(function, *arguments, **options)}


def _fresh(function, problem, *arguments):
    """On a new copy of the problem each time, so that no cache answers."""
    return _call(lambda: function(problem.replace(), *arguments))


_TEN = np.linspace(0.5, 2, 10)
_WIDE = Problem(*(stats.multivariate_normal(np.zeros(100), v) for v in (0.98, 1)), 0.03, "logistic")
CALLS = [
    Case("`weighted`, 10 numbers", _call(estimators.weighted, _TEN, _TEN)),
    Case("`self_normalized`, 10 numbers", _call(estimators.self_normalized, _TEN, _TEN)),
    Case("`pareto_smoothed`, 10 numbers", _call(estimators.pareto_smoothed, _TEN, _TEN)),
    Case("`empirical_moments`, 10 numbers", _call(iwstats.empirical_moments, _TEN)),
    Case("`diagnose`, 10 rows", _call(iwstats.diagnose, _TEN, _TEN)),
    Case("`diagnose`, 1e6 rows", _rows(1e6, iwstats.diagnose)),
    Case("`diagnose`, 1e7 rows", _rows(1e7, iwstats.diagnose)),
    Case("`simulate`, 1,000 data sets of 8", _call(iwstats.simulate, PAPER, 8, 1000)),
    Case("`simulate_selection`, 10,000 of 8", _call(iwstats.simulate_selection, PAPER, 8, 10_000)),
    Case("`check_unbiased`, a NumPy estimator", _call(testing.check_unbiased, _plain, PAPER, 8)),
    Case("`check_variance`, a NumPy estimator", _call(testing.check_variance, _plain, PAPER, 8)),
    Case("`theory.moments`", _fresh(theory.moments, PAPER)),
    Case("`theory.moments`, d = 100", _fresh(theory.moments, _WIDE)),
    Case("`theory.moments`, Student t", _fresh(theory.moments, Problem(stats.t(9), stats.t(12)))),
    Case(
        "`underestimation_probability`, n = 10,000",
        _fresh(theory.underestimation_probability, PAPER, 10_000),
    ),
    Case("`required_sample_size`", _fresh(theory.required_sample_size, PAPER)),
]
TABLES = {"interface": INTERFACES, "kernel": KERNELS, "call": CALLS}
