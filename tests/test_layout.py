import numpy as np
import pytest

from iwstats.layout import Layout

CUBE = np.arange(24.0).reshape(2, 3, 4)


def refusal(function, *arguments):
    with pytest.raises(ValueError, match=r"^(x|axis) ") as caught:
        function(*arguments)
    return str(caught.value)


@pytest.mark.parametrize("axis", [-3, -2, -1, 0, 1, 2, np.int64(1)])
def test_each_data_set_gets_a_contiguous_line(axis):
    batch = Layout("x", CUBE, axis)
    packed = batch.pack(CUBE)
    assert packed.flags.c_contiguous
    np.testing.assert_array_equal(batch.result(packed.sum(1)), CUBE.sum(axis), strict=True)
    np.testing.assert_array_equal(batch.unpack(packed), CUBE, strict=True)


def test_only_what_the_kernels_cannot_read_is_copied():
    batch = Layout("x", CUBE, -1)
    assert np.shares_memory(batch.pack(CUBE), CUBE)
    unaligned = np.frombuffer(b" " + CUBE.tobytes(), offset=1).reshape(CUBE.shape)
    assert batch.pack(unaligned).flags.aligned


def test_one_data_set_gives_a_python_scalar():
    assert type(Layout("x", np.ones(3), 0).result(np.ones(1))) is float
    assert Layout("x", np.ones((1, 3)), 1).result(np.ones(1)).shape == (1,)


@pytest.mark.parametrize("axis", [-4, 3, 1.0, None, (0, 1), "rows"])
def test_a_wrong_axis_is_refused(axis):
    message = f"axis must be a whole number from -3 to 2, not {axis!r}"
    assert refusal(Layout, "x", CUBE, axis) == message


def test_a_data_set_needs_rows():
    assert refusal(Layout, "x", np.array(1.0), -1) == (
        "x must be an array with a value for each row, not one number"
    )
    assert refusal(Layout, "x", np.ones((2, 0)), -1) == (
        "x is empty: a data set needs at least one row"
    )


@pytest.mark.parametrize(
    ("values", "axis", "place"),
    [(CUBE.ravel(), 0, "19"), (CUBE, 2, "3 of data set 1, 1"), (CUBE, 0, "1 of data set 1, 3")],
)
def test_the_first_value_refused_is_named_by_its_place_in_the_input(values, axis, place):
    batch = Layout("x", values, axis)
    packed = batch.pack(values)
    batch.refuse("x", "small", packed, packed < 24)
    assert refusal(batch.refuse, "x", "small", packed, packed < 19) == (
        f"x must be small, but row {place} is 19: mend or drop that row"
    )
