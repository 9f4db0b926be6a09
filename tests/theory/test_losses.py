from math import inf, log

import numpy as np
import pytest

from iwstats.definitions.losses import LOSSES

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
