"""The gate: is it worse now than it was?"""

import numpy as np
import pytest

from penalize_cli import InputError, changes
from penalize_cli.changes.gate import worse_in

steps, t = np.repeat, np.arange
GATE = {"fail_on": "rise", "min_change": "10%", "within": 5}
FLAGS = "--fail-on rise --min-change 10% --within 5 --format json"


def findings(y, x=None, **options):
    return changes(y, x, **GATE | options)["gate"]["findings"]


def test_a_creep_fails_once_it_adds_up_over_the_window(random):
    y = 100 + 0.75 * t(80) + random.standard_normal(80)
    (whole,) = findings(y, within=None)
    assert (whole["aspect"], whole["row"], whole["percent"]) == ("drift", 1, pytest.approx(59, abs=2))
    assert findings(y, within=30)[0]["percent"] == pytest.approx(100 * 22.5 / 136.75, abs=1)
    assert findings(y) == findings(y, within=None, fail_on="fall") == []


def test_a_slowdown_stays_red_in_a_history_that_was_once_noisier(random):
    past = np.r_[2600 + 250 * random.standard_normal(150), 1600 + 40 * random.standard_normal(25)]
    slow = 2000 + 40 * random.standard_normal(5)
    assert [[each["row"] for each in findings(np.r_[past, slow[:k]])] for k in (0, 2, 3, 5)] == [[], *[[176]] * 3]


def test_a_rise_in_a_few_counts_is_no_overdispersion():
    assert [each["row"] for each in findings([5, 3, 0, 0, 3, 1, 0, 12, 9, 7])] == [8]


def test_a_spike_like_earlier_ones_passes_and_two_in_a_row_fail(random):
    y = 100 + random.standard_normal(80)
    y[[20, 45, 60]] = 170
    assert (findings(np.r_[y, 140]), len(findings(np.r_[y, 140, 141]))) == ([], 1)


@pytest.mark.parametrize("back", [1, 2])
def test_a_slowdown_that_was_undone_passes(random, back):
    assert findings(steps([100, 140, 100], [60, 3, back]) + random.standard_normal(63 + back)) == []


def test_two_small_steps_add_up(random):
    (finding,) = findings(steps([100, 106, 112], [60, 4, 4]) + 0.3 * random.standard_normal(68), within=8)
    assert (finding["row"], finding["percent"]) == (61, pytest.approx(12, abs=0.6))


def test_what_it_could_detect_is_caught_and_half_of_that_is_not(random, codes):
    noises = 100 + 12 * random.standard_normal((12, 80))
    records = [changes(y, **GATE) for y in noises]
    detectable = np.median([record["detectable"] for record in records])
    assert 14 < detectable < 26
    assert "too-noisy" in codes(records[0])
    caught = [sum(bool(findings(y + k * detectable * (t(80) >= 75))) for y in noises) for k in (0.4, 1.7)]
    assert caught[0] <= 3 < 11 <= caught[1]
    quiet = changes(100 + random.standard_normal(80), **GATE)
    assert (quiet["detectable"], quiet["gate"]["resolution"]) == (10, pytest.approx(1.6, abs=0.6))


def test_a_slower_tail_fails_unless_a_statistic_is_named(random):
    ms = 200 * np.exp(0.3 * random.standard_normal((30, 100)))
    ms[-3:] *= np.where(ms[-3:] > 280, 4, 1)
    x = steps(t(30), 100)
    assert [each["column"] for each in findings(ms.ravel(), x)] == ["the p95 of y"]
    assert [len(findings(ms.ravel(), x, statistic=name)) for name in ("p99", "mean", "median", "min")] == [1, 1, 0, 0]


def test_an_outage_is_set_against_its_own_hours_and_falls_by_no_more_than_all(random):
    hours = np.datetime64("2024-03-04T00") + t(24 * 20 + 14)
    y = 1000 - 800 * np.cos(t(len(hours)) * np.pi / 12) + 20 * random.standard_normal(len(hours))
    y[-3:] = 0
    (finding,) = findings(y, hours, fail_on="fall", within="6h")
    assert (finding["at"], finding["before"]) == ("2024-03-24T11:00:00", pytest.approx(1782, abs=30))
    assert -100 <= finding["percent"] < -99


def test_the_second_saturday_is_no_fall(random):
    days, hours = np.divmod(t(24 * 13), 24)
    y = (100 - 30 * np.cos(hours * np.pi / 12)) * np.where(days % 7 > 4, 0.7, 1) + random.standard_normal(24 * 13)
    assert findings(y, np.datetime64("2024-03-04T00") + t(24 * 13), fail_on="fall", within="24h") == []


def test_an_accepted_change_fails_nothing_but_a_later_one_does(random):
    y = steps([100, 130, 170], [40, 3, 2]) + random.standard_normal(45)
    x = [f"{i:02}abcdef0123" for i in range(45)]
    rows = [[each["row"] for each in findings(y, x, accept=accept)] for accept in ([], "40abcde", [x[40], x[43]])]
    assert rows == [[41, 44], [44], []]


@pytest.mark.parametrize(
    ("units", "way"),
    [("ops/s iter/sec MB/s req/min rps", "fall"), ("ms ns/op s/iter B/op allocs/op KiB", "rise"), ("% score", "any")],
)
def test_what_is_worse_in_a_unit(units, way):
    assert set(map(worse_in, units.split())) == {way}


def test_worse_needs_one_unit(run, save, codes):
    y = steps([10.0, 5], [20, 3])
    records = [changes(y, fail_on="worse", unit=unit) for unit in ("ms", "ops/s", "points")]
    assert [len(record["failures"]) for record in records] == [0, 1, 1]
    assert "unknown-unit" in codes(records[2])
    assert changes(y, fail_on="worse", unit=np.full(len(y), "ops/s"))["failures"] == records[1]["failures"]
    with pytest.raises(InputError, match="name its column in `unit`"):
        changes(y, fail_on="worse")
    assert "several units" in run(f"changes {save(y=y, u=['ms'] * 22 + ['s'])} --unit u --fail-on worse").err


def test_a_pool_of_machines_hides_nothing(run, save, random, codes):
    cpu = random.integers(0, 3, 60)
    ms = np.array([100, 115, 135])[cpu] * steps([1, 1.14], [56, 4]) + random.standard_normal(60)
    path = save(cpu=[f"m{each}" for each in cpu], ms=ms)
    told, untold, dropped = (
        run(f"changes {path} {FLAGS} {more}").record for more in ("--adjust CPU", "", "--drop cpu")
    )
    assert [each["gate"]["findings"][0]["percent"] for each in (told, untold)] == pytest.approx([14, 14], abs=1.5)
    assert ["other-column" in codes(each) for each in (told, untold, dropped)] == [False, True, False]
    assert "other-column" in codes(changes(ms, adjust=np.where(t(60) >= 56, 3, cpu), **GATE))


def test_the_window_is_the_files_and_a_series_that_stopped_is_doubtful(run, save, random, codes):
    levels = {"new": [1] * 10, "retired": [1] * 17 + [2] * 3, "broken": [1] * 29 + [np.inf], "slow": [1] * 28 + [2] * 2}
    first = {"new": 20, "retired": 0, "broken": 0, "slow": 0}
    rows = [(name, f"h{(first[name] + i) * 37 % 101}x", y) for name, ys in levels.items() for i, y in enumerate(ys)]
    name, commit, ms = zip(*rows, strict=True)
    path = save(bench=name, commit=commit, ms=ms + 0.01 * random.standard_normal(len(ms)))
    records = run(f"changes {path} --x commit --y ms --by bench {FLAGS}").records
    found = {record["group"]: ("stopped" in codes(record), len(record["failures"])) for record in records}
    assert found == {"new": (False, 0), "retired": (True, 0), "broken": (True, 0), "slow": (False, 1)}


def test_groups_with_times_of_their_own_have_windows_of_their_own(run, save):
    times = np.datetime64("2024-01-01T00:00") + 7 * t(200)
    path = save(
        at=times, bench=[f"b{i % 10}" for i in range(200)], ms=np.where((t(200) > 170) & (t(200) % 10 == 1), 2, 1)
    )
    records = run(f"changes {path} --y ms --by bench {FLAGS}").records
    assert [(record["group"], record["verdict"]) for record in records if record["failures"]] == [("b1", "ok")]


def test_a_tail_of_three_repeats_in_a_hundred_fails(random):
    ms = 200 + random.standard_normal((30, 200))
    ms[-4:, :7] *= 5
    (finding,) = findings(ms.ravel(), steps(t(30), 200))
    assert (finding["column"], finding["row"], round(finding["percent"], -1)) == ("the p97.5 of y", 27, 390)


@pytest.mark.parametrize(("rows", "warned"), [(slice(35, 39), True), (slice(20, 24), False), (slice(None), True)])
def test_timeouts_in_the_window_are_a_warning(run, save, random, codes, rows, warned):
    ms = 100 + random.standard_normal((2, 40))
    ms[1, rows] = np.inf
    record = run(f"changes {save(load=ms[0], parse=ms[1])} --y load,parse {FLAGS}").record
    assert ("stopped" in codes(record), record["failures"]) == (warned, [])


@pytest.mark.parametrize("code", [0, -1])
@pytest.mark.parametrize(
    ("rows", "within", "noise"),
    [(slice(39, 40), 5, 8), (slice(36, 38), 5, 8), (slice(25, 40), 5, 1), (slice(37, 40), None, 0)],
)
def test_a_broken_benchmark_is_no_improvement(random, codes, code, rows, within, noise):
    ms = 100 + noise * random.standard_normal(40)
    ms[rows] = code
    record = changes(ms, fail_on="rise", within=within)
    assert (record["verdict"], "stopped" in codes(record)) == ("doubtful", True)


@pytest.mark.parametrize("code", [0, -1])
@pytest.mark.parametrize("unit", [1e-6, 100])
def test_a_noisy_benchmark_may_break_too(random, codes, code, unit):
    ms = np.append(unit * random.lognormal(0, 0.5, 38), [code, code])
    assert "stopped" in codes(changes(ms, fail_on="rise", within=5))


def test_zeros_that_a_series_has_of_its_own_are_values(random, codes):
    errors = np.append(1 + random.poisson(3, 60), 0)
    closed = (t(70) % 7 < 5) * (100 + random.standard_normal(70))
    for y in (errors, closed, random.standard_normal(60), np.append(np.ones(60), 0)):
        assert "stopped" not in codes(changes(y, **GATE))


@pytest.mark.parametrize("within", ["5", "7d"])
def test_a_group_with_times_of_its_own_may_stop_too(run, save, codes, within):
    levels = {"steady": [1] * 40, "retired": [1] * 17 + [2] * 3, "slow": [1] * 37 + [2] * 3}
    start = np.datetime64("2024-01-01T00:00")
    rows = [(name, start + 1440 * day + len(name), y) for name, ys in levels.items() for day, y in enumerate(ys)]
    name, at, ms = zip(*rows, strict=True)
    line = f"changes {save(bench=name, at=at, ms=ms)} --by bench --fail-on rise --within {within} --format json"
    found = {record["group"]: ("stopped" in codes(record), len(record["failures"])) for record in run(line).records}
    assert found == {"steady": (False, 0), "retired": (True, 0), "slow": (False, 1)}


def test_a_machine_that_serves_in_long_stretches_hides_nothing(run, save, random):
    cpu = steps([0, 1, 0, 1, 0, 1, 0], [10, 8, 12, 8, 10, 8, 4])
    ms = np.array([100, 130])[cpu] * steps([1, 1.25], [56, 4]) + random.standard_normal(60)
    (finding,) = run(f"changes {save(cpu=[f'm{each}' for each in cpu], ms=ms)} {FLAGS}").record["gate"]["findings"]
    assert (finding["row"], finding["percent"]) == (57, pytest.approx(25, abs=3))
