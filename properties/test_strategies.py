import numpy as np
import pytest
from hypothesis import Phase, find, given, settings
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


def is_unshifted(problem):
    return problem.source is problem.target


def is_far(problem):
    return abs(problem.target.mean()) > 10 * problem.target.std()


@pytest.mark.parametrize(
    ("family", "condition"),
    [
        (strategies.gaussian_problems(0), is_far),
        (strategies.gaussian_problems(0), lambda p: p.slope == 0),
        (strategies.gaussian_problems(0), lambda p: abs(p.slope) > 1e5),
        (strategies.gaussian_problems(0), lambda p: p.theta * p.slope < 0),
        (strategies.gaussian_problems(0, loss=st.just("squared")), lambda p: p.risk() < 0.02),
        (strategies.multivariate_problems(0, dimension=st.just(2)), is_unshifted),
        (strategies.non_gaussian_problems(0), lambda p: "pareto" in repr(p)),
        (strategies.populations(), lambda p: abs(p.risk()) < 1e-15),
    ],
)
def test_the_strategies_reach_the_hard_cases(family, condition):
    # Each has a chance of over 1% an example, and the search stops at the first.
    search = settings(max_examples=5000, phases=[Phase.generate], database=None)
    assert condition(find(family, condition, settings=search))


@given(population=strategies.populations(3))
def test_populations_have_three_moments_and_every_column(population):
    assert np.isfinite(theory.moments(population).skewness)
    assert (population.x.shape, population.y.shape) == ((3, 1), (3,))
