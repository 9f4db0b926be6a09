"""The default method against known density ratios.

The seeds are fixed, so no test here can raise a false alarm. Each limit on an error stands beside
the error of weights that miss the shift, which shows that the limit can fail.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from iwstats.weighting import estimate_weights


def log_error(weights, truth):
    """The root mean squared error of the log weights, which counts an error of scale too."""
    return np.sqrt(np.mean(np.log(np.asarray(weights) / truth) ** 2))


def gaussian(mean, covariance):
    return stats.multivariate_normal(mean, covariance)


SHIFTS = {
    "mean": (stats.norm(1), stats.norm()),
    "spread": (stats.norm(0, 0.6), stats.norm()),
    "wider source": (stats.norm(0, 2), stats.norm()),
    "correlation": (gaussian([0, 0], [[1, 0.7], [0.7, 1]]), gaussian([0, 0], np.eye(2))),
    "one of 15": (gaussian(np.eye(15)[7], np.eye(15)), gaussian(np.zeros(15), np.eye(15))),
    "skewed": (stats.lognorm(1.5), stats.lognorm(1.5, scale=4)),
    "heavy tails": (stats.cauchy(1.5), stats.cauchy()),
}


@pytest.mark.parametrize("shift", SHIFTS)
@pytest.mark.parametrize(("n", "n_target"), [(3000, 3000), (1000, 10_000), (10_000, 1000)])
def test_it_finds_the_density_ratio_at_source_and_target_rows(shift, n, n_target):
    source, target = SHIFTS[shift]
    rng = np.random.default_rng(0)
    x, x_target = source.rvs(n, random_state=rng), target.rvs(n_target, random_state=rng)
    weights = estimate_weights(x, x_target)
    # Past the last source row of a long tail no ratio can be measured: see the next test.
    is_reached = x_target <= x.max() if shift == "skewed" else slice(None)
    for rows, found in [(x, weights.source), (x_target[is_reached], weights.target[is_reached])]:
        truth = target.pdf(rows) / source.pdf(rows)
        assert log_error(found, truth) < 0.5 * log_error(1, truth)


@pytest.mark.parametrize("side", [-1, 1])
def test_a_long_tail_that_the_source_lacks_weighs_more_the_farther_it_goes(side):
    rng = np.random.default_rng(0)
    rows = rng.lognormal(0, 1.5, 5000)
    kept = rows[rng.random(5000) < stats.logistic.sf(1.5 * stats.zscore(rows))]
    weights = estimate_weights(side * kept[:1000], side * rows)
    is_far = rows > 1.5 * kept[:1000].max()
    assert (weights.target[is_far] > weights.source.max()).all()
    assert np.corrcoef(rows[is_far], np.log(weights.target[is_far]))[0, 1] > 0.9


def test_it_invents_no_shift_among_many_features_and_identifiers():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.lognormal(size=(1000, 30))).assign(
        identifier=[f"row {i}" for i in range(1000)], rare=rng.integers(300, size=1000).astype(str)
    )
    weights = estimate_weights(table[:500], table[500:])
    assert log_error(weights.source, 1) < 0.3
    assert log_error(weights.target, 1) < 0.3


@pytest.mark.parametrize("levels", [4, 300])
def test_it_finds_the_ratio_of_the_shares_of_categories(levels):
    rng = np.random.default_rng(0)
    source, target = rng.dirichlet(np.full(levels, 2), size=2)
    x, x_target = rng.choice(levels, 10_000, p=source), rng.choice(levels, 10_000, p=target)
    weights, truth = estimate_weights(x.astype(str), x_target.astype(str)), (target / source)[x]
    assert log_error(weights, truth) < 0.5 * log_error(1, truth)


def test_a_category_that_the_source_lacks_shows_as_missing_weight():
    weights = estimate_weights(["a", "b"] * 100, ["a", "b", "new", "new"] * 50)
    assert weights.source.mean() == pytest.approx(0.5, abs=0.05)
    assert weights.target[2] > 20 * weights.source.max()


@pytest.mark.parametrize("stray", [30, 999_999, -1e300])
def test_one_stray_source_row_does_not_take_all_the_weight(stray):
    rng = np.random.default_rng(0)
    weights = estimate_weights(np.append(rng.normal(0, 0.7, 299), stray), rng.normal(size=300))
    assert weights.max() < 0.1 * weights.sum()


@pytest.fixture
def shifted():
    rng = np.random.default_rng(0)
    return rng.normal(0.5, 0.8, (120, 2)).round(1), rng.normal(size=(150, 2)).round(1)


def test_the_order_of_the_rows_does_not_matter(shifted):
    x, x_target = shifted
    forward, backward = estimate_weights(x, x_target), estimate_weights(x[::-1], x_target[::-1])
    np.testing.assert_array_equal(forward.source, backward.source[::-1])
    np.testing.assert_array_equal(forward.target, backward.target[::-1])


def test_the_order_of_the_columns_does_not_matter(shifted):
    swapped = estimate_weights(*(table[:, ::-1] for table in shifted))
    np.testing.assert_allclose(swapped, estimate_weights(*shifted), rtol=1e-9)


@pytest.mark.parametrize(("scale", "offset"), [(1e300, 0), (1e-300, 0), (1, 1e6)])
def test_units_do_not_matter(shifted, scale, offset):
    moved = estimate_weights(*(table * scale + offset for table in shifted))
    np.testing.assert_allclose(moved, estimate_weights(*shifted), rtol=1e-4)


def test_a_constant_column_changes_nothing_and_a_repeated_one_little(shifted):
    plain = estimate_weights(*shifted)
    constant = estimate_weights(*(np.column_stack([t, np.ones(len(t))]) for t in shifted))
    repeated = estimate_weights(*(np.column_stack([t, t]) for t in shifted))
    np.testing.assert_allclose(constant, plain)
    assert log_error(repeated, plain.source) < 0.25 * log_error(1, plain.source)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("n", "n_target"), [(1, 1), (1, 50), (50, 1), (2, 2), (3, 200), (40, 40)])
@pytest.mark.parametrize("gap", [0, 100])
def test_tiny_and_separated_tables_give_finite_positive_weights(n, n_target, gap):
    rng = np.random.default_rng(0)
    weights = estimate_weights(rng.normal(gap, size=(n, 3)), rng.normal(size=(n_target, 3)))
    assert np.isfinite(np.log(np.concatenate([weights.source, weights.target]))).all()
    assert f"{n} source row" in repr(weights)


def test_a_table_too_wide_for_the_default_is_refused():
    x = np.random.default_rng(0).normal(size=(4, 2100))
    with pytest.raises(ValueError, match="limited to 4,000 terms"):
        estimate_weights(x, x + 1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("ones", range(0, 21, 2))
def test_tables_with_few_distinct_rows_raise_no_warning(ones):
    x = np.arange(20) < ones
    assert estimate_weights(x, np.arange(100) < 50).max() < 10
    np.testing.assert_allclose(estimate_weights(x, x), 1, atol=0.1)
