"""`simulate` on two workers beside a one-thread NumPy loop. Each run sets up a new problem."""

from functools import partial

import numpy as np
from scipy import stats

import iwstats
from iwstats import Population, Problem, estimators

import peers
import twins
from cases import PAPER, Case

POINTS = 2**26
MOVED = Problem(stats.norm(0.4, 1.3), stats.norm(-0.2, 0.9), theta=0.5, slope=2.0)
FAMILIES = {
    "Student t": Problem(stats.t(5), stats.norm()),
    "Laplace": Problem(stats.laplace(0, 0.8), stats.laplace()),
    "gamma": Problem(stats.gamma(2), stats.gamma(2.5)),
    "exponential": Problem(stats.expon(), stats.expon(0, 1.1)),
    "uniform": Problem(stats.uniform(), stats.truncexpon(1)),
}
AGREE = 0.05  # both sides are Monte Carlo means


def space(d):
    source = stats.multivariate_normal(np.zeros(d), (1 - 0.3 / d**0.5) * np.eye(d) + 0.1 / d)
    return Problem(source, stats.multivariate_normal(np.zeros(d)), 0.3 / d**0.5, slope=d**-0.5)


def case(name, floor, problem, n, estimator="weighted", sampler="direct", kind=None, others=()):
    def sides(scale):
        # In many dimensions 2²⁶ points would take the peer a minute.
        repetitions = int(POINTS * scale**1.4) // (n * max(1, problem.dimension // 4))
        twin = peers.dot_mean if estimator == "weighted" else getattr(twins, estimator)

        def ours():
            function = getattr(estimators, estimator)
            new = problem.replace()
            return iwstats.simulate(new, n, repetitions, function, sampler=sampler).mean

        return {
            "ours": ours,
            "NumPy loop": partial(peers.numpy_loop, problem, n, repetitions, twin, kind),
            **{side: partial(peer, problem, n, repetitions) for side, peer in others},
        }

    return Case(name, sides, floor, AGREE)


def population_case(rows):
    def sides(scale):
        rng, repetitions = np.random.default_rng(0), int(POINTS * scale**1.4) // 8
        loss, selection = rng.exponential(size=rows), rng.lognormal(0, 0.5, rows)
        return {
            "ours": lambda: iwstats.simulate(Population(loss, selection), 8, repetitions).mean,
            "`choice`": lambda: peers.choice_loop(Population(loss, selection), 8, repetitions),
        }

    return Case(f"a population of {rows:,}", sides, 20, AGREE)


def short_case(name, problem):
    def ours():
        return iwstats.simulate(problem.replace(), 8, 1000)

    return Case(f"1,000 data sets of a new problem, {name}", lambda scale: {"ours": ours})


_MORE_PEERS = ("NumPy on two threads", peers.two_threads), ("JAX", peers.jax_loop)
CASES = [
    case("n = 8", 12, PAPER, 8, others=_MORE_PEERS),
    *(case(f"n = {n:,}", 12, PAPER, n) for n in (2, 100, 10_000)),
    *(case(f"moved means, n = {n}", 12, MOVED, n) for n in (3, 13)),
    *(case(f"{loss} loss", 12, PAPER.replace(loss=loss), 8) for loss in list(peers.LOSSES)[1:]),
    *(case(name, 12, each, 8, kind=peers.FAMILIES[name]) for name, each in FAMILIES.items()),
    *(
        case(f"`{name}`, n = 20", 5, PAPER, 20, estimator=name)
        for name in ("self_normalized", "truncated", "control_variate")
    ),
    *(case(f"d = {d}", 6, space(d), 8) for d in (2, 10, 100)),
    *(case(f"tail-boosted, n = {n}", 6, PAPER, n, sampler="tail_boosted") for n in (2, 8)),
    *(
        case(f"tail-boosted, {name}", 6, FAMILIES[name], 8, "weighted", "tail_boosted", kind)
        for name, kind in list(peers.FAMILIES.items())[:3]
    ),
    *(case(f"tail-boosted, d = {d}", 2, space(d), 8, sampler="tail_boosted") for d in (2, 10, 100)),
    case("rejection", 2, PAPER, 8, sampler="rejection", kind=peers.rejection),
    *map(population_case, (100, 20_000, 1_000_000)),
    short_case("Gaussian", PAPER),
    *(short_case(name, FAMILIES[name]) for name in ("Student t", "gamma")),
]
