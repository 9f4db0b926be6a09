import functools
import pickle

import numba
import numpy as np
import pytest

from iwstats import estimators
from iwstats._engine.calling import Estimator, EstimatorError
from iwstats.definitions.sample import Sample

LOSS, WEIGHTS = np.arange(24.0).reshape(8, 3), np.arange(1.0, 25).reshape(8, 3)


def scalar(loss, weights):
    return (loss * weights).mean()


def batched(loss, weights, axis):
    return (loss * weights).mean(axis)


@pytest.mark.parametrize(
    "function",
    [
        estimators.weighted,
        functools.partial(estimators.weighted),
        scalar,
        batched,
        numba.njit(scalar),
    ],
)
def test_every_kind_of_estimator_gives_one_estimate_a_row(function):
    estimates = Estimator(function, guarded=True)(Sample(LOSS, WEIGHTS))
    np.testing.assert_allclose(estimates, (LOSS * WEIGHTS).mean(1))


def test_only_a_function_with_an_axis_gets_batches():
    assert Estimator(lambda loss, weights: loss.ndim)(Sample(LOSS, WEIGHTS)).tolist() == [1] * 8
    ndim = Estimator(lambda loss, weights, axis: np.full(len(loss), loss.ndim))
    assert ndim(Sample(LOSS, WEIGHTS)).tolist() == [2] * 8


def raises(loss, weights, axis=-1):
    if (weights == 17).any():
        raise KeyError("seventeen")
    return loss.mean(axis)


def overwrites(loss, weights, axis=-1):
    weights[weights == 17] = 0
    return loss.mean(axis)


@numba.njit
def raises_jitted(loss, weights):
    if weights[1] == 17:
        raise ValueError("seventeen")
    return 0.0


@pytest.mark.parametrize(
    ("function", "reason", "row"),
    [
        (raises, "raised KeyError('seventeen')", 5),
        (lambda loss, weights: raises(loss, weights), "raised KeyError('seventeen')", 5),
        (raises_jitted, "raised ValueError('seventeen')", 5),
        (overwrites, "changed its input weights", 5),
        (lambda loss, weights: np.sqrt(14 - loss[0]), "returned nan", 5),
        (lambda loss, weights: 1 / (15 - loss[0]), "returned inf", 5),
        (
            lambda loss, weights: loss if loss[0] == 15 else 0,
            "returned shape (3,) instead of ()",
            5,
        ),
        (lambda loss, weights: "1", "returned '1' instead of real numbers", 0),
        (lambda loss, weights: None, "returned None instead of real numbers", 0),
        (lambda loss, weights, axis: loss.mean(), "returned shape () instead of (1,)", 0),
    ],
)
def test_a_misbehaving_estimator_is_named_with_the_row_at_fault(function, reason, row):
    with pytest.raises(EstimatorError) as caught:
        Estimator(function, guarded=True)(Sample(LOSS, WEIGHTS))
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.reason == reason
    assert str(error).endswith(f"loss={LOSS[row].tolist()}, weights={WEIGHTS[row].tolist()}")
    assert WEIGHTS[5, 1] == 17


def with_extras(loss, weights, x_target, y):
    return (loss * weights * y).sum() + x_target.sum()


def with_extras_batched(loss, weights, axis=-1, *, y, x_target):
    return (loss * weights * y).sum(axis) + x_target.sum((-2, -1))


@numba.njit
def with_an_option_first(loss, weights, factor=1.0, y=None, x_target=None):
    return factor * (loss * weights * y).sum() + x_target.sum()


RICH = Sample(LOSS, WEIGHTS, x=LOSS[..., None], y=np.sign(LOSS - 7), x_target=LOSS[:, :2, None])


@pytest.mark.parametrize(
    "function", [with_extras, with_extras_batched, numba.njit(with_extras), with_an_option_first]
)
def test_an_estimator_gets_the_extras_that_it_names(function):
    estimator = Estimator(function, guarded=True)
    assert estimator.needs == {"y", "x_target"}
    expected = (LOSS * WEIGHTS * RICH.y).sum(1) + LOSS[:, :2].sum(1)
    np.testing.assert_allclose(estimator(RICH), expected)
