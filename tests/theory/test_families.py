"""SciPy's continuous families: where each has its mass, and which moments its tails allow."""

import math

import numpy as np
import pytest
from scipy import stats
from scipy.stats._distr_params import distcont

from iwstats import Problem, theory

from suite import DEEP

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:scipy")

# The order under which a family's own moments are finite, from its shapes. The rest have them all.
POWER_TAILS = {
    "alpha": lambda a: 1,
    "betaprime": lambda a, b: b,
    "burr": lambda c, d: c,
    "burr12": lambda c, d: c * d,
    "cauchy": lambda: 1,
    "crystalball": lambda beta, m: m - 1,
    "dpareto_lognorm": lambda u, s, a, b: a,
    "f": lambda dfn, dfd: dfd / 2,
    "fisk": lambda c: c,
    "foldcauchy": lambda c: 1,
    "genextreme": lambda c: -1 / c if c < 0 else math.inf,
    "gengamma": lambda a, c: -a * c if c < 0 else math.inf,
    "genpareto": lambda c: 1 / c if c > 0 else math.inf,
    "halfcauchy": lambda: 1,
    "invgamma": lambda a: a,
    "invweibull": lambda c: c,
    "jf_skew_t": lambda a, b: 2 * min(a, b),
    "kappa3": lambda a: a,
    "kappa4": lambda h, k: -1 / k if k < 0 else -1 / (h * k) if h < 0 < k else math.inf,
    "landau": lambda: 1,
    "levy": lambda: 0.5,
    "levy_l": lambda: 0.5,
    "loglaplace": lambda c: c,
    "lomax": lambda c: c,
    "mielke": lambda k, s: s,
    "ncf": lambda dfn, dfd, nc: dfd / 2,
    "nct": lambda df, nc: df,
    "pareto": lambda b: b,
    "rel_breitwigner": lambda rho: 3,
    "skewcauchy": lambda a: 1,
    "t": lambda df: df,
}
TOO_SLOW = {"levy_stable", "studentized_range", "ksone", "kstwo"}
FAMILIES = [(name, tuple(shapes)) for name, shapes in distcont if name not in TOO_SLOW]
FAMILIES += [("pearson3", (2,)), ("pearson3", (0,)), ("vonmises", (0.01,))]
STRETCHES = np.geomspace(0.3, 4, 12 if DEEP else 2)
FAMILIES += [
    (name, tuple(float(stretch * shape) for shape in shapes))
    for name, shapes in distcont
    if name in POWER_TAILS and shapes and name not in ("crystalball", "skewcauchy")
    for stretch in STRETCHES
]
each_family = pytest.mark.parametrize(("name", "shapes"), FAMILIES, ids=str)


@each_family
def test_the_tail_index_is_the_known_one(name, shapes):
    domain = getattr(stats, name)(*shapes)
    expected = POWER_TAILS[name](*shapes) / 2 if name in POWER_TAILS else math.inf
    problem = Problem(domain, domain)
    if name in ("ncf", "nct") and expected > 20:
        # SciPy's density underflows before so steep a power has settled to six digits.
        assert theory.has_moment(problem, 0.999 * expected)
        assert not theory.has_moment(problem, 1.001 * expected)
    else:
        assert theory.tail_index(problem) == pytest.approx(expected, rel=1e-6)


@each_family
def test_the_support_is_where_the_mass_is(name, shapes):
    distribution = getattr(stats, name)(*shapes, loc=0.5, scale=2)
    problem = Problem(distribution, distribution, theta=0)
    assert theory.target_risk(problem) == pytest.approx(1, rel=1e-6)
    # An end at infinity has mass toward it, until the density underflows.
    domain = problem.source_domain
    centre, spread = domain.bulk
    for end in filter(math.isinf, domain.support):
        x = centre + math.copysign(spread, end) * np.geomspace(0.1, 1e4, 2000)
        logs = domain.logpdf(x)
        assert logs[-1] > -np.inf or logs[logs > -np.inf][-1] < -100


@each_family
def test_the_density_is_scipys(name, shapes):
    distribution = getattr(stats, name)(*shapes, loc=0.5, scale=2)
    x = distribution.ppf([0.01, 0.3, 0.9])
    found = Problem(distribution, distribution).source_domain.logpdf(x)
    assert found == pytest.approx(distribution.logpdf(x), abs=1e-9)


class Faint(stats.rv_continuous):
    """Pareto's distribution, by a density that turns subnormal and then underflows."""

    def _pdf(self, x, b):
        return b * x ** (-b - 1)

    def _ppf(self, q, b):
        return (1 - q) ** (-1 / b)


class Tempered(stats.rv_continuous):
    """A power tail that is cut off, but only at x = 1e9."""

    def _pdf(self, x):
        return 2.5 * x**-3.5 * np.exp(-x / 1e9)

    def _ppf(self, q):
        return (1 - q) ** -0.4


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
@pytest.mark.parametrize("shape", [2.5, 3.1, 7, 20])
def test_subnormal_densities_are_not_read_as_curvature(shape, scale):
    domain = Faint(a=1)(shape, scale=scale)
    assert theory.tail_index(Problem(domain, domain, 1 / scale)) == pytest.approx(shape / 2)


@pytest.mark.parametrize("family", [stats.pareto, stats.loglaplace])
def test_a_power_tail_has_no_skewness_past_its_index(family):
    for domain in family(2.5), stats.make_distribution(family)(**{family.shapes: 2.5}):
        problem = Problem(domain, domain)
        assert theory.tail_index(problem) == 1.25
        assert theory.moments(problem).variance == math.inf


def test_a_true_cut_off_is_not_taken_for_noise():
    assert theory.has_moment(Problem(Tempered(a=1), Tempered(a=1)), 3)
