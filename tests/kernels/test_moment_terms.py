import numpy as np
import pytest

from iwstats._kernels.moment_terms import moment_terms


def test_moment_terms_are_the_stated_polynomials():
    estimates, ratios = np.array([0.1, 0.9, 7.0]), np.array([2.0, 0.5, 1e-3])
    d, skew = (estimates - 0.5) / 0.3, -4.0
    expected = [1 + 0 * d, d, d**2 - 1, (d**3 - 3 * d - skew * (3 * d**2 - 1) / 2) / 4]
    terms = moment_terms(estimates, np.log(ratios), 0.5, 0.3, skew)
    np.testing.assert_allclose(terms, ratios * np.array(expected), rtol=1e-12)


def test_moment_terms_survive_a_cube_that_overflows_and_a_ratio_that_underflows():
    terms = moment_terms(np.array([1e200]), np.array([-600 * np.log(10)]), 0.0, 1.0, 0.0)
    assert terms[3, 0] == pytest.approx(1)
