import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import penalize_cli
from penalize_cli import InputError, slope

TABLES = {"dict": dict, "pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}


@pytest.fixture
def houses(random):
    columns = {"area": random.uniform(40, 200, 120), "site": random.choice(["hill", "bay", "007"], 120).tolist()}
    return columns, 2 * columns["area"] + 50 * np.equal(columns["site"], "bay") + random.standard_normal(120)


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_tables_keep_their_names_and_are_matched_by_them(houses, table):
    columns, y = houses
    record = slope(table(columns), y, shape="D", missing="drop")
    assert list(record["selected"]["coefficients"]) == ["area", "site=bay", "site=hill"]
    new = table({"note": ["a", "b", "c"], "site": ["bay", "007", None], "Area": [100, 100, 100]})
    assert record.model.predict(new) == pytest.approx([250, 200, np.nan], abs=1, nan_ok=True)
    with pytest.raises(InputError, match="lacks what the model needs: site"):
        record.model.predict(table({"area": [1.0]}))


def test_missing_values_of_every_kind_are_missing(random):
    y = random.random(30)
    days = pd.Series(pd.date_range("2024-01-01", periods=30, tz="Europe/Paris"), name="day")
    for x in (days, days - days[0], pd.Series(range(30), dtype="Int64")):
        assert slope(x.mask(np.arange(30) == 4), y, shape="D")["n"] == 29


def test_a_category_of_numbers_is_a_set_of_levels(random):
    diet = pd.Series(random.choice([1, 2, 3], 90), dtype="category", name="diet")
    model = slope(diet, 5.0 * (diet == 2) + 0.1 * random.standard_normal(90), shape="D").model
    assert model.predict([1, 2, 3]) == pytest.approx([0, 5, 0], abs=0.1)


def test_a_table_that_has_some_of_the_names_is_not_read_by_position(random):
    model = slope(random.random((50, 2)), random.random(50), shape="D").model
    with pytest.raises(InputError, match="lacks what the model needs: x1"):
        model.predict({"x2": [1.0], "id": [100.0]})


def test_booleans_are_a_binary_response_where_the_family_has_one(random):
    x = random.random(200)
    y = random.random(200) < x
    assert [slope(x, y, family=family)["likelihood"] for family in (None, "knn")] == ["binomial", "gaussian"]


def test_a_record_is_json_and_its_model_survives_pickle_and_a_file(houses, tmp_path):
    columns, y = houses
    record = pickle.loads(pickle.dumps(slope(columns, y, family="tree")))
    record.model.save(tmp_path / "model.json")
    assert json.loads(json.dumps(record)) == record
    assert (
        penalize_cli.load(tmp_path / "model.json").predict(columns).tolist() == record.model.predict(columns).tolist()
    )
    assert slope(y, family="changepoints").model is None


@pytest.mark.parametrize(
    ("function", "keyword", "nearest"),
    [("slope", "maxdim", "max_dim"), ("pco", "weigths", "weights"), ("oracle_check", "rule", "rules")],
)
@pytest.mark.parametrize("error", [InputError, TypeError])
def test_an_unknown_keyword_names_the_nearest(function, keyword, nearest, error):
    with pytest.raises(error, match=f'did you mean "{nearest}"'):
        getattr(penalize_cli, function)(np.arange(50), **{keyword: 3})


@pytest.mark.parametrize(("options", "said"), [({"max_dim": 1}, "`max_dim` must"), ({"factor": "2"}, "a number")])
def test_python_users_are_not_told_of_flags(options, said):
    with pytest.raises(InputError, match=said):
        slope(np.arange(50), **options)


def test_dir_lists_the_api():
    assert {"slope", "pco", "lepski", "changes", "oracle_check", "load", "estimators"} <= set(dir(penalize_cli))
    assert penalize_cli.estimators.SlopeRegressor().family is None


def test_a_polynomial_has_its_coefficients_in_the_users_units(random):
    x = random.uniform(1950, 2020, 300)
    y = 0.02 * (x - 1990) ** 2 + 0.1 * random.standard_normal(300)
    chosen = slope({"year": x}, y, shape="D")["selected"]
    assert (chosen["basis"], list(chosen["coefficients"])) == ({"name": "powers"}, ["year", "year^2"])
    assert [chosen["intercept"], *chosen["coefficients"].values()] == pytest.approx(np.polyfit(x, y, 2)[::-1], rel=1e-6)


def test_where_powers_would_cancel_the_basis_is_named(random):
    x = 1.7e9 + 1000 * random.random(300)
    record = slope(x, np.sin((x - 1.7e9) / 100) + 0.1 * random.standard_normal(300), shape="D")
    chosen = record["selected"]
    series = np.polynomial.Chebyshev([chosen["intercept"], *chosen["coefficients"].values()], chosen["basis"]["domain"])
    assert series(x) == pytest.approx(record.model.predict(x), abs=1e-6)
