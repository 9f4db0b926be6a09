"""What a user declares must not earn a promise that the data cannot keep."""

import numpy as np
import pytest

from iwstats import diagnose, estimate_weights, select_model

RANDOM = np.random.default_rng(0)
LOSS, WEIGHTS = RANDOM.uniform(size=40), RANDOM.uniform(0.5, 1.5, 40)


def test_estimated_weights_cannot_be_declared_exact():
    weights = estimate_weights(RANDOM.normal(0, 0.3, 40), RANDOM.normal(size=100))
    with pytest.raises(ValueError, match="not exact"):
        diagnose(LOSS, weights, exact_weights=True, bounds=(0, 1))


@pytest.mark.parametrize(
    ("groups", "is_promised"), [(np.arange(40) // 2, True), (np.arange(40).clip(max=30), False)]
)
def test_only_groups_of_one_size_get_the_guarantee(groups, is_promised):
    found = diagnose(LOSS, WEIGHTS, groups=groups, exact_weights=True, bounds=(0, 1))
    assert ("holds under any shift" in " ".join(found.reading)) == is_promised


def test_one_group_shows_no_spread():
    assert "is the same" not in " ".join(diagnose(LOSS, WEIGHTS, groups=[1] * 40).reading)
    with pytest.raises(ValueError, match="only one group"):
        select_model({"a": LOSS, "b": LOSS[::-1]}, WEIGHTS, groups=[1] * 40)


def test_long_names_keep_different_labels():
    names = [f"alpha=10, fit_intercept={flag}, solver=cholesky" for flag in (True, False)]
    figure = select_model(dict(zip(names, [LOSS, LOSS[::-1]], strict=True)), WEIGHTS).plot()
    labels = {label.get_text() for axes in figure.axes for label in axes.get_yticklabels()}
    assert {"fit_intercept=True", "fit_intercept=False"} <= labels
