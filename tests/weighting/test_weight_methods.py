"""Classifiers, skada's adapters and functions as the method."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from iwstats.weighting import estimate_weights

RNG = np.random.default_rng(0)
X, TARGET = RNG.normal(0.7, size=(400, 1)), RNG.normal(size=(1200, 1))


def error(weights, rows):
    """The median error of the log weights. Weights of 1 score about 0.5."""
    return np.median(abs(np.log(weights) - (0.7**2 / 2 - 0.7 * rows[:, 0])))


@pytest.fixture(scope="module")
def skada():
    with sklearn.config_context():  # undoes the metadata routing that the import switches on
        return pytest.importorskip("skada")


@pytest.mark.parametrize(
    "classifier",
    [
        LogisticRegression(),
        LogisticRegression(class_weight="balanced"),
        make_pipeline(StandardScaler(), LogisticRegression(class_weight={0: 1, 1: 5})),
        GridSearchCV(LogisticRegression(), {"C": [1e-6, 1]}, cv=2, scoring="neg_log_loss"),
    ],
)
def test_a_classifier_gives_the_density_ratio_and_is_left_unfitted(classifier):
    weights = estimate_weights(X, TARGET, classifier)
    assert max(error(weights.source, X), error(weights.target, TARGET)) < 0.15
    assert not hasattr(classifier, "classes_")


class Forgetful(ClassifierMixin, BaseEstimator):
    """Gives even odds, and fails if it is asked about a row that it was trained on."""

    def fit(self, x, y):
        self.seen_ = x
        return self

    def predict_proba(self, x):
        assert not np.isin(x, self.seen_).any()
        return np.full((len(x), 2), 0.5)


def test_source_and_target_rows_are_both_cross_fitted():
    weights = estimate_weights(X, TARGET, Forgetful())
    np.testing.assert_allclose([*weights.source, *weights.target], len(X) / len(TARGET))


def test_a_classifier_that_is_certain_gives_finite_weights():
    weights = estimate_weights(X, TARGET, DecisionTreeClassifier(random_state=0))
    assert np.isfinite(np.log([*weights.source, *weights.target])).all()


@pytest.mark.parametrize(
    "front", [StandardScaler(), make_column_transformer((OneHotEncoder(), ["c"]))]
)
def test_a_classifier_gets_categories_in_the_form_that_it_reads(front):
    x, x_target = pd.DataFrame({"c": list("aaab") * 100}), pd.DataFrame({"c": list("ab") * 200})
    weights = estimate_weights(x, x_target, make_pipeline(front, LogisticRegression()))
    np.testing.assert_allclose(weights[2:4], [2 / 3, 2], rtol=0.05)


@pytest.mark.parametrize("name", ["Gaussian", "Discriminator", "Density"])
def test_an_adapter_weighs_source_and_target_on_one_scale(skada, name):
    x_target = np.concatenate([X[:1], TARGET[:400]])
    weights = estimate_weights(X, x_target, getattr(skada, f"{name}ReweightAdapter")())
    assert error(weights.source, X) < 0.3
    assert weights.target[0] == pytest.approx(weights.source[0])


def test_an_adapter_without_a_model_gives_no_target_weights(skada):
    weights = estimate_weights(X[:60], TARGET[:200], skada.KMMReweightAdapter())
    assert weights.target is None
    assert abs(weights.balance.after[0]) < abs(weights.balance.before[0]) / 2


def test_a_skada_pipeline_is_refused(skada):
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = skada.GaussianReweight()
    with pytest.raises(ValueError, match="give its adapter alone"):
        estimate_weights(X, TARGET, pipeline)


@pytest.mark.parametrize("method", [None, make_pipeline(StandardScaler(), LogisticRegression())])
def test_metadata_routing_changes_nothing(method):
    with sklearn.config_context(enable_metadata_routing=True):
        routed = estimate_weights(X, TARGET, method)
    np.testing.assert_array_equal(routed, estimate_weights(X, TARGET, method))


def test_a_function_gets_matrices_or_frames_with_their_columns_in_one_order():
    def ratio(x, x_target):
        return np.asarray(x)[:, 0] / np.asarray(x_target)[0, 0]

    assert list(estimate_weights([2, 4], [2], ratio)) == [1, 2]
    x, x_target = pd.DataFrame({"a": [2, 4], "b": 0}), pd.DataFrame({"b": [9], "a": [2]})
    assert list(estimate_weights(x, x_target, ratio)) == [1, 2]


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("kmm", "method must be a function"),
        (SVC(), "with predict_proba"),
        (LogisticRegression, r"write LogisticRegression\(\)"),
        (lambda x, x_target: np.ones(len(x_target)), "each of the 400 source rows"),
        (lambda x, x_target: x[:, 0], "finite and at least 0"),
        (lambda x, x_target: 0 * x**2, "every source row the weight 0"),
    ],
)
def test_a_wrong_method_is_refused(method, message):
    with pytest.raises(ValueError, match=message):
        estimate_weights(X, TARGET, method)
