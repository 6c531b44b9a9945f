"""Missing predictors, and cross-validation as a baseline."""

import csv

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_score

from penalize_cli import slope
from penalize_cli.data.dataset import Data
from penalize_cli.data.missing import filled
from penalize_cli.methods.slope import select_model
from penalize_cli.selection.slope_options import SlopeOptions


@pytest.fixture
def gappy(save, random):
    a, b, site = random.standard_normal(300), random.standard_normal(300), random.choice(["", "north", "west"], 300)
    gone = random.random(300) < 0.3
    y = a + np.where(gone, 5, 2 * b) + 3 * (site == "") + 0.1 * random.standard_normal(300)
    return save(a=a, b=np.where(gone, "", b), site=site, y=y)


def test_losing_many_rows_is_a_warning_that_names_the_columns(run, gappy):
    record = run(f"slope --shape D {gappy} --x a,b,site --y y --missing drop --format json").record
    (doubt,) = (doubt for doubt in record["warnings"] if doubt["code"] == "rows-lost")
    assert "site" in doubt["message"]
    assert "--missing fill" in doubt["message"]


@pytest.mark.parametrize("family", ["nested", "lasso", "ridge", "additive"])
def test_filled_rows_are_kept_and_new_ones_filled_alike(run, save, codes, gappy, family):
    line = f"slope {gappy} --x a,b,site --y y --family {family} --missing fill --save m.json --format json"
    record = run(line).record
    assert (record["n"], record["selected"]["variables"]) == (300, ["a", "b", "site"])
    assert "filled" in codes(record)
    new = save("new.csv", site=["west", "west", "", "west"], b=[1, "", 1, 1], a=[0, 0, 0, ""])
    fitted = [float(row["fitted"]) for row in csv.DictReader(run(f"predict m.json {new}").out.splitlines())]
    assert fitted == pytest.approx([2, 5, 5, 2], abs=0.2)


def test_cross_validation_with_a_fold_for_each_row_is_leave_one_out(random):
    x = random.standard_normal((30, 3))
    y = x[:, 0] + random.standard_normal(30)
    selection = select_model(Data.of_arrays(x, y), SlopeOptions(family="nested", cv=30, noise="constant"))
    scores = [
        -cross_val_score(LinearRegression(), x[:, :k], y, cv=LeaveOneOut(), scoring="neg_mean_squared_error").mean()
        for k in (1, 2, 3)
    ]
    assert selection.path.criteria["cv"][1:] == pytest.approx(scores)
    assert selection.baselines["cv"] == 1 + np.argmin(scores)


def test_a_leaf_says_whether_a_value_is_missing(random):
    absent = np.arange(200) % 3 == 0
    x = np.c_[np.where(absent, np.nan, random.random(200)), random.random(200)]
    record = slope(x, 9 * absent + random.standard_normal(200), family="tree", missing="fill")
    assert [leaf["where"] for leaf in record["selected"]["leaf_table"]] == ["x1 is known", "x1 is missing"]


def test_blanks_in_rows_without_a_response_are_not_filled(run, codes):
    record = run("slope sample_data/penguins.csv --family ridge --format json").record
    (filled,) = (note["message"] for note in record["notes"] if note["code"] == "filled")
    assert "sex" in filled
    assert "bill_length_mm" not in filled
    assert "columns-ignored" not in codes(record)


def test_a_long_column_is_filled_alike_in_any_order(random):
    """Every third row is unlike the others, so evenly spaced rows would see a trace of rounding and no amount."""
    amounts = np.zeros(29_998)
    amounts[1:3000:3] = random.uniform(1, 100, 1000)
    amounts[3] = 0.1 + 0.2 - 0.3
    levels = np.resize([1.0, 50, 60], len(amounts))
    levels[[7, 8]] = np.nan, 1e30
    for order in (np.arange(len(amounts)), random.permutation(len(amounts))):
        kept, completed, mark = filled(Data.of_arrays(np.c_[amounts, levels][order], levels)).x
        assert np.array_equal(kept.values, amounts[order])
        assert (completed.fill, completed.values.max(), mark.values.sum()) == (50, 60, 2)
