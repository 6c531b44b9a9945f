"""Allowing for noise never changes what is estimated, which is the mean of y."""

import numpy as np
import pytest

from penalize_cli import slope
from penalize_cli.data.dataset import Data
from penalize_cli.methods import slope as method
from penalize_cli.noise.estimate import noise_of
from penalize_cli.noise.outliers import accidents
from penalize_cli.noise.pilot import Pilot


@pytest.mark.parametrize(
    ("residuals", "aside"),
    [
        ([40.0], [40]),
        ([9.0, -8, 12, -30, 7, -9, 15, -11], [9, -8, 12, -30, 7, -9, 15, -11]),
        (list(np.geomspace(8, 300, 20)), []),
        ([*np.geomspace(8, 300, 20), 1e9], [1e9]),
        ([*[9.0, -9] * 20, *[70.0] * 15], []),
    ],
    ids=["a slip", "both sides", "a tail", "a slip beyond a tail", "a tail beyond errors"],
)
def test_which_wild_rows_are_accidents(residuals, aside):
    assert np.array(residuals)[accidents(np.array(residuals))].tolist() == aside


@pytest.mark.parametrize("columns", [1, 3])
def test_large_claims_stay_and_a_slip_goes(random, codes, columns):
    x = random.random((1500, columns))
    y = 100 + 50 * x[:, 0] + 10 * random.standard_normal(1500)
    y += (random.random(1500) < 0.04) * random.lognormal(8, 0.5, 1500)
    record = slope(x, np.where(np.arange(1500) == 5, 1e9, y), shape="D")
    assert (record["noise"]["outliers"], "tail" in codes(record)) == ([6], True)
    assert record.model.predict(x).mean() == pytest.approx(y.mean(), rel=0.005)


@pytest.mark.parametrize("columns", [1, 3])
def test_the_end_of_a_long_tail_is_no_outlier(random, columns):
    samples = (Data.of_arrays(random.random((200, columns)), random.pareto(1.5, 200)).sorted() for _ in range(15))
    assert sum(len(noise_of(data).outliers) > 0 for data in samples) <= 1


@pytest.mark.parametrize("columns", [1, 3])
@pytest.mark.parametrize("claims", [3, 5])
def test_a_short_tail_stays_with_a_doubt_and_a_slip_goes(random, columns, claims):
    x = random.random((200, columns))
    y = 100 + 50 * x[:, 0] + 10 * random.standard_normal(200)
    y[10 : 10 + claims] += random.uniform(2000, 6000, claims)
    record = slope(x, np.where(np.arange(200) == 5, 1e9, y), shape="D")
    assert (record["noise"]["outliers"], "They stay" in str(record["warnings"])) == ([6], True)
    assert record.model.predict(x).mean() == pytest.approx(y.mean(), rel=0.02)


def test_the_rows_nearest_a_pole_are_no_outliers(random):
    xs = np.sort(random.random((15, 200)))
    samples = [Data.of_arrays(x[:, None], x**-0.5 + 0.2 * random.standard_normal(200)) for x in xs]
    assert sum(len(noise_of(data).outliers) > 0 for data in samples) <= 1
    slip = Data.of_arrays(xs[0, :, None], np.r_[1e5, samples[0].response.values[1:]])
    assert noise_of(slip).outliers.tolist() == [1]


def test_a_few_large_claims_or_a_code_are_doubted(random, curve):
    x, f = curve
    y = f + 0.3 * random.standard_normal(500)
    for rows, size in ([151, 351], 1000), ([51, 151, 251, 351], 10):  # too few to stay, and too small
        few = slope(x, y + np.isin(np.arange(1, 501), rows) * size, family="spline")
        assert (few["noise"]["outliers"], "The fit is to the rest" in str(few["warnings"])) == (rows, True)
    coded = slope(x, np.where(np.arange(500) % 40 == 7, -999, y), family="spline")
    assert "y = -999" in str(coded["warnings"])


def test_copies_count_as_often_as_they_occur(random, codes):
    x = random.random(200)
    y = 1 + x + random.standard_normal(200)
    rows = np.repeat(np.arange(200), np.where(y > 2, 4, 1))
    record = slope(x[rows], y[rows], shape="D", max_dim=20)
    direct = np.polyfit(x[rows], y[rows], record["selected"]["degree"])
    assert (record.model.predict(x), "repeats" in codes(record)) == (pytest.approx(np.polyval(direct, x)), True)


@pytest.mark.parametrize("family", ["regressogram", "knn"])
def test_weights_leave_the_mean_of_skewed_noise(random, family):
    x = random.random(1000)
    y = np.exp(4 * x) * random.lognormal(0, 1, 1000)
    record = slope(x, y, family=family)
    assert record["noise"]["sd_ratio"] > 10
    assert record.model.predict(x).mean() == pytest.approx(y.mean(), rel=0.015)


@pytest.mark.parametrize("origin", [0, -5])
def test_the_printed_model_is_the_one_that_predicts(random, origin):
    x = random.random((1000, 1))
    y = (1 + 20 * x[:, 0]) * random.lognormal(0, 0.7, 1000) + origin
    tree = slope(x, y, family="tree")
    ridge = slope(x, y, family="ridge")
    assert all("moved back" in str(record["notes"]) for record in (tree, ridge))
    leaves = [leaf["fitted"] for leaf in tree["selected"]["leaf_table"]]
    assert np.unique(tree.model.predict(x)) == pytest.approx(sorted(leaves))
    selected = ridge["selected"]
    beta = [selected["intercept"], *selected["coefficients"].values()]
    assert ridge.model.predict(x) == pytest.approx(beta[0] + x @ beta[1:])
    assert ([term["estimate"] for term in selected["terms"]], "use" in selected) == (pytest.approx(beta), False)


def test_weights_do_not_tilt_a_line_through_a_curve(random):
    x = random.random(1000)
    y = np.exp(4 * x) * random.lognormal(0, 1, 1000)
    (fitted,) = slope(x, y, family="nested")["selected"]["coefficients"].values()
    assert fitted == pytest.approx(np.polyfit(x, y, 1)[0])


@pytest.mark.parametrize(("interaction", "weighted"), [(0, True), (20, False)])
def test_a_table_is_weighted_only_if_that_predicts_better(random, interaction, weighted):
    x = random.random((600, 12))
    y = x.sum(axis=1) + interaction * x[:, 0] ** 4 * x[:, 1] + np.exp(3 * x[:, 0] - 2) * random.standard_normal(600)
    noise = noise_of(Data.of_arrays(x, y), "linear")
    assert (noise.log_sd is not None, noise.weighted) == (True, weighted)


def test_a_gain_that_a_few_large_rows_hold_is_no_chance(random, codes):
    x = random.lognormal(0, 2, 60)
    record = slope(x, x * random.lognormal(0, 0.1, 60), shape="D", max_dim=3, cv=5)
    assert (record["held_out"]["explained"] > 0.5, "no-gain" in codes(record)) == (True, False)


def test_mostly_zero_claims_get_no_bumps(random):
    x = random.random(1500)
    y = (random.random(1500) < 0.1 + 0.1 * x) * random.exponential(80, 1500)
    assert np.abs(slope(x, y, family="free-knot").model.predict(x) - 8 - 8 * x).max() < 6


def test_there_is_one_selection_whatever_the_noise(random, ar1, monkeypatch, codes):
    x = ar1((600, 3), 0.8)
    y = x[:, 0] + np.exp(x[:, 1] / 2) * ar1(600, 0.7)
    y[9] = 500
    x[20, 2] = 9999
    calls, original = [], method.fit_family
    monkeypatch.setattr(method, "fit_family", lambda *args: calls.append(1) or original(*args))
    record = slope(np.tile(x, (2, 1)), np.tile(y, 2), family="stepwise")
    assert {"repeats", "outliers", "leverage", "varying-noise", "dependent-noise"} <= codes(record)
    assert (len(calls), record["noise"]["outliers"]) == (1, [10, 610])


def test_an_interaction_on_a_sorted_grid_is_no_noise(random):
    a, b = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-2, 2, 40)] * 2))
    noise = noise_of(Data.of_arrays(np.c_[a, b], (a * b) ** 3 + 0.1 * random.standard_normal(1600)), "flexible")
    assert (noise.rho, len(noise.outliers), noise.weighted) == (0, 0, False)


def test_the_pilots_errors_are_those_of_leaving_each_row_out(random):
    x = random.standard_normal((40, 3))
    y = x @ [30, -20, 10] + random.standard_normal(40)
    design = np.c_[np.ones(40), x]
    left_out = [y[i] - design[i] @ np.linalg.lstsq(np.delete(design, i, 0), np.delete(y, i))[0] for i in range(40)]
    assert Pilot.of(Data.of_arrays(x, y)).errors == pytest.approx(left_out, abs=0.1)


@pytest.mark.parametrize("unit", [1e90, 1e-90])
def test_extreme_units_change_no_noise(random, unit):
    x = random.random((300, 2))
    y = x[:, 0] + np.exp(2 * x[:, 1]) * random.standard_normal(300)
    plain, scaled = (noise_of(Data.of_arrays(x, values)) for values in (y, unit * y))
    assert (scaled.weighted, scaled.log_sd(x)) == (plain.weighted, pytest.approx(plain.log_sd(x)))


@pytest.mark.parametrize("columns", [1, 3])
@pytest.mark.parametrize(("size", "verdict"), [(100, "ok"), (3000, "doubtful"), (1e6, "ok")])
def test_a_lone_row_is_doubted_if_it_moves_the_mean_and_might_be_real(random, columns, size, verdict):
    x = random.random((100, columns)) * 0.9
    x[7] = 0.45
    y = 100 + 50 * x[:, 0] + 8 * random.standard_normal(100) + size * (np.arange(100) == 7)
    record = slope(x, y, shape="D")
    assert (record["noise"]["outliers"], record["verdict"]) == ([8], verdict)


def test_a_million_rows_of_symmetric_heavy_tails_have_no_side(random):
    x = np.linspace(0, 1, 10**6)
    noise = noise_of(Data.of_arrays(x[:, None], x + np.exp(2 * x) * random.standard_t(3, 10**6)))
    assert (len(noise.tail), len(noise.outliers) > 1000, noise.weighted) == (0, True, True)


def test_a_linear_fit_keeps_the_end_of_a_long_tailed_predictor_and_loses_a_code(random):
    x = random.lognormal(0, 1, (200, 3))
    x[:2, 0] = [60, 90]
    x[2, 1] = 99_999
    y = np.sqrt(x[:, 0]) + 0.1 * random.standard_normal(200)
    assert noise_of(Data.of_arrays(x, y), "linear").far.tolist() == [3]


def test_an_interaction_among_many_idle_predictors_is_no_unequal_noise(random):
    tables = (
        Data.of_arrays(x, 3 * x[:, 0] * x[:, 1] + 0.3 * random.standard_normal(600))
        for x in random.uniform(-1, 1, (8, 600, 10))
    )
    assert sum(noise_of(data).log_sd is not None for data in tables) <= 3
