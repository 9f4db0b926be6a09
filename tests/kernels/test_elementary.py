import numba
import numpy as np
import pytest

from iwstats._kernels import elementary

SIZE = 300 if numba.config.DISABLE_JIT else 300_000


def each(function, x):
    @numba.njit
    def loop(x):
        out = np.empty(len(x))
        for i in range(len(x)):
            out[i] = function(x[i])
        return out

    return loop(x)


def ulps(values, exact):
    return float(np.max(np.abs(values - exact) / np.spacing(np.abs(exact).astype(float))))


def wide(x):
    return x.astype(np.longdouble)


def test_exp_is_right_from_the_subnormals_to_the_largest_float():
    x = np.concatenate([np.linspace(-745, 709.78, SIZE), np.linspace(-1, 1, SIZE)])
    assert ulps(each(elementary.exp, x), np.exp(wide(x))) <= 2


def test_the_quicker_exp_is_as_good_beside_one():
    x = np.concatenate([np.linspace(-60, 0, SIZE), [-1e300, -np.inf]])
    assert ulps(1 + each(elementary.exp_beside_one, x), 1 + np.exp(wide(x))) <= 1


def test_exp_overflows_and_underflows():
    x = np.array([709.79, 1e308, np.inf, -745.2, -1e308, -np.inf, np.nan, 0.0])
    expected = [np.inf, np.inf, np.inf, 0, 0, 0, np.nan, 1]
    np.testing.assert_array_equal(each(elementary.exp, x), expected)


def test_log_is_right_over_all_normal_floats():
    x = np.concatenate(
        [
            np.geomspace(2.3e-308, 1e308, SIZE),
            np.linspace(0.5, 2, SIZE),
            1 - np.geomspace(2**-53, 0.1, SIZE),
        ]
    )
    assert ulps(each(elementary.log_of_normal, x), np.log(wide(x))) <= 2


def test_log1p_is_right_near_zero_and_far_from_it():
    x = np.concatenate([np.geomspace(1e-300, 1e300, SIZE), -np.geomspace(1e-20, 1 - 1e-15, SIZE)])
    assert ulps(each(elementary.log1p, x), np.log1p(wide(x))) <= 2


@pytest.mark.parametrize(("part", "exact"), [(0, np.sin), (1, np.cos)])
def test_sine_and_cosine_are_right_on_their_quadrant(part, exact):
    sin_cos = elementary.sin_cos
    x = np.linspace(-np.pi / 4, np.pi / 4, SIZE)
    assert ulps(each(numba.njit(lambda r: sin_cos(r)[part]), x), exact(wide(x))) <= 2
