import math

import pytest
from scipy import stats

from iwstats import Problem


@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_rarity_of_a_lognormal_weight(order):
    problem = Problem(stats.norm(1.5, 1), stats.norm(), theta=0)
    assert problem.rarity(order) == pytest.approx(math.exp((1.5 * order) ** 2))
