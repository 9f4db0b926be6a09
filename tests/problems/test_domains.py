import math
import re

import numpy as np
import pytest
from scipy import stats

from iwstats.definitions.domains import as_domain, check_overlap, parameters


def domain(distribution):
    return as_domain("source", distribution)


def histogram(*counts):
    return stats.rv_histogram((counts, np.arange(len(counts) + 1.0)))


def plane(cov, mean=(0, 0)):
    return stats.multivariate_normal(mean, cov, allow_singular=True)


@pytest.mark.parametrize(
    "normal",
    [
        stats.norm(1, 2),
        stats.norm(scale=2, loc=1),
        stats.Normal(mu=1, sigma=2),
        stats.multivariate_normal([1], [[4]]),
    ],
)
def test_every_spelling_of_a_normal_is_the_same_domain(normal):
    found = domain(normal)
    assert (found.text, found.dimension) == ("stats.norm(1.0, 2.0)", 1)
    assert (found.gaussian.mean.tolist(), found.gaussian.factor.tolist()) == ([1], [[2]])
    assert (found.bulk, found.poles) == ((1, 2), [])


def test_a_family_with_no_shapes_needs_no_freezing():
    assert domain(stats.laplace).text == "stats.laplace(0.0, 1.0)"


def test_parameters_come_in_scipys_order():
    assert parameters(stats.beta(2, scale=5, b=3)) == (2, 3, 0, 5)


def test_a_multivariate_normal_keeps_its_cholesky_factor():
    found = domain(plane([[4, 2], [2, 10]], mean=[1, 2]))
    assert found.text == "stats.multivariate_normal([1.0, 2.0], [[4.0, 2.0], [2.0, 10.0]])"
    assert found.gaussian.factor.tolist() == [[2, 0], [1, 3]]
    assert (found.dimension, found.univariate) == (2, None)


def test_a_tiny_difference_of_covariances_keeps_its_digits():
    tiny = 2.0**-40
    wide, narrow = (domain(stats.norm(0, spread)).gaussian for spread in (1 + tiny, 1))
    assert wide.covariance_over(narrow).item() == 2 * tiny + tiny**2
    wide, narrow = (domain(plane([[2, c], [c, 3]])).gaussian for c in (1 + tiny, 1))
    assert wide.covariance_over(narrow).tolist() == [[0, tiny], [tiny, 0]]


@pytest.mark.parametrize(
    ("family", "far"),
    [
        (stats.norm, -2e6 - math.log(math.tau) / 2),
        (stats.laplace, -2000 - math.log(2)),
        (stats.moyal, -1000 - math.log(math.tau) / 2),
        (stats.hypsecant, -2000 + math.log(2 / math.pi)),
        (stats.logistic, -2000),
    ],
)
def test_log_densities_are_scipys_and_do_not_underflow(family, far):
    found, x = domain(family(1, 3)), np.linspace(-9, 9, 7)
    assert found.logpdf(x) == pytest.approx(family(1, 3).logpdf(x), rel=1e-13)
    assert found.logpdf(6001) == pytest.approx(far - math.log(3), rel=1e-13)


def test_the_bulk_exists_without_moments():
    assert domain(stats.cauchy(3, 2)).bulk == pytest.approx((3, 4))


@pytest.mark.parametrize(
    ("distribution", "poles"),
    [
        (stats.laplace(1), []),
        (stats.expon(1), [1]),
        (stats.gamma(2, 1), [1]),
        (stats.uniform(1, 2), [1, 3]),
        (stats.pareto(3), [1]),
        (stats.dgamma(2, 1), [1]),
        (stats.dgamma(0.5, 1), [1]),
    ],
)
def test_poles_are_where_a_density_ends_vanishes_or_blows_up(distribution, poles):
    assert domain(distribution).poles == poles


def test_landmarks_frame_the_bulk_and_mark_each_jump():
    steps = [1, 2, 4, 8, 16, 32, 64, 128]
    assert (domain(stats.norm(3, 2)).landmarks - 3).tolist() == sorted(
        [0, *steps, *(-step for step in steps)]
    )
    assert {10, 13, 16, 19} <= set(domain(histogram(1, 5, 2)(10, 3)).landmarks)


class Split(stats.rv_continuous):
    """Uniform on (0, 1) and (2, 3)."""

    def _pdf(self, x):
        return np.where(np.abs(x - 1.5) > 0.5, 0.5, 0)

    def _ppf(self, q):
        return 2 * q + (q > 0.5)


@pytest.mark.parametrize(
    ("source", "near"),
    [
        (histogram(1, 0, 1), r"1\.\d+"),
        (histogram(0, 1, 1), r"0\.\d+"),
        (Split(a=0, b=3), r"1\.\d+"),
    ],
)
def test_a_gap_in_the_source_is_refused_only_under_the_target(source, near):
    check_overlap(domain(source), domain(stats.uniform(2, 1)))
    with pytest.raises(
        ValueError,
        match=f"^target has mass near {near} but source has none there, "
        "so no weights can correct the shift: fill the gap in the source$",
    ):
        check_overlap(domain(source), domain(stats.uniform(0, 3)))


@pytest.mark.parametrize("source", [stats.rice(1), stats.dgamma(2)], ids=["underflow", "one zero"])
def test_what_only_looks_like_a_gap_is_allowed(source):
    assert -np.inf in domain(source).logpdf([0, 50])
    check_overlap(domain(source), domain(stats.expon()))


def not_a_distribution(kind):
    return (
        "must be a frozen continuous SciPy distribution such as stats.norm(0, 1) or "
        f"stats.multivariate_normal(mean, cov), not a {kind}"
    )


@pytest.mark.parametrize(
    ("distribution", "message"),
    [
        (0.75, not_a_distribution("float")),
        (stats.t, not_a_distribution("t_gen")),
        (stats.poisson(2), not_a_distribution("rv_discrete_frozen")),
        (stats.norm([0, 1]), "has array parameters: use stats.multivariate_normal for those"),
        (stats.norm(math.nan), "must have a finite mean or location, not nan"),
        (stats.norm(0, -1), "must have a positive, finite spread, not -1.0"),
        (stats.norm(0, math.inf), "must have a positive, finite spread, not inf"),
        (stats.t(-1), "has shape parameters that t forbids: [-1.0]"),
        (plane(1, mean=[0, math.nan]), "must have a finite mean and covariance"),
        (plane([[1, 0.5], [0, 1]]), "must have a symmetric covariance"),
        (plane([[1, 1], [1, 1]]), "must have a positive definite covariance"),
    ],
)
def test_bad_distributions_are_refused(distribution, message):
    with pytest.raises(ValueError, match=f"^source {re.escape(message)}$"):
        domain(distribution)


def test_the_dimension_is_limited():
    def standard(dimension):
        return stats.multivariate_normal(cov=stats.Covariance.from_diagonal(np.ones(dimension)))

    assert domain(standard(1000)).dimension == 1000
    with pytest.raises(ValueError, match=r"^source is limited to 1000 dimensions, not 1001$"):
        domain(standard(1001))
