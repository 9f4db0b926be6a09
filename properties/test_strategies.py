import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from iwstats import theory
from iwstats.testing import strategies


@pytest.mark.needs_jit
@given(data=st.data(), order=st.integers(0, 4))
def test_problems_have_the_moments_asked_for(data, order):
    problem = data.draw(strategies.problems(order, loss=st.just("hinge")))
    assert problem.loss == "hinge"
    assert theory.tail_index(problem) >= order + 0.25


@given(data=strategies.data_sets(st.integers(3, 5)))
def test_data_sets_are_valid_input(data):
    loss, weights = data
    assert 3 <= len(loss) == len(weights) <= 5
    assert np.isfinite(data).all()
    assert np.min(data) >= 0
    assert weights.any()
