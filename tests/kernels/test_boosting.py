import numpy as np
import pytest
from scipy import stats

from iwstats._engine.cell_proposal import _octave_edges
from iwstats._kernels import boosting, generator

KEY = np.array([1, 2, 3], np.uint64)


def test_octave_cells_agree_with_a_search():
    edges = _octave_edges(0.3, 1.7, 5)
    x = np.concatenate([[-1e300, -500.0], (edges[1:] + edges[:-1]) / 2, [500.0, 1e300]])
    cells = boosting.octave_cells(x, 0.3, 1.7, len(edges) // 2)
    np.testing.assert_array_equal(cells, np.searchsorted(edges, x))


def test_the_alias_table_holds_exactly_the_probabilities():
    probabilities = np.geomspace(1e-12, 1, 200)
    probabilities /= probabilities.sum()
    keep, alias = boosting.alias_table(probabilities)
    keep = np.minimum(keep, 1)
    np.testing.assert_allclose((keep + np.bincount(alias, 1 - keep, 200)) / 200, probabilities)


@pytest.mark.parametrize(("count", "share"), [(1, 0.5), (1000, 0.5), (1000, 0.01), (500, 1e-12)])
def test_chosen_positions_are_sums_of_geometric_gaps(count, share):
    gaps = stats.geom.isf(generator.uniforms(KEY, 7, count), share)
    positions = np.cumsum(gaps) - 1
    np.testing.assert_array_equal(
        boosting.choose(KEY, 7, count, share), positions[positions < count]
    )


def test_moment_terms_are_the_stated_polynomials():
    estimates, ratios = np.array([0.1, 0.9, 7.0]), np.array([2.0, 0.5, 1e-3])
    d, skew = (estimates - 0.5) / 0.3, -4.0
    expected = [1 + 0 * d, d, d**2 - 1, (d**3 - 3 * d - skew * (3 * d**2 - 1) / 2) / 4]
    terms = boosting.moment_terms(estimates, np.log(ratios), 0.5, 0.3, skew)
    np.testing.assert_allclose(terms, ratios * np.array(expected), rtol=1e-12)


def test_moment_terms_survive_a_cube_that_overflows_and_a_ratio_that_underflows():
    terms = boosting.moment_terms(np.array([1e200]), np.array([-600 * np.log(10)]), 0.0, 1.0, 0.0)
    assert terms[3, 0] == pytest.approx(1)
