"""Histories made of the runs of benchmark tools, in the shapes that the tools write, and the report of a suite."""

import json

import numpy as np
import pytest

from penalize_cli.io.benchmark_tools import read_run

GATE = "--fail-on worse --min-change 10% --within 3"


def as_pytest(day, times):
    benchmarks = [{"fullname": f"b.py::test[{name}]", "stats": {"median": time}} for name, time in times.items()]
    commit = {"id": f"{day * 7919:012x}", "time": f"2025-03-{day:02}T10:00:00+01:00"}
    return json.dumps({"machine_info": {}, "commit_info": commit, "benchmarks": benchmarks})


def as_google(day, times):
    unit, scale = ("ms", 1e3) if day % 2 else ("us", 1e6)
    rows = [
        {"name": name, "run_name": name, "run_type": "iteration", "real_time": time * scale, "time_unit": unit}
        for name, time in times.items()
    ]
    rows += [row | {"run_type": "aggregate", "aggregate_name": "stddev", "real_time": 0.0} for row in rows]
    return json.dumps({"context": {"date": f"2025-03-{day:02}T10:00:00+00:00"}, "benchmarks": rows})


def as_hyperfine(day, times):
    results = [{"command": "run", "times": [time], "parameters": {"n": name}} for name, time in times.items()]
    return json.dumps({"results": results})


def as_jmh(day, times):
    metrics = {name: {"score": 1 / time, "scoreUnit": "ops/s", "rawData": [[1 / time]]} for name, time in times.items()}
    return json.dumps(
        [{"benchmark": "a.B", "mode": "thrpt", "params": {"n": n}, "primaryMetric": m} for n, m in metrics.items()]
    )


def as_go(day, times):
    lines = [f"BenchmarkX/{name}-8 \t 100\t {time * 1e9:.0f} ns/op\t 16 B/op" for name, time in times.items()]
    return "\n".join(["goos: linux", "pkg: example", *lines, "PASS"])


@pytest.fixture
def history(tmp_path, random):
    def write(tool):
        (tmp_path / "runs").mkdir()
        (tmp_path / "runs/README.md").write_text("Timings")
        for day in range(1, 13):
            levels = {"parse": 1.5 if day > 10 else 1, "write": 0.5 if day > 10 else 1}
            times = {name: 0.002 * level * (1 + 0.01 * random.standard_normal()) for name, level in levels.items()}
            number = 20 - day if tool in (as_pytest, as_google) else day  # dates come before names
            (tmp_path / f"runs/run-{number}.{'txt' if tool is as_go else 'json'}").write_text(tool(day, times))
        return tmp_path / "runs"

    return write


@pytest.mark.parametrize("tool", [as_pytest, as_google, as_hyperfine, as_jmh, as_go])
def test_a_folder_of_runs_is_one_history(run, history, tool):
    history(tool)
    ran = run(f"changes runs {GATE} --format json")
    parse, write = ran.records
    assert (ran.code, "parse" in parse["keys"]["benchmark"], parse["n"], write["failures"]) == (3, True, 12, [])
    (finding,) = parse["gate"]["findings"]
    assert (finding["row"], finding["percent"]) == (11, pytest.approx(-33 if tool is as_jmh else 50, abs=4))


def test_the_dates_of_runs_give_a_window_in_days(run, history):
    history(as_pytest)
    assert [run(f"changes runs --fail-on worse --within {span}").code for span in ("2d", "24h")] == [3, 0]


def test_a_damaged_run_is_named_and_stops_the_gate_if_it_is_the_last(run, history, codes):
    folder = history(as_hyperfine)
    (folder / "run-4.json").write_text('{"results": [{"comm')
    record = run(f"changes runs {GATE} --format json").records[0]
    assert (record["positions"], "run-4.json" in record["warnings"][0]["message"]) == (11, True)
    (folder / "run-13.json").write_text("")
    ran = run(f"changes runs {GATE}")
    assert (ran.code, "run-13.json" in ran.err) == (2, True)


def test_runs_with_no_date_and_no_counter_are_in_doubt(run, history, codes):
    folder = history(as_go)
    (folder / "run-4.txt").rename(folder / "e3b0c44.txt")
    assert "unordered" in codes(run("changes runs --format json").records[0])


def test_go_may_print_between_a_name_and_its_result():
    text = "pkg: a\nBenchmarkLog-2   \thi\nhi\n     100\t   16.38 ns/op\n"
    text += "--- FAIL: BenchmarkBad\npkg: b\nBenchmarkLog-2 5 2 ns/op"
    assert read_run(text, None).results == [("a.BenchmarkLog-2", "ns/op", [16.38]), ("b.BenchmarkLog-2", "ns/op", [2])]


def test_googles_aggregates_stand_in_for_repetitions_and_its_errors_for_nothing():
    row = {"name": "a", "run_name": "a", "run_type": "aggregate", "time_unit": "ns"}
    rows = [row | {"aggregate_name": name, "real_time": time} for name, time in (("mean", 3), ("median", 2), ("cv", 0))]
    rows.append({"name": "b", "run_type": "iteration", "error_occurred": True, "real_time": 0, "time_unit": "ns"})
    text = json.dumps({"context": {}, "benchmarks": rows})
    assert [read_run(text, name).results for name in (None, "mean")] == [[("a", "ns", [2])], [("a", "ns", [3])]]


def test_a_suite_names_a_shared_change_once_and_its_markdown_fits_a_comment(run, save):
    names = [f"tests/benchmarks/test_engine.py::test_{i}_{'é' * 150}" for i in range(150)]
    path = save(bench=np.repeat(names, 8), build=np.tile(np.arange(8), 150), ms=np.tile([4] * 6 + [6] * 2, 150))
    line = f"changes {path} --x build --y ms --by bench --fail-on rise"
    screen = run(line).out
    assert "150 series changed at 6, by +50.0%" in screen
    assert "Each name begins tests/benchmarks/test_engine.py::test_" in screen
    markdown = run(f"{line} --format markdown").out
    assert len(markdown.encode()) < 65_536
    assert "more with `--all`" in markdown


def test_the_page_of_a_suite_has_a_chart_for_each_series_and_the_failures_first(run, history):
    history(as_go)
    page = run("changes runs --fail-on fall --format html").out
    assert page.count("<figure") == 2
    assert page.rindex("X/write") < page.rindex("X/parse")


def test_platforms_whose_runs_take_turns_are_series_of_their_own(run, tmp_path):
    for platform, times in {"3.11": [14] * 12, "3.12": [10] * 10 + [13] * 2}.items():
        (tmp_path / "runs" / platform).mkdir(parents=True)
        for day, time in enumerate(times, 1):
            (tmp_path / f"runs/{platform}/{day:04}.json").write_text(as_pytest(day, {"a": time}))
    records = run(f"changes runs {GATE} --format json").records
    found = [(each["group"], each["positions"], each["verdict"], len(each["failures"])) for each in records]
    assert found == [("b.py::test[a] 3.11", 12, "ok", 0), ("b.py::test[a] 3.12", 12, "ok", 1)]


def test_files_with_no_benchmark_in_common_are_one_run(run, tmp_path):
    for day in range(1, 13):
        (tmp_path / f"{day}-a.txt").write_text(as_go(day, {"parse": 3 if day > 9 else 2}))
        (tmp_path / f"{day}-b.txt").write_text(as_go(day, {"write": 2}))
    records = run(f"changes . {GATE} --format json").records
    assert [(each["verdict"], len(each["failures"])) for each in records] == [("ok", 1), ("ok", 0)]


def test_files_named_by_day_month_and_year_are_in_doubt(run, tmp_path, codes):
    for day in range(1, 13):
        (tmp_path / f"{day:02}-03-2025.txt").write_text(as_go(day, {"parse": 2}))
    assert "unordered" in codes(run("changes . --format json").records[0])
