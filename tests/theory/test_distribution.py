"""The exact distribution, against problems whose terms have a law that is known in closed form."""

import math

import numpy as np
import pytest
from scipy import integrate, special, stats

from iwstats import Problem, theory

PAPER = Problem.paper()
NO_SHIFT = Problem(stats.norm(), stats.norm(), loss="zero_one")
LEVELS = np.array([1e-4, 0.01, 0.2, 0.5, 0.9, 0.9999])
SIZES = [1, 2, 3, 20, 10_000]


def gamma_terms(shape, **changes):
    """With theta = 0 the loss is 1, and here the weight is x / shape."""
    return Problem(stats.gamma(shape), stats.gamma(shape + 1), **{"theta": 0, **changes})


@pytest.mark.parametrize(
    ("n", "expected"),
    [(2, 0.675135), (4, 0.64055), (8, 0.612342), (64, 0.555392), (1024, 0.519676)],
)
def test_the_paper_s_share_of_underestimates(n, expected):
    assert theory.underestimation_probability(PAPER, n) == pytest.approx(expected, abs=2e-6)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("shape", [0.2, 1, 30])
def test_gamma_terms_have_a_gamma_mean(shape, n):
    exact = stats.gamma(n * shape, scale=1 / (n * shape))
    found, t = theory.sampling_distribution(gamma_terms(shape), n), exact.ppf(LEVELS)
    assert found.cdf(t) == pytest.approx(LEVELS, abs=3e-6)
    assert found.pdf(t[2:5]) == pytest.approx(exact.pdf(t[2:5]), rel=3e-3 if n > 1 else 2e-2)


@pytest.mark.parametrize("n", [1, 2, 50])
def test_quantiles_invert_the_cdf(n):
    t = theory.sampling_distribution(gamma_terms(1), n).ppf(LEVELS)
    assert stats.gamma(n, scale=1 / n).cdf(t) == pytest.approx(LEVELS, abs=3e-6)


@pytest.mark.parametrize("n", [1, 2, 3, 7])
def test_uniform_terms_have_the_irwin_hall_law(n):
    found = theory.sampling_distribution(Problem(stats.uniform(), stats.beta(2, 1), theta=0), n)
    t = np.linspace(-0.25, 2.25, 41)
    assert found.cdf(t) == pytest.approx(stats.irwinhall(n).cdf(n * t / 2), abs=3e-6)
    assert found.ppf([0, 1]) == pytest.approx([0, 2], abs=1e-9)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("shape", [0.5, 1e4])
def test_zero_one_loss_mixes_gammas_over_the_count_of_errors(shape, n):
    """A large shape makes the weights nearly constant, and the law a comb."""
    found = theory.sampling_distribution(gamma_terms(shape, theta=1, slope=0, loss="zero_one"), n)
    t, counts = np.array([0, 0.499, 0.5, 0.5001, 0.51, 0.999, 1]), np.arange(1, n + 1)[:, None]
    parts = stats.binom.pmf(counts, n, 0.5) * special.gammainc(counts * shape, n * shape * t)
    assert found.cdf(t) == pytest.approx(0.5**n + parts.sum(axis=0), abs=1e-5)


@pytest.mark.parametrize("n", [8, 400])
def test_weights_that_differ_in_the_sixth_digit_break_the_tie(n):
    """A tie has n/4 errors, and its side is then a matter of the weights alone."""
    chances = [
        theory.underestimation_probability(NO_SHIFT.replace(source=stats.norm(1e-6 * side)), n)
        for side in (1, -1)
    ]
    errors = stats.binom(n, 0.25)
    assert chances == pytest.approx([errors.cdf(n // 4) - errors.pmf(n // 4) / 2] * 2, abs=1e-5)


@pytest.mark.parametrize("index", [1.1, 2])
def test_terms_of_infinite_variance(index):
    problem = Problem(stats.expon(0, 1 - 1 / index), stats.expon(), theta=0)
    term = stats.pareto(index, scale=1 - 1 / index)
    least, t = term.ppf(0), term.ppf([0.01, 0.5, 0.9, 0.999])
    exact = [
        integrate.quad(lambda z, s=s: term.pdf(z) * term.cdf(2 * s - z), least, 2 * s - least)[0]
        for s in t
    ]
    assert theory.sampling_distribution(problem, 2).cdf(t) == pytest.approx(exact, abs=3e-6)


def test_the_far_tail_of_a_long_sum_is_that_of_its_largest_term():
    n, problem = 10_000, Problem(stats.expon(0, 1 / 3), stats.expon(), theta=0)
    t = np.array([20.0, 1e3, 1e9])
    beyond = n * stats.pareto(1.5, scale=1 / 3).sf(n * (t - 1))
    assert 1 - theory.sampling_distribution(problem, n).cdf(t) == pytest.approx(beyond, abs=1e-6)


@pytest.mark.parametrize("n", [1, 4, 100, 10_000])
def test_constant_weights_give_the_binomial_law_with_its_atoms(n):
    found, errors = theory.sampling_distribution(NO_SHIFT, n), stats.binom(n, 0.25)
    counts = errors.ppf(LEVELS)
    assert found.cdf(counts / n) == pytest.approx(errors.cdf(counts), abs=1e-8)
    assert found.cdf((counts - 1e-6) / n) == pytest.approx(errors.cdf(counts - 1), abs=1e-8)
    assert found.ppf(LEVELS) == pytest.approx(counts / n, rel=1e-14, abs=0)
    assert found.pdf(0.25) == 0
    under = errors.cdf(math.ceil(n / 4) - 1)
    assert theory.underestimation_probability(NO_SHIFT, n) == pytest.approx(under, abs=1e-8)


def test_three_errors_cannot_hide_in_the_paper_s_setting():
    found = theory.underestimation_probability(PAPER.replace(loss="zero_one"), 3)
    assert found == pytest.approx((0.5 + math.atan(0.75) / math.pi) ** 3, abs=2e-6)


def histograms(*heights):
    edges = np.arange(len(heights) + 1.0)
    source, target = (stats.rv_histogram((h, edges)) for h in (np.ones(len(heights)), heights))
    return Problem(source, target, theta=0)


def test_several_atoms():
    found = theory.sampling_distribution(histograms(1, 2, 3), 30)
    masses = np.polynomial.Polynomial([1 / 3] * 3) ** 30
    assert found.cdf((30 + np.arange(61)) / 60) == pytest.approx(masses.coef.cumsum(), abs=1e-8)


def test_atoms_beside_a_smooth_part():
    """The weight is 1/2 on half of the source, and uniform from 1/2 to 5/2 on the rest."""

    class Ramp(stats.rv_continuous):
        def _pdf(self, x):
            return np.maximum(0.5, 4 * x - 1.5)

        def _ppf(self, q):
            return np.where(q < 0.25, 2 * q, (3 + np.sqrt(np.abs(32 * q - 7))) / 8)

    found = theory.sampling_distribution(Problem(stats.uniform(), Ramp(a=0, b=1), theta=0), 3)
    t = np.linspace(0.5, 2.5, 25)
    parts = [math.comb(3, k) * stats.irwinhall(k).cdf(1.5 * (t - 0.5)) for k in (1, 2, 3)]
    assert found.cdf(t) == pytest.approx((1 + sum(parts)) / 8, abs=3e-6)


def test_too_many_atoms_are_refused():
    with pytest.raises(theory.UndecidedError, match="atoms are too many to list"):
        theory.underestimation_probability(histograms(*np.sqrt(np.arange(1, 13))), 500)


def test_a_constant_estimate_is_never_under_the_risk():
    problem = Problem(stats.norm(), stats.norm(), theta=0, loss="logistic")
    assert theory.underestimation_probability(problem, 5) == 0
    assert theory.sampling_distribution(problem, 5).ppf(0.3) == pytest.approx(math.log(2))
    assert theory.required_sample_size(problem) == 1


def test_shapes_and_ends():
    found = theory.sampling_distribution(PAPER, 4)
    assert repr(found) == f"SamplingDistribution({PAPER!r}, n=4)"
    assert isinstance(found.cdf(0.7), float)
    assert found.pdf(np.ones((2, 3))).shape == (2, 3)
    assert found.cdf([]).shape == (0,)
    assert found.cdf([-np.inf, -1, 0, 1e300, np.inf]).tolist() == [0, 0, 0, 1, 1]
    assert found.pdf([-np.inf, -1, np.inf]).tolist() == [0, 0, 0]
    assert found.ppf(1) == np.inf


@pytest.mark.parametrize(("rtol", "confidence"), [(0.1, 0.95), (0.5, 0.6), (0.01, 0.99), (3, 0.9)])
def test_the_required_size_is_the_least_that_will_do(rtol, confidence):
    n = np.arange(1, 70_000)
    enough = special.gammainc(n, n * (1 + rtol)) - special.gammainc(n, n * max(1 - rtol, 0))
    found = theory.required_sample_size(gamma_terms(1), rtol=rtol, confidence=confidence)
    assert enough[found - 1] >= confidence - 2e-6
    assert (enough[: found - 1] < confidence + 2e-6).all()


@pytest.mark.parametrize(("rtol", "confidence"), [(0.1, 0.95), (0.2, 0.9), (0.3, 0.5), (0.5, 0.8)])
def test_the_required_size_is_the_first_tooth_of_a_saw(rtol, confidence):
    n = np.arange(1, 2000)
    low, high = np.ceil(n * (1 - rtol) / 4 - 1e-9), np.floor(n * (1 + rtol) / 4 + 1e-9)
    enough = stats.binom.cdf(high, n, 0.25) - stats.binom.cdf(low - 1, n, 0.25) >= confidence
    assert theory.required_sample_size(NO_SHIFT, rtol, confidence) == n[enough][0]


def test_a_weight_that_creeps_up_for_ever_has_no_bound():
    problem = Problem(stats.expon(), stats.expon(0, 1 + 1e-9), theta=0)
    assert theory.sampling_distribution(problem, 1).ppf(1) == np.inf


def test_the_cdf_stays_a_probability():
    found = theory.sampling_distribution(Problem.paper(loss="hinge"), 100)
    values = found.cdf(np.geomspace(0.5, 1e3, 2000))
    assert (values.min(), values.max()) == (0, 1)


@pytest.mark.parametrize("gap", [0.5, 15])
def test_an_atom_is_found_at_any_scale_and_a_quantile_beside_it_stays_off_it(gap):
    """Under 0 the weight is exp(-gap), and from there it rises as exp(2x)."""
    found = theory.sampling_distribution(Problem(stats.laplace(), stats.laplace(gap), theta=0), 1)
    assert found.cdf(math.exp(-gap) * np.array([1 - 1e-9, 1])) == pytest.approx([0, 0.5], abs=3e-6)
    assert found.ppf([0.4, 0.6]) == pytest.approx(math.exp(-gap) / np.array([1, 0.64]), rel=1e-5)


PLANE = Problem(stats.multivariate_normal([0, 0]), stats.multivariate_normal([0, 0]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.sampling_distribution(PLANE, 2), "one dimension: use iwstats.simulate$"),
        (lambda: theory.required_sample_size(PLANE), "use iwstats.simulate$"),
        (lambda: theory.sampling_distribution(PAPER, 0), "^n must be at least 1"),
        (lambda: theory.sampling_distribution(PAPER, 1e8), "^n is limited to 10,000,000"),
        (lambda: theory.sampling_distribution(None, 2), "^problem must be"),
        (lambda: theory.sampling_distribution(PAPER, 2).cdf(np.nan), "^t must be a number"),
        (lambda: theory.sampling_distribution(PAPER, 2).pdf("a"), "^t must hold real numbers"),
        (lambda: theory.sampling_distribution(PAPER, 2).ppf([0, 1.5]), "^q must .* not 1.5$"),
        (lambda: theory.sampling_distribution(PAPER, 2).ppf(-0.5), "^q must be from 0 to 1"),
        (lambda: theory.required_sample_size(PAPER, rtol=0), "^rtol must be above 0"),
        (lambda: theory.required_sample_size(PAPER, confidence=0), "^confidence must be above 0"),
        (lambda: theory.required_sample_size(PAPER, confidence=1), "^confidence must be under"),
        (lambda: theory.required_sample_size(NO_SHIFT, rtol=1e-4), "limit of 10,000,000: raise"),
        (
            lambda: theory.required_sample_size(Problem(stats.cauchy(), stats.cauchy())),
            "^the target risk is infinite",
        ),
        (
            lambda: theory.sampling_distribution(Problem(stats.beta(1, 0.1), stats.uniform()), 2),
            "source's density is too rough$",
        ),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
