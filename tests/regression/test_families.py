"""wavelet, free-knot, best-subset and gaussian-process, as a user runs them."""

import numpy as np
import pytest
from scipy.signal import lfilter

import penalize_cli as penalize
from penalize_cli.data.errors import InputError
from penalize_cli.regression.solvers import subsets


def loss(record, x, truth):
    return np.mean((record.model.predict(x) - truth) ** 2)


def features(record):
    return [(row["feature"], row["at"], row["size"]) for row in record["selected"]["features"]]


def test_free_knot_reports_a_jump_and_a_corner_in_the_units_of_the_data(random):
    x = np.sort(random.uniform(100, 300, 500))
    y = 4.0 * (x > 150) + 0.1 * np.maximum(x - 240, 0) + 0.3 * random.standard_normal(500)
    jump, corner = features(penalize.slope(x, y, family="free-knot"))
    assert jump == ("jump", pytest.approx(150, abs=1), pytest.approx(4, abs=0.2))
    assert corner == ("corner", pytest.approx(240, abs=2), pytest.approx(0.1, abs=0.01))


def test_free_knot_finds_a_bump_on_a_trend_and_its_contrast_is_the_models(random):
    x = np.round(random.random(600), 3)  # unsorted, with ties
    y = np.sin(5 * x) + 2 * np.exp(-0.5 * ((x - 0.7) / 0.01) ** 2) + 0.2 * random.standard_normal(600)
    record = penalize.slope(x, y, family="free-knot", noise="constant")
    assert features(record) == [("bump", pytest.approx(0.7, abs=0.002), pytest.approx(2, abs=0.3))]
    assert loss(record, x, y) == pytest.approx(min(record["table"], key=lambda row: row["criterion"])["contrast"])


@pytest.mark.parametrize(("likelihood", "step"), [("binomial", 3.0), ("poisson", 1.5)])
def test_free_knot_sizes_a_jump_on_the_scale_of_the_link(random, likelihood, step):
    x = np.linspace(0, 1, 800)
    odds = np.exp(step * (x > 0.4) - 1)
    y = random.poisson(odds) if likelihood == "poisson" else random.binomial(1, odds / (1 + odds))
    record = penalize.slope(x, y, family="free-knot", likelihood=likelihood)
    assert features(record) == [("jump", pytest.approx(0.4, abs=0.02), pytest.approx(step, abs=0.5))]


def test_a_search_that_is_cut_short_says_so(random, codes):
    x = np.linspace(0, 1, 300)
    y = (x * 10).astype(int) % 2 + 0.1 * random.standard_normal(300)
    assert "at-edge" in codes(penalize.slope(x, y, family="free-knot", max_dim=4))
    assert len(features(penalize.slope(x[:-1], y[:-1], family="free-knot"))) == 9


@pytest.mark.parametrize("family", ["wavelet", "free-knot"])
def test_a_searched_curve_recovers_the_noise_and_beats_a_spline_on_steps(random, family):
    x = np.sort(random.random(777))
    truth = 2.0 * (x > 0.2) - 3 * (x > 0.45) + 2 * (x > 0.8)
    y = truth + 0.3 * random.standard_normal(777)
    record = penalize.slope(x, y, family=family)
    assert 777 * record["lambda_hat"] == pytest.approx(0.09, rel=0.15)
    assert loss(record, x, truth) < loss(penalize.slope(x, y, family="smoothing-spline"), x, truth) / 3


@pytest.mark.parametrize("family", ["wavelet", "free-knot"])
def test_heavy_tails_draw_no_spikes(random, codes, family):
    x, y = np.linspace(0, 1, 400), random.standard_normal(400)
    y[[70, 200, 310]] = 6, -6, 6
    record = penalize.slope(x, y, family=family, noise="constant")
    assert "heavy-tails" in codes(record)
    assert np.abs(record.model.predict(x)).max() < 0.6


def test_a_curve_through_lone_rows_is_doubted():
    y = np.zeros(200)
    y[[20, 90, 150]] = 1.5
    record = penalize.slope(np.arange(200.0), y, family="free-knot", noise="constant")
    assert [doubt["code"] for doubt in record["warnings"]][:1] == ["heavy-tails"]


@pytest.mark.parametrize("family", ["wavelet", "free-knot"])
def test_dependent_noise_is_not_taken_for_features(random, codes, family):
    noise = random.standard_normal(600)
    for row in range(1, 600):
        noise[row] = 0.7 * noise[row - 1] + np.sqrt(0.51) * noise[row]
    record = penalize.slope(np.arange(600.0), noise, family=family)
    assert "dependent-noise" in codes(record)
    assert record["selected"]["complexity"] < 6


def test_best_subset_finds_a_pair_that_stepwise_misses(random):
    a, b, noise, other = random.standard_normal((4, 80))
    x = np.column_stack([a + 0.1 * b, a - 0.1 * b, b + 0.7 * other, *random.standard_normal((3, 80))])
    ours, greedy = (penalize.slope(x, b + 0.1 * noise, family=f, noise="constant") for f in ("best-subset", "stepwise"))
    assert ours["selected"]["variables"] == ["x1", "x2"]
    assert ours["table"][2]["contrast"] < greedy["table"][2]["contrast"] / 10


def test_best_subset_leaves_out_a_column_that_others_determine(random, codes):
    x = random.standard_normal((60, 3))
    record = penalize.slope(np.c_[x, x[:, 0] + x[:, 1]], x[:, 2] + 0.1 * random.random(60), family="best-subset")
    assert ("collinear" in codes(record), record["selected"]["variables"]) == (True, ["x3"])


@pytest.mark.parametrize(("rows", "columns", "nodes"), [(100, 41, 1e9), (15, 20, 1e9), (100, 20, 3)])
def test_best_subset_refuses_past_its_limits_and_names_stepwise(random, monkeypatch, rows, columns, nodes):
    monkeypatch.setattr(subsets, "MOST_NODES", nodes)
    with pytest.raises(InputError, match="stepwise"):
        penalize.slope(random.random((rows, columns)), random.random(rows), family="best-subset")


def test_a_gaussian_process_separates_classes_that_only_an_interaction_tells_apart(random):
    x, new = random.standard_normal((2, 200, 3))
    record = penalize.slope(x, x[:, 0] * x[:, 1] > 0, family="gaussian-process", likelihood="binomial")
    assert np.mean((record.model.predict(new) > 0.5) == (new[:, 0] * new[:, 1] > 0)) > 0.88


def test_wavelet_doubts_weights_that_jump_from_row_to_row_but_not_smooth_ones(random, codes):
    x, rough = np.linspace(0, 1, 200), np.exp(2 * random.standard_normal(200))
    for weights in (rough, np.sort(rough)):
        y = np.sin(6 * x) + random.standard_normal(200) / np.sqrt(weights)
        record = penalize.slope(x, y, family="wavelet", weights=weights, noise="constant")
        assert ("unexplained-noise" in codes(record)) == (weights is rough)


def test_free_knots_do_not_follow_the_wandering_of_dependent_counts():
    random = np.random.default_rng(0)
    wander = lfilter([0.25], [1, -0.7], random.standard_normal(600))
    record = penalize.slope(
        np.arange(600.0), random.poisson(30 * np.exp(wander)), family="free-knot", likelihood="poisson"
    )
    assert record["selected"]["complexity"] < 5


@pytest.mark.parametrize("family", ["wavelet", "free-knot"])
def test_a_nearly_noiseless_doppler_is_followed_or_doubted(random, codes, family):
    x = np.linspace(0, 1, 1000)
    signal = np.sqrt(x * (1 - x)) * np.sin(2.1 * np.pi / (x + 0.05))
    record = penalize.slope(x, signal + 0.006 * random.standard_normal(1000), family=family)
    assert "varying-noise" not in codes(record)
    assert np.mean((record.model.predict(x) - signal) ** 2) < 0.5 * 0.006**2 or record["verdict"] == "doubtful"
    assert family == "free-knot" or record["verdict"] == "ok"


def test_a_misfit_with_white_residuals_is_doubted(random):
    """Wavelets take the rows as evenly spaced, so on a steep curve the uneven spacing passes for noise."""
    x = random.random(200)
    y = np.sin(20 * x) + 0.003 * random.standard_normal(200)
    assert "far larger than neighbouring rows" in str(penalize.slope(x, y, family="wavelet")["warnings"])
    assert penalize.slope(x, y, family="smoothing-spline")["verdict"] == "ok"


def test_rare_claims_on_a_slope_get_no_bumps(random):
    x = np.linspace(0, 1, 500)
    y = np.exp(4 * x) + (random.random(500) < 0.08) * random.exponential(3, 500)
    assert loss(penalize.slope(x, y, family="free-knot"), x, np.exp(4 * x) + 0.24) < 0.1


def test_a_bump_does_not_rise_unseen_between_two_rows():
    random = np.random.default_rng(11)
    x = random.random(200)
    record = penalize.slope(x, np.exp(4 * x) + 0.2 * random.lognormal(size=200), family="free-knot")
    between = np.linspace(x.min(), x.max(), 5000)
    assert np.abs(record.model.predict(between) - np.exp(4 * between)).max() < 4
