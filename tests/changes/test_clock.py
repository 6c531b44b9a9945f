"""The order of the rows, time by the clock, and what does not last."""

import numpy as np
import pytest

from penalize_cli import changes

steps, t = np.repeat, np.arange
RISE = steps([100, 150], [9, 5])


@pytest.mark.parametrize(
    "x",
    [
        [f"3.{i}" for i in range(1, 15)],
        [f"3.{i}" for i in range(1, 16) if i != 10],
        [*(f"v1.{i}.0" for i in range(1, 10)), "v1.10.0rc1", "v1.10.0rc2", "v1.10.0", "v1.10.1", "v2.0.0"],
        [f"{(17 + i) % 24:02}:30" for i in range(14)],
        [f"{0.5 + i / 8:g}" for i in range(14)],
    ],
)
@pytest.mark.parametrize("way", [1, -1])
def test_versions_and_times_past_midnight_sort(run, save, x, way):
    record = run(f"changes {save(x=x[::way], ms=RISE[::way])} --x x --format json").record
    assert [(change["row"], round(change["size"])) for change in record["selected"]["changes"]] == [(10, 50)]


def test_an_order_in_doubt_is_a_warning(run, save, random, codes):
    days = np.datetime64("2024-01-01") + t(14)
    path = save(branch=["main"] * 14, commit=[f"{i * 7 % 15:x}f" for i in range(14)], day=days[::-1], ms=RISE[::-1])
    assert "unordered" in codes(run(f"changes {path} --x commit --y ms --format json").record)
    assert run(f"changes {path} --y ms --fail-on rise").code == 3
    assert "unordered" in codes(changes(RISE, [f"build-{20 - i}" for i in range(14)]))
    hours = [f"{hour:02}:00" for hour in random.permutation(24)[:14]]
    assert "unordered" in codes(run(f"changes {save(x=hours, ms=RISE)} --x x --format json").record)


def test_a_line_sampled_unevenly_has_no_change(random):
    years = np.r_[1750:1950:5, 1950:2020]
    selected = changes(0.2 * years + 0.5 * random.standard_normal(110), years)["selected"]
    assert (selected["kind"], selected["changes"]) == ("linear", [])


def test_business_days_with_holidays_have_a_week(random):
    days = np.datetime64("2023-01-02") + t(365)
    days = days[np.is_busday(days) & (random.random(365) > 0.05)]
    week = np.array([20, 10, 0, -5, -15])[(days.astype(int) + 3) % 7]
    selected = changes(week + 6 * (t(len(days)) >= 140) + 2 * random.standard_normal(len(days)), days)["selected"]
    (change,) = selected["changes"]
    assert (selected["season"], change["row"], change["size"]) == pytest.approx((5, 141, 6), abs=0.6)


def test_the_end_of_the_month_is_a_season(random):
    days = np.datetime64("2021-03-11") + t(500)
    left = ((days.astype("M8[M]") + 1).astype("M8[D]") - days).astype(int)
    record = changes(45 * (left <= 3) + 15 * (t(500) >= 300) + 4 * random.standard_normal(500), days)
    assert record["selected"]["breaks"] == [pytest.approx(300, abs=1)]
    assert "the day of the month" in record["notes"][0]["message"]


@pytest.mark.parametrize("options", ["", "--season 24h"])
def test_the_day_follows_the_wall_clock(run, save, random, options):
    ahead = 1 + (t(500) >= 300)
    local = np.datetime64("2024-03-18T14:00:00") + 3600 * (t(500) + ahead)
    load = 60 * np.isin(local.astype("M8[h]").astype(int) % 24, range(8, 18)) + 3 * random.standard_normal(500)
    path = save(time=[f"{time}+0{hours}:00" for time, hours in zip(local, ahead, strict=True)], load=load)
    selected = run(f"changes {path} {options} --format json").record["selected"]
    assert (selected["season"], selected["breaks"]) == (24, [])


@pytest.mark.parametrize(("switch", "way"), [("2024-03-31T01", 1), ("2023-11-05T06", -1)])
def test_a_log_in_utc_may_follow_a_summer_time(random, switch, way):
    utc = np.datetime64(switch) + t(-300, 400)
    hours = (utc.astype(int) + way * (t(700) >= 300)) % 24
    load = 30 * np.isin(hours, range(9, 17)) + 2 * random.standard_normal(700)
    selected = changes(load, utc.astype("M8[s]"))["selected"]
    assert (selected["season"], selected["breaks"]) == (24, [])


def test_spikes_are_given_as_times(random):
    y = random.standard_normal(60) + 9 * (t(60) == 31)
    assert "2024-02-01" in changes(y, np.datetime64("2024-01-01") + t(60))["notes"][0]["message"]


def test_what_comes_back_is_an_incident_and_the_worst_is_first(random):
    y = steps([50, 42, 50, 80, 50, 56], [100, 12, 188, 5, 95, 100]) + random.standard_normal(500)
    selected = changes(y)["selected"]
    assert [change["row"] for change in selected["changes"]] == [401]
    assert [(each["row"], each["until"]) for each in selected["incidents"]] == [(301, "305"), (101, "112")]
    assert [each["size"] for each in selected["incidents"]] == pytest.approx([31, -9.5], abs=1.5)
    assert selected["breaks"] == [100, 112, 300, 305, 400]


def test_flips_are_noise_under_which_a_lasting_shift_shows(random, codes):
    flips = np.cumsum(random.random(2000) < 1 / 8) % 2
    record = changes(5 * flips + 6 * (t(2000) >= 1230) + 0.3 * random.standard_normal(2000))
    assert (record["selected"]["breaks"], record["selected"]["incidents"]) == ([pytest.approx(1230, abs=10)], [])
    assert "bursts" in codes(record)


@pytest.mark.parametrize("draw", [lambda r: r.poisson(0.02, 365), lambda r: r.exponential(1, 300)])
def test_ordinary_noise_has_no_incident(random, draw):
    assert [changes(draw(random))["selected"]["incidents"] for _ in range(5)] == [[]] * 5


def test_hundreds_of_changes_are_never_ok(random, codes):
    record = changes(np.cumsum(steps(random.uniform(1, 2, 150), 8) * (t(1200) % 8 == 0)))
    assert (len(record["selected"]["changes"]), record["verdict"], codes(record)) == (149, "doubtful", {"many-changes"})


@pytest.mark.parametrize("form", ["nightly-2024-01-{:02}", "202401{:02}-0900", "v1.2.0-{}-gab12cd3", "2024-W{:02}"])
def test_numbered_labels_that_go_back_are_a_warning(run, save, random, codes, form):
    labels = np.array([form.format(i + 1) for i in range(14)])
    for rows, options, warned in (
        (t(14), "--x x", False),
        (t(14), "", False),
        (t(14)[::-1], "--x x", True),
        (t(14)[::-1], "", True),
        (random.permutation(14), "--x x", True),
    ):
        record = run(f"changes {save(x=labels[rows], ms=np.array(RISE)[rows])} --y ms {options} --format json").record
        assert ("unordered" in codes(record)) == warned


def test_hashes_have_no_order_of_their_own(codes):
    assert "unordered" not in codes(changes(RISE, [f"{i * 7 % 10}a{i:x}f00d" for i in range(14)]))


def test_days_with_no_year_are_not_sorted_as_months_of_years(run, save, random):
    days = [day.strftime("%b %d") for day in (np.datetime64("2023-12-23") + t(14)).tolist()]
    ran = run(f"changes {save(x=days, ms=RISE)} --x x --fail-on rise")
    assert (ran.code, "no year" in ran.err) == (2, True)
    months = np.array([month.strftime("%b %y") for month in (np.datetime64("2023-05") + t(14)).tolist()])
    rows = random.permutation(14)
    assert run(f"changes {save(x=months[rows], ms=RISE[rows])} --x x --fail-on rise").code == 3
