from dataclasses import astuple
from math import exp, inf, log

import numpy as np
import pytest
from scipy import stats

from iwstats import Problem, theory
from iwstats.definitions.losses import LOSSES, Loss

import quadrature

quiet = np.errstate(all="ignore")


@pytest.mark.parametrize("loss", LOSSES)
@quiet
def test_each_loss_is_its_definition(loss):
    margins = np.array([-800, -41, -3, -1, -0.5, 0, 1e-9, 0.5, 1, 1.5, 3, 25, 39, 41, 600])
    expected = [quadrature.LOSSES[loss](margin) for margin in margins]
    record = LOSSES[loss]
    for found in record.of_margin(margins), record.unit * np.exp(record.log_of_margin(margins)):
        assert found == pytest.approx(expected, rel=1e-13, abs=0)


@pytest.mark.parametrize(
    ("loss", "margin", "expected"),
    [
        ("squared", 1e-30, -2e-30),
        ("squared", 1e200, 400 * log(10)),
        ("hinge", -1e-30, 1e-30),
        ("hinge", 1e200, -inf),
        ("logistic", 1e-30, -1e-30 / log(4)),
        ("logistic", 1e4, -1e4 - log(log(2))),
    ],
)
@quiet
def test_extreme_margins_keep_their_digits(loss, margin, expected):
    assert LOSSES[loss].log_of_margin(np.array(margin)) == pytest.approx(expected, rel=1e-14, abs=0)


@pytest.mark.parametrize("loss", [loss for loss in LOSSES.values() if loss.polynomial])
def test_a_polynomial_is_its_loss(loss):
    margins = np.linspace(-3, 3, 9)
    assert np.polyval(loss.polynomial[::-1], margins) == pytest.approx(loss.of_margin(margins))


@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
def test_a_loss_has_the_shape_that_its_record_claims(loss):
    margins = np.arange(-400, 401) / 8
    values = loss.of_margin(margins)
    assert not loss.is_convex or np.diff(values, 2).min() > -1e-12
    assert not loss.is_sign_only or np.array_equal(values, loss.of_margin(np.sign(margins)))


@pytest.mark.parametrize(
    ("loss", "definition"),
    [
        (Loss("new", lambda m: np.exp(-m), np.negative, kinks=()), lambda m: exp(-m)),
        (
            Loss("new", lambda m: np.abs(1 - m), lambda m: np.log(np.abs(1 - m)), kinks=(1.0,)),
            lambda m: abs(1 - m),
        ),
    ],
    ids=["exponential", "absolute"],
)
@pytest.mark.parametrize("source", [stats.norm(0.2, 1.2), stats.logistic(0, 1)])
def test_a_new_loss_needs_only_its_record(loss, definition, source, monkeypatch):
    monkeypatch.setitem(LOSSES, "new", loss)
    monkeypatch.setitem(quadrature.LOSSES, "new", lambda m: definition(min(max(m, -200), 200)))
    problem = Problem(source, stats.norm(0, 1), theta=3, loss="new", slope=-0.5)
    expected = quadrature.moments(problem, [-9, -5, 5, 9])
    assert astuple(theory.moments(problem)) == pytest.approx(expected, rel=1e-8)
