import functools
import pickle

import numba
import numpy as np
import pytest

from iwstats import estimators
from iwstats._engine.calling import ChangedInput, Estimator, EstimatorError, Leaked
from iwstats.definitions.sample import Sample

from suite import SEED

LOSS, WEIGHTS = np.arange(24.0).reshape(8, 3), np.arange(1.0, 25).reshape(8, 3)


def scalar(loss, weights):
    return (loss * weights).mean()


def batched(loss, weights, axis):
    return (loss * weights).mean(axis)


def narrow_wrapper(function):
    @functools.wraps(function)
    def wrapper(loss, weights):
        return function(loss, weights)

    return wrapper


def open_wrapper(function, finish=np.asarray):
    @functools.wraps(function)
    def wrapper(*arguments, **options):
        return finish(function(*arguments, **options))

    return wrapper


BUFFER = np.empty(())


@pytest.mark.parametrize(
    "function",
    [
        narrow_wrapper(estimators.weighted),
        narrow_wrapper(numba.njit(scalar)),
        open_wrapper(batched),
        open_wrapper(batched, finish=float),
        open_wrapper(numba.njit(scalar)),
        open_wrapper(narrow_wrapper(estimators.weighted)),
        functools.partial(narrow_wrapper(estimators.weighted)),
        functools.partial(batched, axis=-1),
        lambda loss, weights, axis=None: (loss * weights).mean(axis),
        lambda loss, *, sample_weight: scalar(loss, sample_weight),
        lambda x, y: scalar(x, y),
        lambda loss, weights: np.mean(loss * weights, out=BUFFER),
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


def test_an_extra_is_guarded_and_shown_with_the_data_set_at_fault():
    def overwrites_x(loss, weights, x):
        x[x == 16] = 0
        return 0.0

    with pytest.raises(ChangedInput, match="changed its input x") as caught:
        Estimator(overwrites_x, guarded=True)(RICH)
    assert caught.value.extras["x"].tolist() == [[15], [16], [17]]
    assert RICH.x[5, 1, 0] == 16


def test_numpys_average_is_the_self_normalized_estimator():
    np.testing.assert_allclose(
        Estimator(np.average)(RICH), estimators.self_normalized(LOSS, WEIGHTS)
    )


@pytest.mark.parametrize("default", [-1, None])
def test_jax_jit_of_a_function_with_an_axis(default):
    jax = pytest.importorskip("jax")
    jitted = jax.jit(lambda loss, weights, axis=default: (loss * weights).mean(axis))
    np.testing.assert_allclose(Estimator(jitted)(RICH), (LOSS * WEIGHTS).mean(1), rtol=1e-6)


def test_one_at_a_time_leaves_out_an_axis_that_is_not_required():
    def optional(loss, weights, axis=7):
        return axis * loss.ndim

    assert set(Estimator(optional).one_at_a_time()(RICH)) == {7}
    np.testing.assert_allclose(Estimator(batched).one_at_a_time()(RICH), (LOSS * WEIGHTS).mean(1))


RANDOM = np.random.default_rng(SEED)
BATCH = Sample(RANDOM.exponential(size=(500, 8)), RANDOM.lognormal(size=(500, 8)))


def noisy(loss, weights, axis=-1, random=RANDOM):
    return (loss * weights * random.exponential(size=loss.shape)).mean(axis)


@pytest.mark.parametrize(
    "function",
    [
        lambda loss, weights, axis: (loss * weights / weights.mean()).mean(axis),
        lambda loss, weights, axis: (loss * weights / weights.max()).astype("f").mean(axis),
        lambda loss, weights, axis: (loss * weights.clip(0, np.quantile(weights, 0.9))).mean(axis),
        lambda loss, weights, axis: (loss * weights).sum(axis) / len(loss),
        lambda loss, weights, axis: np.sort((loss * weights).mean(axis)),
        lambda loss, weights, axis: noisy(loss, weights / weights.sum()),
        lambda loss, weights, axis: noisy(
            loss, weights / weights.max(), -1, np.random.default_rng(0)
        ),
    ],
)
def test_data_sets_that_leak_into_each_other_are_refused(function):
    with pytest.raises(Leaked, match="leak into each other"):
        Estimator(function)(BATCH)
    assert np.isfinite(Estimator(function).unchecked(BATCH)).all()


@pytest.mark.parametrize(
    "function",
    [
        noisy,
        lambda loss, weights, axis: noisy(loss, weights, axis, np.random.default_rng(0)),
        lambda loss, weights, axis: np.einsum("ij,ij->i", loss.astype("f"), weights.astype("f")),
        lambda loss, weights, axis: np.average(loss, axis, (weights / weights.max()).astype("f")),
        lambda loss, weights, axis: (loss * weights).mean(axis).squeeze(),
    ],
)
def test_randomness_and_rounding_are_no_leak(function):
    """False alarms: 2e-13 for the estimator that is random afresh."""
    assert len(Estimator(function)(BATCH)) == len(BATCH)


def test_a_proxy_that_compares_equal_to_one_of_ours_is_still_called():
    class Doubling:
        def __eq__(self, other):
            return other is estimators.weighted

        def __hash__(self):
            return hash(estimators.weighted)

        def __call__(self, loss, weights):
            return 2 * estimators.weighted(loss, weights)

    found = Estimator(Doubling())(Sample(LOSS, WEIGHTS))
    np.testing.assert_allclose(found, 2 * (LOSS * WEIGHTS).mean(1))
