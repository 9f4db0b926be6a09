"""What every estimator takes, and the words in which it refuses the rest."""

import math

import numpy as np
import pandas as pd
import pytest

from iwstats import estimators
from iwstats.estimators.table import OURS

OF_BOTH = [record.function for record in OURS.values()]
OF_WEIGHTS = [estimators.effective_sample_size, estimators.pareto_k, estimators.pareto_smooth]
each_estimator = pytest.mark.parametrize("function", OF_BOTH)
each_function = pytest.mark.parametrize("function", OF_BOTH + OF_WEIGHTS)
# Thirty rows are enough to be smoothed, which checks the weights on another path.
SIZES = (3, 30)


def call(function, loss, weights, **options):
    if function in OF_BOTH:
        return function(loss, weights, **options)
    result = function(weights, **options)
    return getattr(result, "k", result)


def refusal(*arguments, **options):
    with pytest.raises(ValueError, match=r"^(loss|weights|axis) ") as caught:
        call(*arguments, **options)
    return str(caught.value)


def data(*shape):
    """Whole numbers, which every type holds exactly."""
    rows = np.arange(1.0, math.prod(shape) + 1).reshape(shape)
    return rows * 5 % 7, (rows * 37 % 101) ** 2


def read_only(x):
    return np.frombuffer(x.tobytes())


def unaligned(x):
    return np.frombuffer(b" " + x.tobytes(), offset=1)


FORMS = {
    "list": list,
    "integers": lambda x: x.astype(np.int16),
    "float32": lambda x: x.astype(np.float32),
    "big-endian": lambda x: x.astype(">f8"),
    "objects": lambda x: x.astype(object),
    "strided": lambda x: np.repeat(x, 2)[::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "pandas": lambda x: pd.DataFrame({"x": x, "y": 0.0}, index=np.arange(len(x))[::-1])["x"],
    "nullable pandas": lambda x: pd.Series(x, dtype="Int64"),
}


@each_function
def test_any_form_of_array_gives_the_float64_result(function):
    loss, weights = data(30)
    expected = call(function, loss, weights)
    assert type(expected) is float
    results = {name: call(function, form(loss), form(weights)) for name, form in FORMS.items()}
    assert results == dict.fromkeys(FORMS, expected)


@each_function
@pytest.mark.parametrize("log", [False, True])
def test_the_input_is_left_as_it_was(function, log):
    loss, weights = data(30)
    call(function, loss, weights, log=log)
    np.testing.assert_array_equal((loss, weights), data(30))
    assert loss.flags.writeable
    assert weights.flags.writeable


@each_function
def test_data_sets_lie_along_any_axis_and_by_default_the_last(function):
    loss, weights = data(2, 2, 25)
    alone = [[call(function, loss[i, j], weights[i, j]) for j in (0, 1)] for i in (0, 1)]
    np.testing.assert_allclose(call(function, loss, weights), alone, 1e-13)
    for axis in (0, -2):
        moved = np.moveaxis(loss, -1, axis), np.moveaxis(weights, -1, axis)
        np.testing.assert_allclose(call(function, *moved, axis=axis), alone, 1e-13)


@each_function
@pytest.mark.parametrize("log", [False, True])
def test_a_batch_of_no_data_sets_has_no_results(function, log):
    assert call(function, *data(0, 30), log=log).shape == (0,)


@each_estimator
def test_shapes_are_never_broadcast(function):
    assert refusal(function, np.ones(4), np.ones((4, 1))) == (
        "loss has shape (4,) but weights has shape (4, 1): "
        "give one weight for each loss, in the same shape"
    )


@each_function
@pytest.mark.parametrize(
    ("log", "rule", "wrong"),
    [
        (False, "finite and at least 0", [math.nan, math.inf, -math.inf, -0.5, -1e-300]),
        (True, "finite or -inf", [math.nan, math.inf]),
    ],
)
def test_an_invalid_weight_is_refused_by_its_row(function, log, rule, wrong):
    for n in SIZES:
        for value in wrong:
            loss, weights = data(2, n)
            weights[0, 0] = -math.inf if log else 0
            weights[1, 1] = value
            assert refusal(function, loss, weights, log=log) == (
                f"weights must be {rule}, but row 1 of data set 1 is {value:g}: "
                "mend or drop that row"
            )


@each_function
def test_weights_are_not_logs_by_default(function):
    assert refusal(function, [1, 2], [1, -1]).startswith("weights must be finite and at least 0")


@each_function
@pytest.mark.parametrize(("log", "zero"), [(False, 0.0), (False, -0.0), (True, -math.inf)])
def test_weights_that_are_all_zero_are_refused(function, log, zero):
    mend = "are all zero: at least one row must have a positive weight"
    for n in SIZES:
        loss, weights = data(2, n)
        weights[1] = zero
        assert refusal(function, loss, weights, log=log) == f"weights of data set 1 {mend}"
        assert refusal(function, loss[1], weights[1], log=log) == f"weights {mend}"


@each_estimator
@pytest.mark.parametrize("log", [False, True])
def test_an_invalid_loss_is_refused_even_at_a_weight_of_zero(function, log):
    for value in (math.nan, math.inf, -math.inf):
        for weight in (1.0, -math.inf if log else 0.0):
            assert refusal(function, [1, 2, value], [1, 2, weight], log=log) == (
                f"loss must be finite, but row 2 is {value}: mend or drop that row"
            )


@each_function
def test_every_spelling_of_zero_is_a_weight_of_zero(function):
    loss, weights = data(30)
    logs = np.log(weights)
    weights[3], logs[3] = 0, -math.inf
    expected = pytest.approx(call(function, loss, weights), rel=1e-11)
    assert call(function, loss, logs, log=True) == expected
    weights[3] = -0.0
    assert call(function, loss, weights) == expected


@each_function
def test_the_argument_at_fault_is_named(function):
    first = "loss" if function in OF_BOTH else "weights"
    assert refusal(function, [], []) == f"{first} is empty: a data set needs at least one row"
    assert refusal(function, ["a"], ["a"]) == f"{first} must hold real numbers, not str32 values"
    assert refusal(function, [1], [1j]) == "weights must hold real numbers, not complex128 values"


def test_unweighted_needs_no_weights():
    assert estimators.unweighted([[0, 1], [6, 2]], axis=0).tolist() == [3, 1.5]
    assert refusal(estimators.unweighted, [], None).startswith("loss is empty")


@each_estimator
def test_pandas_objects_whose_indexes_differ_are_refused(function):
    loss, weights = pd.Series([0.1, 2.0] * 20), pd.Series([1.0, 9.0] * 20)
    for pair in (loss, weights[::-1]), (loss.to_frame(), weights[::-1].to_frame()):
        with pytest.raises(ValueError, match="loss and weights have different indexes"):
            function(*pair, axis=0)
    assert function(loss[::-1], weights[::-1]) == pytest.approx(function(loss, weights.to_numpy()))


@each_estimator
def test_data_frames_whose_columns_differ_are_refused(function):
    loss = pd.DataFrame({"a": [0.1, 2.0], "b": [3.0, 1.0]})
    with pytest.raises(ValueError, match="loss and weights have different columns"):
        function(loss, loss[["b", "a"]])
