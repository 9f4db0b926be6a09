"""The tables that `estimate_weights` takes or refuses, and its result."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import iwstats
from iwstats.weighting import estimate_weights


def people(rng, rows, mean_age, shares):
    return pd.DataFrame(
        {
            "age": rng.normal(mean_age, 10, rows),
            "region": rng.choice(["north", "south", "west"], rows, p=shares),
            "member": rng.random(rows) < 0.3,
            "joined": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(300, size=rows), "D"),
        }
    )


RNG = np.random.default_rng(0)
X, TARGET = people(RNG, 400, 40, [0.6, 0.3, 0.1]), people(RNG, 500, 47, [0.3, 0.4, 0.3])


@pytest.fixture(scope="module")
def weights():
    return estimate_weights(X, TARGET)


FORMS = {
    "polars": pl.from_pandas,
    "arrow": pa.table,
    "dict": lambda table: table.to_dict("list"),
    "objects": lambda table: table.to_numpy(),
    "rows": lambda table: table.to_numpy().tolist(),
    "nullable": lambda table: table.convert_dtypes(),
    "categories": lambda table: table.astype({"region": "category"}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_kind_of_table_gives_the_same_weights(form, weights):
    np.testing.assert_allclose(estimate_weights(FORMS[form](X), FORMS[form](TARGET)), weights)
    np.testing.assert_allclose(estimate_weights(X, FORMS[form](TARGET)), weights)


def test_columns_are_paired_by_name(weights):
    np.testing.assert_array_equal(estimate_weights(X, TARGET.iloc[:, ::-1]), weights)


def test_numbers_marked_as_categories_are_categories():
    found = estimate_weights(pd.Series([1, 2, 30] * 9, dtype="category"), [1, 2, 2, 30] * 9)
    assert list(found.balance.index) == ["0 = 1", "0 = 2", "0 = 30"]


@pytest.mark.parametrize(
    ("x", "x_target", "message"),
    [
        (X.drop(columns="age"), TARGET, "only x_target has 'age'"),
        (X.assign(loss=1), TARGET, "only x has 'loss'"),
        (np.ones((3, 2)), np.ones((3, 4)), "x has 2 columns but x_target has 4"),
        (X.assign(age=X.age.mask(X.index == 7)), TARGET, "'age' of x is missing.*position 7"),
        (X, TARGET.assign(region=None), "'region' of x_target is missing in 500 of 500"),
        (pl.DataFrame({"a": ["x", None]}), {"a": ["x"]}, "'a' of x is missing"),
        ([1, np.inf], [1, 2], "infinite"),
        (np.ma.masked_equal([1, 2], 2), [1, 2], "masked"),
        (X.assign(age="old"), TARGET, "holds text in x but numbers in x_target"),
        (X[["age", "age"]], TARGET, "two columns named 'age'"),
        (X[:0], TARGET, "x is empty"),
        (np.ones((2, 2, 2)), TARGET, "rows by features"),
        ({"a": [1], "b": [1, 2]}, {"a": [1], "b": [1]}, "one value for every row"),
        ([1j, 2j], [1j], "real numbers or categories"),
    ],
)
def test_bad_tables_get_one_line_that_names_the_cause(x, x_target, message):
    with pytest.raises(ValueError, match=message) as caught:
        estimate_weights(x, x_target)
    assert "\n" not in str(caught.value)


def test_the_balance_agrees_with_pandas_and_improves(weights):
    age, north = weights.balance.loc["age"], weights.balance.loc["region = north"]
    pooled = np.sqrt((X.age.var(ddof=0) + TARGET.age.var(ddof=0)) / 2)
    weighted_mean = (X.age * weights).sum() / weights.sum()
    assert age.before == pytest.approx((X.age.mean() - TARGET.age.mean()) / pooled)
    assert age.after == pytest.approx((weighted_mean - TARGET.age.mean()) / pooled)
    assert age.spread_before == pytest.approx(X.age.std(ddof=0) / TARGET.age.std(ddof=0))
    assert north.target_mean == pytest.approx((TARGET.region == "north").mean())
    assert abs(age.after) < abs(age.before) / 3
    assert abs(north.after) < abs(north.before) / 3


def test_it_acts_as_an_array_of_the_source_weights(weights):
    assert (len(weights), weights.shape, weights[3]) == (400, (400,), weights.source[3])
    np.testing.assert_array_equal(2 * weights, 2 * weights.source)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(weights)), weights.source)
    assert weights.features == ("age", "region", "member", "joined")
    assert iwstats.estimators.self_normalized(X.age, weights) == pytest.approx(
        np.average(X.age, weights=weights.source)
    )


def test_losses_with_another_index_are_refused(weights):
    assert iwstats.diagnose(X.age, weights).unreached_share is not None
    with pytest.raises(ValueError, match="index"):
        iwstats.diagnose(X.age[::-1], weights)


@pytest.mark.parametrize(
    "form",
    [
        lambda table: table.to_records(index=False),
        lambda table: table.to_dict("records"),
        lambda table: table.assign(age=table.age.map(repr)),
        lambda table: table.assign(joined=table.joined.dt.to_period("D")),
    ],
)
def test_records_numerals_and_periods_keep_their_shift(form, weights):
    assert estimate_weights(form(X), form(TARGET)).source == pytest.approx(weights.source)


@pytest.mark.parametrize("spelling", ["{:.0f}", "${:,.2f}"])
def test_numerals_that_might_be_codes_are_refused(spelling):
    x, target = ({"pay": (1000 * each.age).map(spelling.format)} for each in (X, TARGET))
    with pytest.raises(ValueError, match="'pay' holds numbers or dates as text"):
        estimate_weights(x, target)
