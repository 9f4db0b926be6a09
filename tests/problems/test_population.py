import pickle
import re

import numpy as np
import pandas as pd
import pytest

from iwstats import Population


def test_the_selection_counts_only_up_to_a_factor():
    for factor in 1e-300, 1, 4e307:
        population = Population([0, 1, 1, 4], factor * np.array([4, 2, 1, 1.0]))
        assert population.probabilities.tolist() == [0.5, 0.25, 0.125, 0.125]
        assert population.weights.tolist() == [0.5, 1, 2, 2]


def test_the_repr_is_short_and_a_pickle_keeps_it():
    population = Population(np.arange(1e5), np.ones(100_000))
    expected = "<Population of 100,000 rows, risk 49999.5, weights from 1 to 1>"
    assert repr(population) == repr(pickle.loads(pickle.dumps(population))) == expected


def test_its_arrays_are_frozen_copies():
    values = np.array([1.0, 2.0])
    population = Population(values, values, x=values, y=values)
    values[0] = 9
    assert (population.loss[0], population.x.tolist(), population.y[0]) == (1, [[1], [2]], 1)
    assert not any(array.flags.writeable for array in vars(population).values())


def test_x_may_be_a_data_frame():
    frame = pd.DataFrame(
        {"age": pd.array([30, None], "Int64"), "site": ["b", "a"], "smokes": [True, False]}
    )
    population = Population(frame.smokes, [1, 2], x=frame)
    np.testing.assert_array_equal(population.x, [[30, 1, 0, 1], [np.nan, 0, 1, 0]])
    assert population.dimension == 4


def test_a_column_of_names_is_not_spread_over_a_column_for_each():
    ones = np.ones(300)
    with pytest.raises(ValueError, match=r"^x has a column, 'id', of over 200 different texts"):
        Population(ones, ones, x=pd.DataFrame({"id": np.arange(300).astype(str)}))


SERIES = pd.Series([1.0, 2.0])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"selection": [1, 0]}, "row 1 (counting from 0) can never be selected"),
        ({"selection": [-1, 1]}, "row 0 (counting from 0) can never be selected"),
        ({"selection": [1e300, 1e-300]}, "row 1 (counting from 0) can never be selected"),
        ({"selection": [1, np.inf]}, "selection must be finite, but row 1"),
        ({"loss": [np.nan, 1]}, "loss must be finite, but row 0"),
        ({"loss": [1e200, 1], "selection": [1e-200, 1]}, "row 0 (counting from 0) has a weighted"),
        ({"loss": []}, "loss is empty"),
        ({"loss": ["a", "b"]}, "loss must hold real numbers"),
        ({"loss": np.ones((2, 2))}, "loss must have one number for each row, not shape (2, 2)"),
        ({"selection": [1, 2, 3]}, "selection has 3 rows, but loss has 2"),
        ({"y": [1]}, "y has 1 rows, but loss has 2"),
        ({"x": np.ones((3, 2))}, "x must have shape (2,) or (2, d), not (3, 2)"),
        ({"x": pd.DataFrame({"day": pd.to_datetime([1, 2])})}, "x has a column of dates, 'day'"),
        ({"selection": SERIES[::-1]}, "loss and selection have different indexes"),
        ({"x": SERIES[::-1].to_frame()}, "loss and x have different indexes"),
    ],
)
def test_bad_input_names_its_cause(changes, message):
    with pytest.raises(ValueError, match=f"^{re.escape(message)}"):
        Population(**{"loss": SERIES, "selection": [1, 2], **changes})
