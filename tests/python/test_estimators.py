import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_iris
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from penalize_cli.estimators import EXPECTED_FAILURES, PCODensity, SlopeClassifier, SlopeMixture, SlopeRegressor


@pytest.mark.parametrize(
    "estimator",
    [
        SlopeRegressor(family="ridge"),
        SlopeClassifier(family="ridge"),
        PCODensity(),
        SlopeMixture(max_dim=3, restarts=0),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learns_own_checks(estimator):
    declared = EXPECTED_FAILURES[type(estimator).__name__]
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    failed = {
        result["check_name"]: str(result["exception"])[:200] for result in results if result["status"] == "failed"
    }
    if "too few rows: 10 " in failed.get("check_n_features_in_after_fitting", ""):  # later releases give it 15
        del failed["check_n_features_in_after_fitting"]
    assert failed.keys() == declared.keys(), failed


def test_in_a_pipeline_under_cross_validation_and_a_search():
    x, y = load_diabetes(return_X_y=True)
    assert cross_val_score(make_pipeline(StandardScaler(), SlopeRegressor(family="ridge")), x, y).mean() > 0.46
    search = GridSearchCV(SlopeRegressor(), {"family": ["tree", "stepwise"]}, cv=2).fit(x, y)
    assert search.best_params_ == {"family": "stepwise"}


def test_a_frame_keeps_its_names_and_text_under_clone_and_pickle(random):
    frame = pd.DataFrame({"size": random.random(200), "site": random.choice(["north", "south"], 200)})
    y = frame["size"] + 10 * (frame["site"] == "south") + 0.05 * random.standard_normal(200)
    fitted = pickle.loads(pickle.dumps(clone(SlopeRegressor(family="lasso", refit=True)).fit(frame, y)))
    assert fitted.feature_names_in_.tolist() == fitted.record_["selected"]["variables"] == ["size", "site"]
    assert fitted.predict(pd.DataFrame({"size": [0.5], "site": ["south"]})) == pytest.approx([10.5], abs=0.05)


def test_by_default_a_classifier_takes_blanks_and_any_classes(random):
    x, y = load_iris(return_X_y=True)
    x[random.random(x.shape) < 0.05] = np.nan
    y = np.array(["NA", "a", "A"])[y]
    fitted = SlopeClassifier().fit(x[::2], y[::2])
    assert (fitted.record_["family"], fitted.record_["n"]) == ("auto", 75)
    assert fitted.score(x[1::2], y[1::2]) > 0.88


def test_groups_are_held_out_whole(random):
    x, groups = random.random((120, 2)), np.arange(120) // 6
    y = x[:, 0] + random.standard_normal(20)[groups] + 0.1 * random.standard_normal(120)
    assert SlopeRegressor(family="ridge", cv=3).fit(x, y, groups=groups).record_["held_out"]["by"] == "groups"


@pytest.mark.parametrize("table", [pa.record_batch, lambda named: np.rec.fromarrays(named.values(), names=[*named])])
def test_columns_in_another_order_are_matched_by_name_or_refused(random, table):
    a, b = random.standard_normal((2, 100))
    fitted = SlopeRegressor(family="ridge").fit(table({"a": a, "b": b}), 3 * a + b + 0.01 * random.random(100))
    assert fitted.predict(table({"b": b, "a": a})) == pytest.approx(3 * a + b, abs=0.05)
    with pytest.raises(ValueError, match="lacks"):
        fitted.predict(table({"b": b, "c": a}))


def test_the_scores_are_logarithms_of_the_true_density(random):
    x = np.r_[random.normal(0, 1, 1500), random.normal(8, 1, 1500)][:, None]
    truth = np.log(0.5 / np.sqrt(2 * np.pi)) - np.array([0, 0.5])
    for estimator in (PCODensity(), SlopeMixture(max_dim=4)):
        assert estimator.fit(x).score_samples([[0], [9]]) == pytest.approx(truth, abs=0.15)
    assert len(set(estimator.predict([[0], [0.5], [8]]))) == 2
