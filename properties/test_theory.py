"""Exact properties of the theory, with no simulation."""

import math
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st
from scipy import stats

from iwstats import Problem, theory
from iwstats.testing.strategies import gaussian_problems, multivariate_problems, problems

import quadrature


def assert_same(found, expected, rel):
    """Skewness crosses zero, so it has an absolute tolerance too."""
    assert found[:2] == pytest.approx(expected[:2], rel=rel, abs=0, nan_ok=True)
    assert found[2] == pytest.approx(expected[2], rel=rel, abs=rel, nan_ok=True)


def moments(problem, n=1, **options):
    return astuple(theory.moments(problem, n, **options))


@given(problems(), st.integers(1, 10**12))
def test_variance_goes_as_one_over_n_and_skewness_as_its_root(problem, n):
    mean, variance, skewness = moments(problem)
    assert_same(moments(problem, n), (mean, variance / n, skewness / math.sqrt(n)), rel=1e-12)


@given(problems())
def test_no_shift_gives_the_target_estimator(problem):
    unshifted = problem.replace(source=problem.target)
    for estimator in ("weighted", "unweighted"):
        found = moments(unshifted, estimator=estimator)
        assert_same(found, moments(problem, estimator="target"), rel=1e-9)


@given(multivariate_problems(), st.integers(0, 2**32))
def test_rotating_the_space_changes_nothing(problem, seed):
    turn = stats.ortho_group.rvs(problem.dimension, random_state=np.random.default_rng(seed))
    source, target = (
        stats.multivariate_normal(turn @ domain.mean, turn @ domain.cov @ turn.T)
        for domain in (problem.source, problem.target)
    )
    turned = Problem(source, target, turn @ problem.theta, problem.loss, turn @ problem.slope)
    assert_same(moments(turned), moments(problem), rel=1e-7)
    assert 1 / theory.tail_index(turned) == pytest.approx(1 / theory.tail_index(problem), abs=1e-9)


@given(gaussian_problems())
def test_the_gaussian_forms_equal_the_general_quadrature(problem):
    # The general method reads a tail index to 1e-6, so it cannot place an order nearer than that.
    assume(all(abs(theory.tail_index(problem) / order - 1) > 2e-6 for order in (2, 3)))
    general = quadrature.disguised(problem)
    assert not general.is_gaussian
    assert_same(moments(general), moments(problem), rel=1e-6)


@given(gaussian_problems(finite_moments=2))
def test_the_second_moment_equals_the_oracles(problem):
    mean, variance, _ = moments(problem)
    points = [sign * 2.0**power for sign in (1, -1) for power in range(9)]
    expected = quadrature.raw_moment(problem, 2, points)
    assert variance + mean**2 == pytest.approx(expected, rel=1e-9, abs=0)


@given(problems(), st.floats(0.1, 8), st.floats(0.1, 8))
@example(Problem(stats.logistic(0, 1 + 1e-9), stats.logistic(0, 3)), 1, 1.5)
def test_the_renyi_divergence_grows_with_its_order(problem, one, other):
    try:
        low, high = (theory.renyi_divergence(problem, order) for order in sorted([one, other]))
    except theory.UndecidedError:
        # Quadrature may refuse only an order that it cannot tell from the weights' tail index.
        assert not problem.is_gaussian
        index = theory.tail_index(problem.replace(theta=0, loss="squared"))
        assert pytest.approx(index, rel=1e-6) in (one, other)
    else:
        assert 0 <= low <= high * (1 + 1e-6) + 1e-9
