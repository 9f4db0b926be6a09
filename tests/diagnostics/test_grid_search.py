import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, ShuffleSplit, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

from iwstats.diagnostics.grid_search import select_parameters
from iwstats.weighting import estimate_weights

RNG = np.random.default_rng(0)
X, TARGET = RNG.normal(size=(150, 2)), RNG.normal(0.5, size=(150, 2))
Y = X[:, 0] + RNG.normal(size=150)
CLASSES = np.array(["low", "mid", "high"])[np.digitize(Y, [-0.5, 0.5])]


@pytest.mark.parametrize(
    ("model", "y", "loss", "method", "metric"),
    [
        (Ridge(), Y, None, "predict", metrics.mean_squared_error),
        (Ridge(), Y, "absolute", "predict", metrics.mean_absolute_error),
        (Ridge(), Y, lambda y, guess: abs(y - guess), "predict", metrics.mean_absolute_error),
        (LogisticRegression(), CLASSES, None, "predict", metrics.zero_one_loss),
        (LogisticRegression(), CLASSES, "log", "predict_proba", metrics.log_loss),
        (LogisticRegression(), Y > 0, "brier", "predict_proba", metrics.brier_score_loss),
    ],
)
def test_the_estimate_is_the_weighted_metric_of_pooled_predictions(model, y, loss, method, metric):
    chosen = select_parameters(model, {}, X, y, TARGET, loss=loss, cv=KFold(3))
    output = cross_val_predict(model, X, y, cv=KFold(3), method=method)
    output = output[:, 1] if loss == "brier" else output
    expected = metric(y, output, sample_weight=estimate_weights(X, TARGET).source)
    assert chosen.candidates[0].estimate == pytest.approx(expected)


def test_it_chooses_for_the_target_and_not_for_the_source():
    x, x_target = RNG.normal(size=1000), RNG.normal(1, size=1000)
    grid = {"constant": np.array([0.0, 1.0])}
    chosen = select_parameters(DummyRegressor(strategy="constant"), grid, x[:, None], x, x_target)
    assert chosen.best == {"constant": 1}
    assert chosen.plausible == ({"constant": 1},)


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame])
def test_a_pipeline_on_a_data_frame_gives_parameters_that_can_be_set(form):
    x = form({"a": X[:, 0], "c": np.where(X[:, 1] > 0, "up", "down")})
    x_target = form({"c": np.where(TARGET[:, 1] > 0, "up", "down"), "a": TARGET[:, 0]})
    encode = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["c"]), remainder="passthrough"
    )
    model = make_pipeline(encode, Ridge())
    grid = [{"ridge__alpha": [1e4, 1, 1]}, {"ridge": [DummyRegressor()]}]
    with sklearn.config_context(enable_metadata_routing=True):  # as importing skada leaves it
        chosen = select_parameters(model, grid, x, Y, x_target, cv=2)
    assert len(chosen.candidates) == len(chosen.to_frame()) == 3
    assert "ridge__alpha=10000" in repr(chosen)
    assert pickle.loads(pickle.dumps(chosen)).best == chosen.best
    assert model.set_params(**chosen.best)[-1].alpha == 1


def test_class_weights_may_name_the_labels():
    grid = {"class_weight": [{"low": 50, "mid": 1, "high": 1}, None]}
    chosen = select_parameters(LogisticRegression(), grid, X, CLASSES, TARGET, loss="log")
    assert chosen.best == {"class_weight": None}


def test_a_group_stays_within_one_fold():
    groups = np.repeat(np.arange(30), 5)
    x, y = X[groups], Y[groups]
    memory, grid = KNeighborsRegressor(), {"n_neighbors": [1]}
    leaky = select_parameters(memory, grid, x, y, TARGET)
    sound = select_parameters(memory, grid, x, y, TARGET, groups=groups)
    assert leaky.candidates[0].estimate < 0.2 < 1 < sound.candidates[0].estimate


def test_rows_sorted_by_their_label_are_shuffled():
    y = np.sort(Y)
    chosen = select_parameters(DummyRegressor(), {}, X, y, weights=np.ones(150), cv=2)
    assert chosen.candidates[0].estimate < 1.3 * y.var()  # unshuffled halves give about 3 times


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x_target": None}, "either x_target"),
        ({"weights": np.ones(150)}, "either x_target"),
        ({"estimator": Ridge}, "must be a scikit-learn estimator"),
        ({"grid": []}, "grid is empty"),
        ({"grid": {"alfa": [1]}}, "alfa"),
        ({"y": Y[:9]}, "y has 9 rows, but x has 150"),
        ({"x": pd.DataFrame(X), "y": pd.Series(Y)[::-1]}, "index"),
        ({"loss": "accuracy"}, "loss must be one of"),
        ({"loss": metrics.mean_squared_error}, "not their mean"),
        ({"estimator": SVC(), "y": CLASSES, "loss": "log"}, "needs predict_proba"),
        ({"loss": "zero_one"}, "needs a classifier"),
        ({"estimator": SVC(), "y": CLASSES, "loss": "squared"}, "must hold real numbers"),
        ({"cv": 1}, "cv must be at least 2"),
        ({"cv": ShuffleSplit(random_state=0)}, "each row exactly once"),
    ],
)
def test_bad_arguments_are_refused(changes, message):
    given = {"estimator": Ridge(), "grid": {}, "x": X, "y": Y, "x_target": TARGET}
    with pytest.raises(ValueError, match=message):
        select_parameters(**given | changes)
