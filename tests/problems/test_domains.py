import math
import re
import time
from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats

from iwstats import Problem, theory
from iwstats.definitions.domains import as_domain
from iwstats.definitions.overlap import check_overlap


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
    assert repr(Problem(normal, stats.norm())).startswith("Problem(stats.norm(1.0, 2.0), ")


def test_a_family_with_no_shapes_needs_no_freezing():
    assert domain(stats.laplace).text == "stats.laplace(0.0, 1.0)"


def test_parameters_come_in_scipys_order():
    assert domain(stats.beta(2, scale=5, b=3)).text == "stats.beta(2.0, 3.0, 0.0, 5.0)"


def test_the_text_of_a_multivariate_normal():
    found = domain(plane([[4, 2], [2, 10]], mean=[1, 2]))
    assert found.text == "stats.multivariate_normal([1.0, 2.0], [[4.0, 2.0], [2.0, 10.0]])"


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


@pytest.mark.parametrize(
    "frozen",
    [
        stats.uniform(1, 2),
        stats.expon(1, 2),
        stats.cauchy(1, 2),
        stats.lognorm(0.5, 1, 2),
        *(stats.weibull_min(shape, 1, 2) for shape in (0.5, 1, 3)),
        *(stats.beta(a, b, 1, 2) for a, b in ((0.5, 0.5), (1, 1), (2, 5))),
        *(stats.triang(mode, 1, 2) for mode in (0, 0.25, 1)),
    ],
)
@np.errstate(all="ignore")
def test_log_densities_are_scipys_at_the_edges_and_beyond(frozen):
    x = np.array([-1e200, 0, 1, 1 + 2.0**-40, 1.5, 3 - 2.0**-40, 3, 4, 1e200])
    assert domain(frozen).logpdf(x) == pytest.approx(frozen.logpdf(x), rel=1e-12, abs=1e-14)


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


@pytest.mark.parametrize(
    "source", [stats.kstwobign(), stats.dgamma(2)], ids=["underflow", "one zero"]
)
def test_what_only_looks_like_a_gap_is_allowed(source):
    assert -np.inf in domain(source).logpdf([0, 50])
    check_overlap(domain(source), domain(stats.expon()))


class ByCdf(stats.rv_continuous):
    """SciPy differentiates this numerically, which far out gives zero or noise by turns."""

    def _cdf(self, x):
        return stats.logistic.cdf(x)


def test_noise_in_a_far_tail_is_neither_a_gap_nor_an_edge():
    assert Problem(ByCdf()(0, 1.2), stats.norm()).source_domain.support == (-math.inf, math.inf)


class Laborious(stats.rv_continuous):
    """Spends a millisecond on each value."""

    def _pdf(self, x):
        until = time.thread_time() + 1e-3 * x.size
        while time.thread_time() < until:
            pass
        return stats.norm.pdf(x)


ARRAYS = "has array parameters: use stats.multivariate_normal for those"
TOO_SLOW = (
    "has a density that is too slow to work out at the 100,000 points needed: "
    "use a stats.rv_histogram of it, or a Population of draws from it"
)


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
        (stats.norm([0, 1]), ARRAYS),
        (stats.norm(math.nan), "must have a finite mean or location, not nan"),
        (stats.norm(0, -1), "must have a positive, finite spread, not -1.0"),
        (stats.norm(0, math.inf), "must have a positive, finite spread, not inf"),
        (stats.t(-1), "has shape parameters that t forbids: [-1.0]"),
        (plane(1, mean=[0, math.nan]), "must have a finite mean and covariance"),
        (plane([[1, 0.5], [0, 1]]), "must have a symmetric covariance"),
        *(
            (singular, "must have a positive definite covariance")
            for singular in (
                plane([[1, 1], [1, 1]]),
                plane([[2, 2], [2, 2]]),
                plane([[2e-9, 2], [2, 2e9]]),
                plane([[1, 0], [0, 0]]),
                plane([[2, 1, 3], [1, 5, 6], [3, 6, 9]], mean=[0, 0, 0]),
            )
        ),
        (stats.norm(1j), "must have real parameters, not [1j, 1]"),
        (stats.Uniform(a=[0, 1], b=2), ARRAYS),
        (stats.Uniform(a=1, b=0), "has parameters that SciPy forbids: stats.Uniform(a=nan, b=nan)"),
        (stats.levy_stable(1.8, 0), TOO_SLOW),
        (stats.studentized_range(3, 10), TOO_SLOW),
        (Laborious(), TOO_SLOW),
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


def test_columns_of_very_different_scales_are_not_singular():
    cov = stats.Covariance.from_cholesky([[1e-9, 0], [1e9, 1e9]])
    assert domain(stats.multivariate_normal(cov=cov)).dimension == 2


class Unstated(stats.rv_continuous):
    """A gamma distribution from 0.1 on, which claims the whole line."""

    def _pdf(self, x, k):
        return stats.gamma.pdf(x, k, 0.1)

    def _ppf(self, q, k):
        return stats.gamma.ppf(q, k, 0.1)


@pytest.mark.parametrize(
    ("distribution", "support"),
    [
        (stats.pearson3(2), (-1, math.inf)),
        (stats.pearson3(-0.01, 1, 2), (-math.inf, 401)),
        (stats.vonmises(1, 1), (1 - math.pi, 1 + math.pi)),
        (histogram(0, 1, 0, 1, 0), (1, 4)),
        (stats.make_distribution(stats.pearson3)(skew=1), (-2, math.inf)),
        *((Unstated()(k), (0.1, math.inf)) for k in (0.5, 1, 1.1, 20)),
    ],
)
def test_a_support_that_is_stated_too_wide_is_narrowed(distribution, support):
    found = domain(distribution)
    assert found.support == support
    outside = np.add(support, [-1, 1])
    assert found.logpdf(outside[np.isfinite(outside)]).max() == -np.inf
    assert found.cdf(outside) == pytest.approx([0, 1], abs=1e-6)
    with pytest.raises(ValueError, match=r"widen the source$"):
        Problem(distribution, stats.norm(0, 2))


def test_a_von_mises_target_is_one_turn_of_the_circle():
    one, other = (Problem(stats.norm(0, 2), f(1)) for f in (stats.vonmises, stats.vonmises_line))
    assert astuple(theory.moments(one)) == pytest.approx(astuple(theory.moments(other)), rel=1e-12)


NORMAL = stats.Normal()
TWINS = [
    (2 * NORMAL + 1, stats.norm(1, 2)),
    (stats.Uniform(a=-1, b=2), stats.uniform(-1, 3)),
    (stats.truncate(NORMAL, -1, math.inf), stats.truncnorm(-1, math.inf)),
    (stats.make_distribution(stats.t)(df=15), stats.t(15)),
    (stats.make_distribution(stats.uniform)(), stats.uniform()),
    (stats.make_distribution(stats.gamma)(a=0.8) - 1, stats.gamma(0.8, -1)),
    (stats.exp(NORMAL / 4), stats.lognorm(0.25)),
    (abs(NORMAL), stats.halfnorm()),
    (NORMAL**2, stats.chi2(1)),
    (
        stats.Mixture([stats.Uniform(a=0, b=1), stats.Uniform(a=2, b=3)], weights=[1 / 3, 2 / 3]),
        histogram(1, 0, 2),
    ),
]


@pytest.mark.parametrize(("variable", "frozen"), TWINS)
def test_a_random_variable_gives_what_its_frozen_twin_does(variable, frozen):
    def figures(distribution):
        shifted = Problem(stats.cauchy(), distribution)
        unshifted = Problem(distribution, distribution, loss="hinge")
        return [
            *astuple(theory.moments(shifted))[:2],
            *astuple(theory.moments(unshifted, 3, estimator="self_normalized")),
            theory.underestimation_probability(shifted, 3),
        ]

    assert figures(variable) == pytest.approx(figures(frozen), rel=1e-5)


def test_a_narrow_and_distant_component_of_a_mixture_is_not_missed():
    mixture = stats.Mixture([NORMAL, stats.Normal(mu=300, sigma=1e-3)], weights=[0.999, 0.001])
    risk = theory.target_risk(Problem(mixture, mixture, theta=1, slope=0))
    assert risk == pytest.approx(1 + 0.999 + 0.001 * 300**2)


@pytest.mark.parametrize("distribution", [*(pair[0] for pair in TWINS), histogram(1, 3)(2, 0.1)])
def test_the_text_rebuilds_the_distribution(distribution):
    found = domain(distribution)
    x = found.ppf([0.1, 0.6, 0.9])
    assert domain(eval(found.text)).logpdf(x) == pytest.approx(found.logpdf(x), rel=1e-14)


def test_the_text_of_a_users_distribution_says_what_to_fill_in():
    found = domain(Split(a=0, b=3, name="norm")(1, 2))
    assert found.text == "<fill in: your Split distribution>(1.0, 2.0)"
    assert found.logpdf(2) == pytest.approx(math.log(0.25))
