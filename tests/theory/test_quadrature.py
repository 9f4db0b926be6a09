from math import inf, log, nan

import numpy as np
import pytest

from iwstats.theory import UndecidedError
from iwstats.theory.quadrature import around, log_integral, log_sum, panels

quiet = np.errstate(all="ignore")
UNIT = np.zeros(1), np.ones(1)


def test_a_panel_is_exact_to_degree_27():
    x, weights = panels(np.array([-1.0, 1]), np.array([1.0, 4]))
    assert (weights * (x**26 + x**27)).sum(axis=-1) == pytest.approx(
        [2 / 27, (4**27 - 1) / 27 + (4**28 - 1) / 28], rel=1e-12
    )


def test_around():
    assert sorted(around(np.array([0, 10]), np.array([1, 3]))) == [
        -3,
        -1,
        0,
        1,
        3,
        7,
        9,
        10,
        11,
        13,
    ]


@quiet
def test_a_sum_in_logs_neither_overflows_nor_underflows():
    logs = np.array([[1000, 1000], [-1000, -inf], [-inf, -inf]])
    assert log_sum(logs).tolist() == [1000 + log(2), -1000, -inf]
    assert log_sum(logs, np.array([3, 2])).tolist() == [1000 + log(5), -1000 + log(3), -inf]


@pytest.mark.parametrize("scale", [0, 2000, -2000])
@pytest.mark.parametrize(
    ("f", "integral"),
    [
        (lambda x: np.abs(x - 0.3), 0.29),
        (lambda x: 1.0 * (x > 1 / 3), 2 / 3),
        (lambda x: 1.0 + (x < 0.51), 1.51),
        (lambda x: 1.0 + (x < 1e-3), 1.001),
        (lambda x: 1.0 + (x > 1 - 1e-3), 1.001),
        (lambda x: np.sqrt(x), 2 / 3),
        (lambda x: 2 + np.cos(2000 * np.pi * x), 2),
    ],
    ids=[
        "kink",
        "jump",
        "central jump",
        "left of the nodes",
        "right of the nodes",
        "root",
        "waves",
    ],
)
@quiet
def test_rough_integrands_are_refined(f, integral, scale):
    found = log_integral(lambda x: scale + np.log(f(x)), *UNIT)
    assert found - scale == pytest.approx(log(integral), abs=2e-9)


@pytest.mark.parametrize("scale", [0, -1e9])
@quiet
def test_a_smooth_integrand_is_not_refined_even_where_its_log_is_rounded(scale):
    calls = []
    found = log_integral(lambda x: calls.append(x) or scale + x, *UNIT)
    assert found == pytest.approx(scale + log(np.e - 1), rel=1e-14)
    assert len(calls) == 2


@quiet
def test_the_integral_of_zero():
    assert log_integral(lambda x: x - inf, *UNIT) == -inf


@pytest.mark.parametrize(
    "log_f",
    [lambda x: x + nan, lambda x: x + inf, lambda x: -np.log(x), lambda x: np.sin(1e9 * x)],
    ids=["nan", "inf", "divergent", "noise"],
)
@quiet
def test_what_does_not_settle_is_undecided(log_f):
    message = "^an integral cannot be decided: the densities are too rough or underflow$"
    with pytest.raises(UndecidedError, match=message):
        log_integral(log_f, *UNIT)
