import math

import pytest
from scipy import stats

from iwstats import Problem
from iwstats.theory.formulas import rarity


@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_rarity_of_a_lognormal_weight(order):
    problem = Problem(stats.norm(1.5, 1), stats.norm(), theta=0)
    assert rarity(problem, order) == pytest.approx(math.exp((1.5 * order) ** 2))
