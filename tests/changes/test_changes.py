"""The statistics of `changes`, on series whose truth is known."""

import numpy as np
import pytest
from scipy.signal import lfilter

from penalize_cli import InputError, changes
from penalize_cli.changes import search

steps, t = np.repeat, np.arange


def ar(random, n, rho):
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], random.standard_normal(n + 50))[50:]


def chosen(y, **options):
    return changes(y, **options)["selected"]


KINDS = {
    "steps": (lambda r: steps([0, 3, 0], 80) + r.standard_normal(240), "mean", [80, 160]),
    "factors": (lambda r: steps([100, 10, 12], 80) * np.exp(0.04 * r.standard_normal(240)), "log-mean", [80, 160]),
    "spread": (lambda r: steps([1, 5], 120) * r.standard_normal(240), "meanvar", [120]),
    "turn": (lambda r: 0.3 * np.abs(t(240) - 150) + r.standard_normal(240), "linear", [150]),
    "counts": (lambda r: r.poisson(steps([0.3, 4], 120)), "counts", [120]),
    "overdispersed": (lambda r: r.negative_binomial(1, 0.2, 240), "counts", []),
    "pass or fail": (lambda r: 1 * (r.random(240) < steps([0.03, 0.8], 120)), "binary", [120]),
    "staircase": (lambda r: steps(t(12), 10) + 0.2 * r.standard_normal(120), "mean", range(10, 120, 10)),
    "teeth": (lambda r: steps(t(12) % 2, 10) + 0.2 * r.standard_normal(120), "mean", range(10, 120, 10)),
    "dependent": (lambda r: ar(r, 300, 0.6) + steps([0, 4], 150), "mean", [150]),
    "skewed": (lambda r: np.exp(r.standard_normal(240)), "log-mean", []),
    "two modes": (lambda r: 10 * (r.random(240) < 0.3) + r.standard_normal(240), "mean", []),
    "step under two modes": (
        lambda r: 10 * (r.random(240) < 0.35) + r.standard_normal(240) + steps([0, 2.5], 120),
        "mean",
        [120],
    ),
    "rounded": (lambda r: np.round(12 + 0.25 * r.standard_normal(240)), "mean", []),
    "mostly zero": (lambda r: (r.random(240) < 0.15) * r.exponential(30, 240), "counts", []),
    "growth": (lambda r: 100 / (1 + np.exp(4 - t(200) / 30)) + 0.1 * r.standard_normal(200), "linear", []),
    "counts along a wave": (lambda r: r.poisson(3 + 2.5 * np.sin(t(300) / 40)), "counts", []),
    "no noise": (lambda r: steps([5.0, 7, 6, 9], [50, 30, 19, 1]), "mean", [50, 80, 99]),
}


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_is_recognised_with_its_changes(random, name):
    draw, kind, breaks = KINDS[name]
    answers = [chosen(draw(random)) for _ in range(4)]
    assert sum((a["kind"], a["breaks"]) == (kind, pytest.approx(list(breaks), abs=5)) for a in answers) >= 3


@pytest.mark.parametrize("name", ["steps", "spread", "turn", "two modes", "rounded", "mostly zero"])
def test_units_and_origin_change_nothing(random, name):
    y = KINDS[name][0](random) - 0.5
    assert chosen(y)["breaks"] == chosen(-3e-7 * y - 1e-3)["breaks"] == chosen(1e5 * y - 1e9 - 0.5)["breaks"]


@pytest.mark.parametrize(
    ("period", "pattern"), [(7, lambda t: -8.0 * (t % 7 > 4)), (24, lambda t: 6 * np.sin(t * np.pi / 12))]
)
def test_a_step_under_a_season(random, codes, period, pattern):
    y = pattern(t(336)) + steps([0, 3], 168) + random.standard_normal(336)
    record = changes(y)
    assert (record["selected"]["season"], record["selected"]["breaks"]) == (period, [pytest.approx(168, abs=2)])
    assert record["selected"]["changes"][0]["size"] == pytest.approx(3, abs=0.35)
    assert "seasonal" in codes(record)
    assert chosen(y, season="none")["season"] is None
    assert chosen(y, season=period)["breaks"] == record["selected"]["breaks"]


def test_two_huge_spikes_hide_no_season(random):
    y = 2 * np.sin(t(240) * np.pi / 12) + random.uniform(-1.5, 1.5, 240)
    y[[50, 161]] += [90, 150]
    answer = chosen(y)
    assert (answer["season"], answer["breaks"]) == (24, [])


@pytest.mark.parametrize("mean", [10 * np.exp(t(200) / 70), 20 * np.sin(t(200) / 20), 50 * np.sin(t(3000) / 900)])
def test_a_steep_curve_changes_only_where_it_jumps(random, mean):
    y = mean + 0.4 * random.standard_normal(len(mean))
    assert chosen(y)["breaks"] == []
    found = chosen(y + 4 * (t(len(y)) >= 61) - 5 * (t(len(y)) >= 140))["changes"]
    assert [change["row"] for change in found] == [62, 141]
    assert [change["size"] for change in found] == pytest.approx([4, -5], abs=0.8)


def test_a_curve_is_kept_before_a_jump_at_the_last_row(random):
    y = 20 * np.sin(t(200) / 40) + 0.4 * random.standard_normal(200) + 6 * (t(200) == 199)
    answer = chosen(y)
    assert (answer["kind"], answer["breaks"]) == ("linear", [199])
    assert answer["segment_table"][1]["jump"] == pytest.approx(6, abs=1.5)


def test_three_weeks_of_office_hours_are_a_season(random):
    is_open = (t(504) % 24 // 8 == 1) & (t(504) // 24 % 7 < 5)
    y = 5 * is_open + (t(504) >= 300) + random.standard_normal(504)
    answer = chosen(y, x=np.datetime64("2023-01-02T00") + t(504))
    assert (answer["season"], answer["breaks"]) == (168, [pytest.approx(300, abs=15)])


def test_a_missing_day_does_not_shift_the_week(random):
    days = np.sort(random.choice(300, 280, replace=False))
    answer = chosen(-8.0 * (days % 7 > 4) + random.standard_normal(280), x=np.datetime64("2024-01-01") + days)
    assert (answer["season"], answer["breaks"]) == (7, [])


def test_a_season_multiplies_a_rate(random):
    answer = chosen(random.poisson(np.where(t(280) % 7 > 4, 1, 6) * steps([1, 3], 140)))
    assert (answer["kind"], answer["season"], answer["breaks"]) == ("counts", 7, [pytest.approx(140, abs=3)])
    assert answer["changes"][0]["percent"] == pytest.approx(200, abs=40)


@pytest.mark.parametrize("rows", [1, 2, 3, 4])
@pytest.mark.parametrize("slope", [0, 0.1])
def test_a_change_in_the_last_rows_is_reported_at_once(random, codes, rows, slope):
    record = changes(slope * t(120) + steps([0, 10], [120 - rows, rows]) + random.standard_normal(120))
    (change,) = record["selected"]["changes"]
    assert (change["row"], change["provisional"], "provisional" in codes(record)) == (121 - rows, rows < 3, rows < 3)
    assert change["size"] == pytest.approx(10, abs=3)


def test_past_spikes_excuse_a_last_row_like_them_but_not_a_record(random):
    y = random.standard_normal(200)
    y[5:190:12] += random.uniform(8, 20, 16)
    record = changes(np.append(y, 12))
    assert (record["selected"]["breaks"], record["notes"][0]["code"]) == ([], "outliers")
    assert record["selected"]["columns"][0]["outliers"][:3] == [6, 18, 30]
    assert chosen(np.append(y, 23))["breaks"] == [200]


def test_a_random_walk_is_doubted_and_its_sudden_end_is_seen(random, codes):
    walk = random.standard_normal(200).cumsum()
    assert "wandering" in codes(changes(walk))
    assert chosen(walk + 8 * (t(200) >= 198))["breaks"][-1] == 198


def test_intervals_cover_the_truth(random):
    found = [
        chosen(20 + steps([0, 1.5], 60) + random.standard_normal(120), model="mean", season="none") for _ in range(60)
    ]
    found = [answer["changes"][0] for answer in found if answer["segments"] == 2]
    for name, truth, widest in (("row", 61, 9), ("size", 1.5, 0.8), ("percent", 7.5, 4)):
        low, high = np.array([[change[f"{name}_{end}"] for change in found] for end in ("low", "high")])
        assert np.mean((low <= truth) & (truth <= high)) > 0.85
        assert np.median(high - low) < widest


def test_repeats_share_the_luck_of_their_position(random, codes):
    y = 100 + 3 * random.standard_normal((60, 1)) + 0.3 * random.standard_normal((60, 10))
    order = random.permutation(600)
    record = changes(y.ravel()[order], x=steps(t(60), 10)[order])
    assert (record["selected"]["breaks"], record["n"], record["positions"]) == ([], 600, 60)
    assert {"repeats", "sorted"} <= codes(record)


def test_a_lone_repeat_counts_for_less(random):
    x = np.append(steps(t(60), 25), 60)
    assert chosen(np.append(random.standard_normal(1500), 1.5), x=x)["breaks"] == []


def test_text_keeps_its_order_and_positions_count_before_any_is_dropped(random, codes):
    y = steps([0.0, 8], 20) + random.standard_normal(40)
    y[[3, 19]] = np.nan
    record = changes(y, x=[f"c{99 - i}" for i in range(40)])
    (change,) = record["selected"]["changes"]
    assert (record["selected"]["breaks"], change["row"], change["row_low"], change["at"]) == ([19], 21, 20, "c79")
    assert "rows-dropped" in codes(record)


@pytest.mark.parametrize("role", ["trials", "exposure"])
def test_rates_follow_their_sizes(random, codes, role):
    sizes = steps([50, 3000, 3000], 60)
    record = changes(random.binomial(sizes, steps([0.05, 0.05, 0.1], 60)), **{role: sizes})
    (change,) = record["selected"]["changes"]
    assert (change["row"], change["before"], change["after"]) == pytest.approx((121, 0.05, 0.1), rel=0.05)
    with pytest.raises(InputError, match="row 1 has -1"):
        changes(-np.ones(180), **{role: sizes})


def test_overdispersion_is_noted(random, codes):
    assert "overdispersed" in codes(changes(random.negative_binomial(1, 0.3, 200)))


def test_columns_share_a_change_and_a_drifting_one_drowns_nothing(random, codes):
    late = t(300) >= 200
    noise = random.standard_normal((4, 300))
    record = changes({"a": 4 * late + noise[0], "b": 0.5 * late + noise[1], "c": noise[2], "d": noise[3].cumsum()})
    (change,) = record["selected"]["changes"]
    assert (change["row"], change["columns"], record["verdict"]) == (201, ["a", "b"], "ok")
    assert record["selected"]["segment_table"][1]["jump"][:3] == pytest.approx([4, 0.5, 0], abs=0.25)
    assert "drifting-column" in codes(record)


def test_a_step_too_small_for_one_column_shows_in_many_but_not_in_copies_of_one(random):
    noise = random.standard_normal((300, 20))
    (change,) = chosen(noise + 0.27 * (t(300)[:, None] >= 150))["changes"]
    assert change["row_low"] <= 151 <= change["row_high"]
    assert len(change["columns"]) >= 8
    assert chosen(noise[:, :1] + 0.1 * noise[:, 1:7])["breaks"] == []


def test_a_faint_step_shows_in_many_columns_of_counts(random):
    found = [chosen(random.poisson(steps([1, 1.4], 100)[:, None], (200, 10)))["breaks"] for _ in range(4)]
    assert sum(breaks == [pytest.approx(100, abs=15)] for breaks in found) >= 3


def test_a_few_large_amounts_are_no_faint_step(random):
    tables = [(random.random((200, 5)) < 0.1) * random.exponential(30, (200, 5)) for _ in range(12)]
    assert sum(bool(chosen(table)["breaks"]) for table in tables) <= 1


def test_a_change_that_barely_passes_is_a_close_call(codes):
    noise = np.random.default_rng(3).standard_normal(100)
    records = [changes(noise + size * (t(100) >= 50)) for size in np.linspace(0, 2, 41)]
    first = next(i for i, record in enumerate(records) if record["selected"]["breaks"])
    assert ["close-call" in codes(records[i]) for i in (0, first, 40)] == [False, True, False]


def test_a_long_series_with_a_season_and_spreads(random):
    y = np.sin(t(6000) * np.pi / 12) + steps([1, 3, 1], 2000) * random.standard_normal(6000)
    answer = chosen(y)
    assert (answer["kind"], answer["season"], answer["breaks"]) == ("meanvar", 24, pytest.approx([2000, 4000], abs=10))


@pytest.mark.parametrize(
    ("options", "fails"),
    [
        ({"fail_on": "rise"}, 1),
        ({"fail_on": "any"}, 2),
        ({"fail_on": "fall", "within": 39}, 0),
        ({"fail_on": "fall", "within": 40}, 1),
        ({"fail_on": "rise", "min_change": "10%"}, 1),
        ({"fail_on": "rise", "min_change": "10.1%"}, 0),
        ({"fail_on": "any", "min_change": 6}, 1),
    ],
)
def test_the_gate(options, fails):
    assert len(changes(steps([80.0, 50, 55], [20, 35, 5]), **options)["failures"]) == fails


def test_a_reverted_change_does_not_blunt_the_gate_on_a_size():
    assert chosen(steps([1000.0, 1200, 1000, 1001], [50, 2, 47, 1]))["breaks"] == [50, 52, 99]


def test_the_gate_on_a_new_slope_and_a_new_spread(random):
    creep = 100 + 0.8 * np.maximum(t(150) - 120, 0) + random.standard_normal(150)
    assert changes(creep, fail_on="rise", min_change="10%")["failures"]
    noisy = 100 + steps([1, 5], 80) * random.standard_normal(160)
    assert [len(changes(noisy, fail_on=way)["failures"]) for way in ("rise", "fall", "any")] == [0, 0, 1]


def test_a_new_series_passes_with_a_warning(codes):
    record = changes([3.0, 9.0], fail_on="any")
    assert (record["failures"], codes(record)) == ([], {"short-series"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "log-mean"}, "values above 0"),
        ({"model": "counts"}, "whole numbers"),
        ({"model": "binary"}, "two values"),
        ({"season": 30}, "two full periods"),
        ({"season": "weekly"}, "whole period"),
        ({"fail_on": "rise", "min_change": "ten"}, "percentage"),
        ({"within": 3}, "fail_on"),
    ],
)
def test_options_that_cannot_work(options, message):
    with pytest.raises(InputError, match=message):
        changes(np.linspace(-1, 1, 40), **options)


@pytest.mark.parametrize("failed", [0, 1])
def test_rare_failures_among_repeats_are_not_trimmed_away(random, failed):
    passed = 1 * (random.random(4000) < steps([0.998, 0.93], 2000))
    (change,) = chosen(failed + passed, x=steps(t(100), 40))["changes"]
    assert (change["row"], change["after"]) == (pytest.approx(51, abs=2), pytest.approx(failed + 0.93, abs=0.02))


def test_occasional_amounts_among_repeats_are_not_trimmed_away(random):
    amounts = (random.random(2000) < steps([0.03, 0.25], 1000)) * random.uniform(2, 8, 2000)
    (change,) = chosen(amounts, x=steps(t(200), 10))["changes"]
    assert (change["row"], change["after"]) == (pytest.approx(101, abs=5), pytest.approx(1.25, rel=0.2))


@pytest.mark.parametrize(("gain", "since"), [(3, 1), (3, 2), (4, 1)])
def test_a_short_gain_that_was_just_lost_fails_the_gate(random, gain, since):
    y = steps([100, 50, 100], [96, gain, since]) + random.standard_normal(96 + gain + since)
    record = changes(y, fail_on="rise", within=2)
    assert (record["selected"]["breaks"], len(record["failures"])) == ([96, 96 + gain], 1)


def test_a_move_from_0_has_no_percentage():
    (change,) = chosen(steps([0.0, 1], [38, 62]))["changes"]
    assert (change["before"], change["percent"]) == (0, None)


def test_counts_that_are_all_0_may_be_given_a_season():
    assert chosen(np.zeros(20), model="counts", season=2)["breaks"] == []


@pytest.mark.parametrize("counts", [False, True])
def test_many_columns_place_a_shared_change_once(counts):
    random, level = np.random.default_rng(1), steps([0, 1, 0, 1], [70, 120, 70, 140])[:, None]
    level = level + 2 * np.outer(t(400) >= 330, t(24) == 0)
    y = random.poisson(4 + 3 * level) if counts else 1.5 * level + random.standard_normal((400, 24))
    found = chosen(y)["changes"]
    assert [change["row"] for change in found] == [71, 191, 261, pytest.approx(331, abs=2)]
    assert found[-1]["columns"] == ["y1"]


def test_hundreds_of_close_changes_are_all_found_unless_the_search_is_given_up(codes, monkeypatch):
    random = np.random.default_rng(1)
    lengths = random.integers(5, 25, 700)
    y = steps(t(700) % 2 * 4, lengths) + random.standard_normal(lengths.sum())
    record = changes(y)
    assert len(record["selected"]["breaks"]) == pytest.approx(699, abs=2)
    assert "screened" not in codes(record)
    monkeypatch.setattr(search, "BUDGET", 1)
    assert "screened" in codes(changes(y))
