"""The parts of the exact distribution, on laws that are small enough to work out by hand."""

import numpy as np
import pytest
from scipy import fft, optimize, stats

from iwstats import Problem, theory
from iwstats.theory import distribution, lattice, law, sums
from iwstats.theory.law import Law, Segments

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def segments(*rows):
    return Segments(*np.reshape(np.array(rows, float), (-1, 3)).T)


def made(atoms, smooth):
    return Law(segments(*((v, v, mass) for v, mass in atoms)), segments(*smooth), (0, np.inf))


def law_of(problem):
    return distribution._law(problem.replace())


UNIFORM = made([], [(x / 1000, (x + 1) / 1000, 1e-3) for x in range(1000)])


@pytest.mark.parametrize("loss", ["squared", "zero_one", "hinge", "logistic"])
@pytest.mark.parametrize("source", [stats.norm(0.3, 0.95), stats.t(7)])
def test_a_term_s_law_has_the_moments_of_the_formulas(source, loss):
    problem = Problem.paper(source=source, loss=loss)
    whole, exact = law_of(problem).whole, theory.moments(problem)
    squares = (whole.middle - exact.mean) ** 2 + (whole.high - whole.low) ** 2 / 12
    assert whole.total == pytest.approx(1, abs=1e-14)
    assert whole.mass @ whole.middle == pytest.approx(exact.mean, rel=1e-10)
    assert whole.mass @ squares == pytest.approx(exact.variance, rel=1e-9)
    assert len(whole.mass) < 14_000


def test_the_tail_is_resolved_relatively_and_no_far_cell_reaches_under_the_least_term():
    found = law_of(Problem.paper(loss="logistic"))
    smooth = found.smooth
    far = (smooth.low > 1) & (smooth.mass > 1e-15)
    assert 1.04 < (smooth.high / smooth.low)[far].max() < 1.051
    assert smooth.low.min() == pytest.approx(found.support[0], rel=1e-7)


def test_terms_under_the_median_are_left_coarse():
    """A Cauchy source gives weights that fall to nothing, through hundreds of decades."""
    smooth = law_of(Problem(stats.cauchy(), stats.norm(), loss="zero_one")).smooth
    ratios = smooth.high / np.maximum(smooth.low, 1e-300)
    assert ratios[smooth.high < 1e-3].max() > 1.5


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_atoms_are_found_at_any_scale(scale):
    found = law_of(Problem(stats.laplace(), stats.laplace(abs(np.log(scale)) + 1), theta=0))
    weight = np.exp(abs(np.log(scale)) + 1)
    assert found.atoms.low[0] == pytest.approx(1 / weight)
    assert found.atoms.mass[0] == pytest.approx(0.5, abs=1e-6)
    assert found.support[0] == pytest.approx(1 / weight)


def test_a_weight_that_creeps_up_for_ever_has_no_bound():
    assert law_of(Problem(stats.norm(0, 0.9999), stats.norm(), theta=0)).support[1] == np.inf
    assert law_of(Problem(stats.expon(), stats.expon(0, 1 + 1e-9), theta=0)).support[1] == np.inf


def test_a_law_of_too_many_cells_is_refused(monkeypatch):
    monkeypatch.setattr(law, "_MOST_CELLS", 100)
    with pytest.raises(theory.UndecidedError, match=r"^the distribution .* are too rough$"):
        law_of(Problem.paper())


def test_a_source_with_a_gap_is_refused():
    gapped = stats.rv_histogram(([1, 0, 1], [0, 1, 2, 3]))
    with pytest.raises(ValueError, match="source has none there"):
        theory.sampling_distribution(Problem(gapped, stats.uniform(0, 3)), 2)


@pytest.mark.parametrize("centre", [0.0, 395.5])
def test_binning_keeps_the_mass_the_mean_and_the_variance(centre):
    size, low = 64, 0.5 * (int(centre) + 3)
    part = segments((low, low + 0.1, 0.2), (low + 1.1, low + 4.3, 0.5), (low + 9.2, low + 9.2, 0.3))
    spectrum = lattice.Lattices(UNIFORM, 2, whole=True)._transform(part, 0.5, centre, size)
    index = int(centre) + np.arange(2 * size)
    masses = fft.irfft(spectrum)[index % (2 * size)][:30] * np.exp((index[:30] - centre) / 8)
    values = 0.5 * index[:30] - low
    middle = part.middle - low
    square = part.mass @ (middle**2 + (part.high - part.low) ** 2 / 12)
    found = [masses @ values**k for k in range(3)]
    assert found == pytest.approx([1, part.mass @ middle, square], rel=1e-9)


def test_terms_past_the_window_are_dropped_and_those_inside_are_kept():
    lattices = lattice.Lattices(UNIFORM, 2, whole=True)
    kept, dropped = (lattices._transform(segments((v, v, 1)), 1, 0, 64) for v in (71, 72))
    assert kept[0] == pytest.approx(np.exp(-71 / 8))
    assert not dropped.any()


@pytest.mark.parametrize("n", [16, 1000])
def test_the_window_starts_at_chernoff_s_bound(n):
    def bound(rate):
        return (-41 - n * np.log(-np.expm1(-rate) / rate)) / rate

    best = optimize.minimize_scalar(lambda rate: -bound(rate), bounds=(1e-3, 500))
    start, margin = lattice.Lattices(UNIFORM, n, whole=True)._window
    assert start == pytest.approx(bound(best.x) - n / 2000, rel=1e-2)
    assert margin == pytest.approx(8 / best.x, rel=0.1)
    assert bound(8 / margin) - n / 2000 == pytest.approx(start, rel=1e-2)


def test_a_likely_least_sum_leaves_no_window():
    lattices = lattice.Lattices(made([(0, 0.5)], [(1, 2, 0.5)]), 59, whole=True)
    assert lattices._window == (0, 0)
    assert lattice.Lattices(made([(0, 0.5)], [(1, 2, 0.5)]), 70, whole=True)._window[0] > 0


def test_a_step_that_no_lattice_resolves_is_refused(monkeypatch):
    monkeypatch.setattr(lattice, "_SIZES", (2**8, 2**10))
    comb = lattice.Lattices(made([], [(0, 1e-9, 0.9), (1, 1 + 1e-9, 0.1)]), 2, whole=True)
    assert comb.cdf(np.array([1.5])) == pytest.approx(0.99, abs=1e-5)
    with pytest.raises(theory.UndecidedError, match=r"^the distribution .* iwstats\.simulate$"):
        comb.cdf(np.array([2.0]))


def test_a_smooth_sum_stops_at_the_second_lattice():
    lattices = lattice.Lattices(UNIFORM, 4, whole=True)
    assert lattices.cdf(np.array([2.0])) == pytest.approx(0.5, abs=1e-7)
    assert list(lattices._tables) == [(1, 2**12), (1, 2**14)]
    assert lattices._tables[1, 2**12][0][[0, -1]] == pytest.approx(
        np.array([-511.5, 3583.5]) / 1791
    )


def test_powers_drop_only_what_vanishes():
    found = lattice._power(np.array([1j, 0.1, 0.05]), 22)
    assert found == pytest.approx([-1, 1e-22, 0], rel=1e-12, abs=0)


def test_the_likely_counts():
    low, high = sums._likely_counts(np.array([10, 10_000]), 0.2)
    assert (low.tolist(), high.tolist()) == ([0, 1726], [10, 2274])
    assert stats.binom(10_000, 0.2).cdf(high[1]) - stats.binom(10_000, 0.2).cdf(low[1]) > 1 - 1e-9


def test_unequal_atoms_have_the_multinomial_law():
    values, masses = sums._enumerate(made([(0, 0.1), (1, 0.3), (10, 0.4)], []).atoms, 2)
    assert values.tolist() == [0, 1, 2, 10, 11, 20]
    assert masses == pytest.approx([0.01, 0.06, 0.09, 0.08, 0.24, 0.16])
    assert [part.tolist() for part in sums._enumerate(segments(), 2)] == [[], []]


def test_atoms_that_no_sum_is_likely_to_keep_to_are_not_listed():
    mixed = made([(1, 0.25), (2, 0.25)], [(0, 1, 0.5)])
    assert [sums.Sum(mixed, n).atoms[1].any() for n in (31, 32)] == [True, False]


def test_a_rare_smooth_part_counts_in_a_long_sum():
    total = sums.Sum(made([(1, 1 - 1e-7)], [(0, 1, 1e-7)]), 1000)
    assert total.smooth_cdf(np.array([999.5])) == pytest.approx(5e-5, rel=1e-3)


@pytest.mark.parametrize("n", [2, 400])
def test_clusters_reach_as_far_as_bernstein_s_inequality_says(n):
    smooth = [(1.999, 2.001, 0.4), (2.009, 2.011, 0.1), (2.5, 2.5, 1e-8 / n)]
    counts, lows, highs = sums.Sum(made([(0, 0.5)], smooth), n)._cluster_reach
    assert counts[[0, -1]].tolist() == ([1, 2] if n == 2 else [121, 279])
    variance = 0.8 * 0.003**2 + 0.2 * 0.009**2
    reach = np.minimum(0.009 * counts, np.sqrt(30 * counts * variance) + 0.09)
    assert (lows + highs) / 2 == pytest.approx(2.002 * counts)
    assert (highs - lows) / 2 == pytest.approx(reach, rel=1e-4)


@pytest.mark.parametrize(("n", "is_comb"), [(5, True), (7, False)])
def test_clusters_that_overlap_widely_share_one_lattice(n, is_comb):
    total = sums.Sum(made([(0, 0.5)], [(1, 3, 0.5)]), n)
    assert (total._cluster_reach is not None) == is_comb
    counts = np.arange(1, n + 1)
    exact = stats.binom.pmf(counts, n, 0.5) @ stats.irwinhall(counts).cdf((6.3 - counts) / 2)
    assert total.smooth_cdf(np.array([6.3])) == pytest.approx(exact, abs=3e-6)


def test_only_the_cluster_at_the_point_is_worked_out():
    total = sums.Sum(made([(0, 0.5)], [(1, 1.001, 0.5)]), 10)
    total.smooth_cdf(np.array([3.001]))
    assert [cluster.n for cluster in total._clusters.values()] == [3]


@pytest.mark.parametrize("first", [1, 2, 10, 11, 777])
def test_the_crossing_of_a_step(first):
    assert distribution._crossing(lambda n: 0.9 * (n >= first) + 0 / n, 0.9) == first


def test_the_look_back_ends_two_periods_after_the_teeth_fall_clear():
    asked = set()

    def coverage(n):
        asked.add(n)
        return n + 8 * (n % 5 == 0)

    # A tooth is 7 high. The last size within that of the line is 85, at 93.
    assert distribution._first_tooth(coverage, 98, 98, 5) == 90
    assert (min(asked), max(asked)) == (74, 98)


def test_the_look_back_reaches_a_single_point():
    assert distribution._first_tooth({1: 1, 2: 0, 3: 1}.get, 1, 3, 1) == 1
    assert distribution._first_tooth({1: 0, 2: 1, 3: 1}.get, 1, 3, 1) == 2


def test_a_smooth_coverage_is_not_searched_far_back():
    asked = []
    assert distribution._first_tooth(lambda n: asked.append(n) or n / 100, 0.5, 50, 1) == 50
    assert min(asked) == 47


@pytest.mark.parametrize(("slope", "period"), [(1, 4), (1e3, 32)])
def test_a_tooth_lasts_for_one_error(slope, period, monkeypatch):
    monkeypatch.setattr(distribution, "_first_tooth", lambda *arguments: arguments[-1])
    problem = Problem(stats.norm(), stats.norm(), loss="zero_one", slope=slope)
    assert theory.required_sample_size(problem, 0.5) == pytest.approx(period)


def test_the_cdf_stays_a_probability_and_a_quantile_beside_an_atom_stays_off_it():
    found = theory.sampling_distribution(Problem.paper(loss="hinge"), 100)
    values = found.cdf(np.geomspace(0.5, 1e3, 2000))
    assert (values.min(), values.max()) == (0, 1)
    steps = Problem(stats.laplace(), stats.laplace(0.5), theta=0)
    assert theory.sampling_distribution(steps, 1).ppf(0.6) == pytest.approx(
        np.exp(-0.5) / 0.64, 1e-5
    )


def test_a_level_that_is_not_a_number_is_named():
    with pytest.raises(ValueError, match=r"^q must be a number, not NaN$"):
        theory.sampling_distribution(Problem.paper(), 2).ppf(np.nan)
