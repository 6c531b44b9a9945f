import numpy as np
import pytest
from scipy.signal import lfilter

from penalize_cli import InputError, slope
from penalize_cli.changes.segmentation import exact

STEPS = np.repeat([0, 5, 1, 7], 100)


def changes(y, **options):
    return slope(y, family="changepoints", **options)


def test_noise_has_no_change_whatever_its_variance(random):
    records = [changes(1e6 + 10.0**k * random.standard_normal(300)) for k in range(-3, 7)]
    assert {(record["selected"]["segments"], record["verdict"]) for record in records} == {(1, "ok")}


def test_the_nile_fell_after_1898(run):
    chosen = run("slope sample_data/nile.csv --family changepoints --format json --output out.csv").record["selected"]
    assert (chosen["breaks"], chosen["segment_table"][0]["end"]) == ([28], "1898")
    assert np.genfromtxt("out.csv", delimiter=",", names=True)["jump"][1] == pytest.approx(-247.78, abs=0.01)


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d.%m.%Y", "%d %b %Y"])
@pytest.mark.parametrize("options", ["", "--x day"])
def test_dates_out_of_order_are_a_warning(run, save, random, codes, spelling, options):
    days = np.array([day.strftime(spelling) for day in (np.datetime64("2023-01-01") + np.arange(400)).tolist()])
    days[7] = ""
    y, rows = STEPS + random.uniform(-1, 1, 400), np.arange(400)
    for order, warned in ((rows, False), (rows[::-1], False), (random.permutation(rows), True), (rows - 100, True)):
        record = run(f"slope {save(day=days[order], y=y[order])} --family changepoints {options} --format json").record
        assert ("unordered" in codes(record), record["verdict"]) == (warned, "doubtful" if warned else "ok")
    assert "row 101" in record["warnings"][0]["message"]


def test_each_group_has_its_own_order_and_the_clocks_may_go_back(run, save, random):
    times = np.datetime64("2023-10-29T00:00") + 10 * np.arange(400) - 60 * (np.arange(400) >= 18)
    name = save(g=np.repeat(["a", "b"], 400), at=np.tile(times, 2), y=np.tile(STEPS, 2) + random.uniform(-1, 1, 800))
    records = run(f"slope {name} --family changepoints --by g --format json").records
    assert [record["verdict"] for record in records] == ["ok", "ok"]
    assert records[1]["selected"]["segment_table"][0]["start"].startswith("2023-10-29")


def test_missing_values_keep_the_row_numbers(random, codes):
    y = STEPS + random.uniform(-1, 1, 400)
    y[[3, 50, 150, 151]] = np.nan
    record = changes(y)
    assert record["selected"]["breaks"] == [100, 200, 300]
    assert "rows-dropped" in codes(record)


def test_spikes_are_named_and_make_no_segments_unless_kept(random):
    y = STEPS + random.uniform(-1, 1, 400)
    y[[49, 249]] += 30
    record = changes(y)
    assert record["selected"]["breaks"] == [100, 200, 300]
    assert "50, 250" in record["notes"][0]["message"]
    assert {49, 50, 249, 250} <= set(changes(y, keep_outliers=True)["selected"]["breaks"])


def test_dependence_raises_the_penalty_and_real_changes_remain(random, codes):
    noise = lfilter([0.5], [1, -0.7], random.standard_normal(400))
    flat, stepped = changes(noise), changes(STEPS + noise)
    assert (flat["selected"]["segments"], stepped["selected"]["segments"]) == (1, 4)
    assert "dependent-noise" in codes(flat)
    assert flat["calibration"]["inflation"] > 1
    assert flat["lambda_used"] == pytest.approx(2 * flat["calibration"]["inflation"] * flat["lambda_hat"])


def test_small_changes_beside_a_large_one(random):
    signal = np.repeat([0, 2.5, 0, 20, 22.5, 20], 100)
    assert [changes(signal + random.standard_normal(600))["selected"]["segments"] for _ in range(10)].count(6) >= 8


def test_a_trend_is_named_and_the_linear_model_fits_it(random, codes):
    y = np.arange(400) / 30 + random.standard_normal(400)
    assert "trend" in codes(changes(y))
    (segment,) = changes(y, segment_model="linear")["selected"]["segment_table"]
    assert segment["slope"] == pytest.approx(1 / 30, rel=0.05)


def test_a_change_of_variance(random):
    record = changes(random.standard_normal(400) * np.repeat([1, 4], 200), segment_model="meanvar")
    assert record["selected"]["breaks"] == [pytest.approx(200, abs=5)]
    assert record["verdict"] == "ok"


def test_each_column_counts_in_its_own_unit(random):
    y = np.column_stack([np.arange(300) >= 100, np.arange(300) >= 220]) + 0.15 * random.standard_normal((300, 2))
    assert changes(y * [1e6, 1e-6])["selected"]["breaks"] == [100, 220]


def test_the_list_grows_for_many_changes(random):
    y = np.repeat(np.arange(80) % 2 * 8, 15) + random.standard_normal(1200)
    assert 80 <= changes(y)["selected"]["segments"] <= 86


@pytest.mark.parametrize(("y", "breaks"), [(np.ones(40), []), (np.repeat([1.0, 3, 2], 20), [20, 40])])
def test_series_without_noise(y, breaks):
    assert changes(y)["selected"]["breaks"] == breaks


def test_a_long_series_without_numba_says_what_to_install(random, monkeypatch):
    monkeypatch.setattr(exact, "is_installed", lambda module: False)
    with pytest.raises(InputError, match="pip install numba"):
        changes(random.standard_normal(700_000))


def test_a_change_in_the_last_rows_is_no_spike(random, codes):
    record = changes(np.repeat([0, 9], [198, 2]) + random.standard_normal(200))
    assert record["selected"]["breaks"] == [198]
    assert "provisional" in codes(record)


@pytest.mark.parametrize("rate", [0.01, 0.05, 0.2])
def test_rare_counts_are_no_exact_fit(random, codes, rate):
    record = changes(random.poisson(rate, 365))
    assert record["selected"]["segments"] == 1
    assert not {"exact-fit", "outliers"} & codes(record)


def test_the_wrong_model_points_to_changes(random):
    record = changes(np.repeat([1, 3], 200) * random.standard_normal(400), keep_outliers=True)
    (message,) = (warning["message"] for warning in record["warnings"] if warning["code"] == "wrong-model")
    assert "spread" in message
    assert "penalize changes" in message


def test_dates_that_run_backwards_are_noted(random, codes):
    days = np.datetime64("2024-01-01") - np.arange(400)
    assert "newest-first" in codes(slope(days, STEPS + random.uniform(-1, 1, 400), family="changepoints"))


def test_many_steps_that_keep_coming_back_are_all_segments(random):
    levels = np.repeat(np.arange(60) % 2 * 4.0, random.geometric(1 / 25, 60) + 5)
    record = changes(levels + random.standard_normal(len(levels)))
    assert (record["selected"]["segments"], record["verdict"]) == (60, "ok")
