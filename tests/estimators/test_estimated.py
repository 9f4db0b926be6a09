import pickle
from functools import partial

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import iwstats
from iwstats import estimators, testing
from iwstats.estimators import with_estimated_weights

PAPER = iwstats.Problem.paper()


def true_ratio(x, x_target, source_spread=0.75):
    return source_spread * np.exp(x[:, 0] ** 2 * (source_spread**-2 - 1) / 2)


def no_weights(x, x_target):
    return np.ones(len(x))


def mean_label(loss, weights, y):
    return np.average(y, weights=weights)


@pytest.mark.parametrize(
    "estimator",
    [
        with_estimated_weights(),
        with_estimated_weights(LogisticRegression(C=0.5), estimators.self_normalized),
        with_estimated_weights(partial(true_ratio, source_spread=0.8)),
    ],
)
def test_it_survives_pickling_and_its_repr_rebuilds_it(estimator):
    rng = np.random.default_rng(0)
    data = rng.random(20), np.ones(20), rng.normal(size=(20, 1)), rng.normal(size=(30, 1))
    for copy in [pickle.loads(pickle.dumps(estimator)), eval(repr(estimator))]:
        assert copy(*data) == estimator(*data)


def test_it_is_the_estimator_on_the_estimated_weights():
    loss, x, x_target = np.arange(9.0), np.arange(9.0)[:, None], np.arange(4.0, 20)[:, None]
    expected = estimators.truncated(loss, iwstats.estimate_weights(x, x_target))
    assert with_estimated_weights(None, estimators.truncated)(loss, None, x, x_target) == expected


def test_a_method_that_knows_the_ratio_simulates_as_the_plain_estimator():
    mine, plain = (
        iwstats.simulate(PAPER, 8, 100, estimator, rng=0, keep=True).estimates
        for estimator in [with_estimated_weights(true_ratio), estimators.weighted]
    )
    np.testing.assert_allclose(mine, plain, rtol=1e-6)


def test_labels_are_asked_for_only_if_the_estimator_wants_them():
    unlabelled = iwstats.Population([1, 2], [1, 3], x=[0, 1])
    labelled = iwstats.Population([1, 2], [1, 3], x=[0, 1], y=[7, 7])
    assert 1 < iwstats.simulate(unlabelled, 20, 10, with_estimated_weights(), rng=0).mean < 2
    wants_labels = with_estimated_weights(no_weights, mean_label)
    assert iwstats.simulate(labelled, 20, 10, wants_labels, rng=0).mean == pytest.approx(7)


@pytest.mark.monte_carlo
def test_the_checks_fail_a_method_that_misses_the_shift(budget):
    verdict = testing.check_unbiased(
        with_estimated_weights(no_weights), PAPER, 64, **budget(PAPER, 64)
    )
    assert repr(verdict).startswith("fail")
    assert "estimators.with_estimated_weights(no_weights)" in repr(verdict)


@pytest.mark.parametrize(("arguments", "name"), [(["kmm"], "method"), ([None, 3], "estimator")])
def test_wrong_arguments_are_refused_at_once(arguments, name):
    with pytest.raises(ValueError, match=f"{name} must be a function"):
        with_estimated_weights(*arguments)
