import re
from fractions import Fraction
from math import inf, nan

import numpy as np
import pandas as pd
import pytest

from iwstats.validation import aligned, choice, count, floats, number


def refused(message):
    return pytest.raises(ValueError, match=f"^{re.escape(message)}$")


@pytest.mark.parametrize("value", [1, 1e6, np.int8(3), np.float32(4), Fraction(4, 2), 10**400])
def test_a_count_becomes_an_int(value):
    assert count("n", value) == value
    assert type(count("n", value)) is int


def test_the_limits_of_a_count_are_allowed():
    assert count("n", 0, least=0, most=0) == 0


@pytest.mark.parametrize("value", [1.5, nan, inf, -inf, True, "3", None, [2], 2j])
def test_a_count_is_whole(value):
    with refused(f"n must be a whole number, not {value!r}"):
        count("n", value)


def test_a_count_is_in_range():
    with refused("n must be at least 1, not 0"):
        count("n", 0.0)
    with refused("n is limited to 1,000, not 1,001"):
        count("n", 1001.0, most=1e3)


@pytest.mark.parametrize("value", [-1e308, 0, np.float32(0.5), Fraction(1, 4)])
def test_a_number_becomes_a_float(value):
    assert number("x", value) == value
    assert type(number("x", value)) is float


@pytest.mark.parametrize("value", [nan, inf, -inf, False, "1", None, 1j, 10**400], ids=type)
def test_a_number_is_finite(value):
    with refused(f"x must be a finite number, not {value!r}"):
        number("x", value)


def test_only_the_least_bound_is_inclusive():
    assert number("x", 2, least=2, above=1.9, below=2.1) == 2
    with refused("x must be at least 2, not 1.5"):
        number("x", 1.5, least=2.0)
    with refused("x must be above 2, not 2"):
        number("x", 2.0, above=2.0)
    with refused("x must be under 2, not 2"):
        number("x", 2.0, below=2.0)


@pytest.mark.parametrize("value", ["c", "A", None, ["a"]])
def test_a_choice_lists_the_words(value):
    assert choice("word", "b", {"a": 1, "b": 2}) == "b"
    with refused(f"word must be one of a, b, not {value!r}"):
        choice("word", value, {"a": 1, "b": 2})


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint64, np.float32, ">f8", object])
def test_real_arrays_become_float64(dtype):
    array = floats("x", np.array([0, 1], dtype=dtype))
    assert (array.dtype, array.tolist()) == (np.float64, [0, 1])


def test_float64_is_not_copied():
    array = np.arange(4.0)[::2]
    assert floats("x", array) is array


def test_a_mask_is_refused_only_if_it_hides_something():
    assert floats("x", np.ma.array([1, 2], mask=[0, 0])).tolist() == [1, 2]
    with refused("x has masked entries: drop those rows first"):
        floats("x", np.ma.array([1, 2], mask=[0, 1]))


@pytest.mark.parametrize(("values", "kind"), [([1j], "complex128"), (["1"], "str32")])
def test_other_types_are_named(values, kind):
    with refused(f"x must hold real numbers, not {kind} values"):
        floats("x", values)


@pytest.mark.parametrize("values", [[[1], [1, 2]], [{}], [10**400]], ids=["ragged", "dict", "huge"])
def test_what_numpy_cannot_convert_is_refused_with_its_reason(values):
    with pytest.raises(ValueError, match=r"^x must be an array of real numbers: \w"):
        floats("x", values)


def test_only_pandas_objects_are_held_to_one_index():
    column = pd.Series([1.0, 2.0])
    aligned(a=column, b=[3, 4], c=None, d=column.to_frame(), e=np.ones(2))
    with pytest.raises(ValueError, match=r"^a and c have different indexes.*c\.loc\[a\.index\]"):
        aligned(a=column, b=[3, 4], c=column[::-1])
