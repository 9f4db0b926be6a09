"""The theory of a population, against exact fractions and sums over all data sets."""

import math
from dataclasses import astuple
from fractions import Fraction
from functools import lru_cache

import numpy as np
import pytest
from scipy import special, stats

from iwstats import Population, theory

from suite import SEED


def generator():
    return np.random.default_rng(SEED)


@pytest.mark.parametrize(
    ("loss", "selection"),
    [
        ([0, 1, 1, 4], [4, 2, 1, 1]),
        ([-3, 0.5, 2, -1], [1e-6, 1, 0.3, 0.01]),
        ([1, 2, 1], [1, 0.5, 1e-120]),
        ([1e6, -1e6, 1], [3, 7, 1]),
    ],
)
def test_the_moments_are_the_exact_sums(loss, selection):
    population, size = Population(loss, selection), len(loss)
    loss = [Fraction(value) for value in loss]
    source = [Fraction(value) / sum(map(Fraction, selection)) for value in selection]
    laws = {
        "weighted": (source, [x / (size * p) for x, p in zip(loss, source, strict=True)]),
        "unweighted": (source, loss),
        "target": ([Fraction(1, size)] * size, loss),
    }
    assert theory.target_risk(population) == pytest.approx(float(sum(loss) / size), rel=1e-12)
    for estimator, (masses, values) in laws.items():
        masses, values = np.array(masses), np.array(values)
        mean = masses @ values
        variance, third = (masses @ (values - mean) ** k for k in (2, 3))
        skewness = float(third / variance) / math.sqrt(variance * 4)
        found = astuple(theory.moments(population, 4, estimator=estimator))
        assert found == pytest.approx((float(mean), float(variance / 4), skewness), rel=1e-9)


def test_selecting_by_the_loss_leaves_no_variance():
    loss = generator().random(100)
    population = Population(loss, 0.3 * loss)
    assert theory.moments(population).variance == 0
    assert theory.underestimation_probability(population, 3) == 0
    assert theory.required_sample_size(population) == 1


def test_the_measures_of_the_shift():
    population = Population([0, 1, 1, 4], [4, 2, 1, 1])
    assert (theory.tail_index(population), theory.has_moment(population, 50)) == (math.inf, True)
    found = [theory.renyi_divergence(population, k) for k in (1, 1 + 1e-12, 2, math.inf)]
    assert found == pytest.approx(np.log([2**0.25, 2**0.25, 1.375, 2]), rel=1e-11)


@lru_cache(maxsize=2)
def all_sums(population, n):
    """By repeated convolution, joining sums that agree to ten places."""
    terms, sums, masses = population.weights * population.loss, np.zeros(1), np.ones(1)
    for _ in range(n):
        outer = np.add.outer(sums, terms).ravel()
        _, first, index = np.unique(outer.round(10), return_index=True, return_inverse=True)
        sums = outer[first]
        masses = np.bincount(index, np.outer(masses, population.probabilities).ravel())
    return sums, masses


def exact_cdf(population, n, t, side="right"):
    (one, one_mass), (other, other_mass) = (all_sums(population, k) for k in (n // 2, n - n // 2))
    edges = n * np.asarray(t)[:, None] + (1e-9 if side == "right" else -1e-9) - one
    return np.append(0, other_mass.cumsum())[np.searchsorted(other, edges)] @ one_mass


def mild(rng, size):
    return rng.uniform(0.1, 1, size)


TABLES = {
    "a few rows": (lambda rng: (rng.exponential(size=6), mild(rng, 6)), [1, 2, 3, 12]),
    "no shift": (lambda rng: (rng.exponential(size=8), np.ones(8)), [8]),
    "many rows": (lambda rng: (rng.lognormal(size=300), mild(rng, 300)), [1, 2, 4]),
    "rare errors": (lambda rng: (np.arange(120) < 12, mild(rng, 120)), [2, 12]),
    "many rare errors": (lambda rng: (np.arange(800) < 400, mild(rng, 800)), [2]),
    "both signs": (lambda rng: (rng.normal(size=25), mild(rng, 25)), [2, 6]),
    "rewards": (lambda rng: (-rng.lognormal(size=25), rng.lognormal(size=25)), [1, 6]),
    "counts": (lambda rng: (rng.poisson(3, 60) - 2, rng.choice([0.2, 0.7], 60)), [3, 40]),
    "strata": (lambda rng: (rng.poisson(2, 40), rng.choice(mild(rng, 2), 40)), [5, 90]),
    "three strata": (
        lambda rng: (rng.integers(-1, 3, 40) / 10, rng.choice(mild(rng, 3), 40)),
        [24],
    ),
    "five strata": (lambda rng: (rng.poisson(1, 60), rng.choice(mild(rng, 5), 60)), [8]),
}


@pytest.mark.parametrize(("kind", "n"), [(kind, n) for kind in TABLES for n in TABLES[kind][1]])
def test_the_distribution_counts_each_atom_and_tie(kind, n):
    rng = generator()
    population = Population(*TABLES[kind][0](rng))
    rows = rng.choice(len(population.loss), (10, n), p=population.probabilities)
    atoms = (population.weights * population.loss)[rows].mean(axis=1)
    t = np.concatenate([atoms, atoms - 1e-7, [-1e9, 0, 1e9]])
    found = theory.sampling_distribution(population, n)
    assert found.cdf(t) == pytest.approx(exact_cdf(population, n, t), abs=1e-4)
    under = exact_cdf(population, n, [population.risk()], "left")[0]
    assert theory.underestimation_probability(population, n) == pytest.approx(under, abs=1e-4)
    levels = np.array([0.05, 0.5, 0.95])
    quantiles = found.ppf(levels)
    assert (exact_cdf(population, n, quantiles) > levels - 1e-4).all()
    assert (exact_cdf(population, n, quantiles, "left") < levels + 1e-4).all()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("n", [2, 30, 10_000])
def test_a_large_table_of_exponential_losses_has_a_gamma_mean(n, sign):
    edges = np.linspace(0, 1, 200_001)
    # Each row is the mean of its slice of the law.
    loss = np.diff(edges + special.xlog1py(1 - edges, -edges)) * 200_000
    found = theory.sampling_distribution(Population(sign * loss, np.ones(len(loss))), n)
    levels = np.array([0.01, 0.3, 0.9])
    t = sign * stats.gamma(n, scale=1 / n).ppf(levels)
    assert found.cdf(t) == pytest.approx(levels if sign > 0 else 1 - levels, abs=1e-4)


def test_a_rare_term_far_below_the_rest():
    rng = generator()
    loss = np.append(rng.normal(size=40), [-1, 2])
    population = Population(loss, np.append(mild(rng, 40), [1e-5, 1e-6]))
    t = np.array([-0.3, 0, 0.2])
    found = theory.sampling_distribution(population, 6).cdf(t)
    assert found == pytest.approx(exact_cdf(population, 6, t), abs=1e-4)


@pytest.mark.parametrize(
    ("loss", "selection", "n"),
    [
        (np.arange(60) % 3, 1 + 1e-5 * np.sin(np.arange(60)), 5),
        (stats.lognorm.ppf(np.linspace(0, 0.998, 2000), 2).round(1), 1 + np.arange(2000) % 9, 3),
    ],
    ids=["weights that differ in the fifth digit", "light sums that tie"],
)
def test_steps_too_steep_for_a_lattice_are_decided_in_a_small_sample(loss, selection, n):
    population = Population(loss, selection)
    terms = population.weights * population.loss
    t = np.append(
        terms[np.arange(9 * n) * 37 % len(terms)].reshape(9, n).mean(axis=1), population.risk()
    )
    found = theory.sampling_distribution(population, n).cdf(t)
    assert found == pytest.approx(exact_cdf(population, n, t), abs=1e-4)


def test_a_huge_rare_negative_term_does_not_blur_the_atoms():
    population = Population([1, -1, 1e-12], [1, 1e-9, 1])
    t = population.weights[0] / 3 * np.array([1 - 1e-9, 1 + 1e-9])
    assert theory.sampling_distribution(population, 3).cdf(t) == pytest.approx([0.125, 0.5])


@pytest.mark.parametrize("loss", [[-0.1, -0.2, 0.3], [-0.3, -0.7, 0], [-0.3, 0.1 + 0.2, math.pi]])
def test_terms_that_cancel_tie_with_zero(loss):
    population = Population(loss, np.ones(3))
    found = theory.sampling_distribution(population, 6).cdf([-1e-6, 0])
    assert found == pytest.approx(exact_cdf(population, 6, [-1e-6, 0]), abs=1e-12)


@pytest.mark.parametrize("n", [4, 10**7])
def test_zero_one_loss_with_no_shift_is_binomial(n):
    population = Population([1, 0, 0, 0], [0.3] * 4)
    under = stats.binom.cdf(n / 4 - 1, n, 0.25)
    assert theory.underestimation_probability(population, n) == pytest.approx(under, abs=1e-8)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("rows", "rtol"), [(4, 0.1), (200, 0.5)])
def test_the_required_size_is_the_first_tooth_of_a_saw(rows, rtol, sign):
    n = np.arange(1, 10_000)
    low, high = np.ceil(n * (1 - rtol) / rows - 1e-9), np.floor(n * (1 + rtol) / rows + 1e-9)
    enough = stats.binom.cdf(high, n, 1 / rows) - stats.binom.cdf(low - 1, n, 1 / rows) >= 0.95
    population = Population(sign * (np.arange(rows) == 0), np.ones(rows))
    assert theory.required_sample_size(population, rtol) == n[enough][0]


def test_two_points_can_do_where_ten_cannot():
    assert theory.required_sample_size(Population([0, 2], [1, 1]), 0.1, confidence=0.5) == 2


def test_a_risk_of_zero_has_no_relative_error():
    with pytest.raises(ValueError, match=r"^the target risk is 0"):
        theory.required_sample_size(Population([-1, 1], [1, 2]))


def test_a_step_too_steep_to_resolve_is_refused():
    weights = 1 + 1e-8 * generator().normal(size=4000)
    with pytest.raises(theory.UndecidedError, match=r"rises so steeply: use iwstats\.simulate$"):
        theory.underestimation_probability(Population(np.arange(4000) < 2000, weights), 1000)


def test_a_quantile_on_such_a_step_is_still_found():
    """It is stated to 0.1% of its distance from the lower end, which is 10."""
    weights = 1 + 1e-8 * generator().normal(size=4000)
    found = theory.sampling_distribution(Population(10 + (np.arange(4000) < 2000), weights), 1000)
    levels = np.linspace(0.05, 0.95, 19)
    expected = 10 + stats.binom.ppf(levels, 1000, 0.5) / 1000
    assert found.ppf(levels) == pytest.approx(expected, abs=1e-3 * 0.5)


def test_one_of_many_rare_errors_is_an_atom_of_the_estimate():
    n, population = 8, Population(np.arange(8000) < 400, mild(generator(), 8000))
    errors = population.probabilities[:400]
    t, found = population.weights[:400] / n, theory.sampling_distribution(population, n)
    alone = n * errors * (1 - errors.sum()) ** (n - 1)
    heavy = np.argsort(-errors)[::40]
    assert found.cdf(t[heavy]) - found.below(t[heavy]) == pytest.approx(alone[heavy], abs=1e-4)
