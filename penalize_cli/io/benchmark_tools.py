"""One run of a benchmark tool, as that tool writes it. A benchmark that failed in it is left out."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

# How a run begins: one of the JSON tools' objects, JMH's list, or a line of Go's.
START = re.compile(
    r'\A\s*(\{\s*"(machine_info|benchmarks|context|results)"\s*:\s*[\[{]|\[\s*\{\s*"(jmhVersion|benchmark)"\s*:)'
    r"|^(goos: \w+\s*$|Benchmark\S*\s+\d+\s+[\d.]+ ns/op)",
    re.MULTILINE,
)
# What a benchmark prints falls between its name and its result.
GO_LINE = re.compile(r"^pkg: (\S+)|^(Benchmark\S*)|(?<!\S)\d+\s+([\d.e+]+) ns/op", re.MULTILINE)


class Result(NamedTuple):
    name: str  # with the parameters
    unit: str
    values: list[float]


class Run(NamedTuple):
    results: list[Result]
    date: str | None = None
    commit: str | None = None


def read_run(text: str, statistic: str | None) -> Run:
    """Where a tool kept no timings, its own summary of them that `statistic` names is read."""
    if not text.lstrip().startswith(("{", "[")):
        return Run([*_go(text)])
    run = json.loads(text)
    if isinstance(run, list):
        return Run([*map(_jmh, run)])
    if "results" in run:
        return Run([*_hyperfine(run["results"])])
    if "context" in run:
        return Run([*_google(run["benchmarks"], statistic or "median")], run["context"].get("date"))
    results = [_pytest(benchmark, statistic or "median") for benchmark in run["benchmarks"]]
    commit = run.get("commit_info", {})
    return Run(results, commit.get("time") or run.get("datetime"), commit.get("id") if commit.get("time") else None)


def _pytest(benchmark: Any, statistic: str) -> Result:
    stats = benchmark["stats"]
    return Result(benchmark["fullname"], "s", stats.get("data") or [stats[statistic]])


def _google(rows: Any, statistic: str) -> Iterator[Result]:
    """Aggregates are no repeats. One stands in only where the repetitions were not reported."""
    repeated = {row.get("run_name", row["name"]) for row in rows if row.get("run_type") != "aggregate"}
    for row in rows:
        name = row.get("run_name", row["name"])
        is_kept = row.get("run_type") != "aggregate" or (name not in repeated and row["aggregate_name"] == statistic)
        if is_kept and not (row.get("error_occurred") or row.get("skipped")):
            yield Result(name, row["time_unit"], [row["real_time"]])


def _hyperfine(results: Any) -> Iterator[Result]:
    commands = [result["command"] for result in results]
    for result in results:
        # A command shows its parameters, unless it was given a name. One that fails is another benchmark.
        name = _named(result["command"], result.get("parameters", {}) if commands.count(result["command"]) > 1 else {})
        codes = sorted({str(code) for code in result.get("exit_codes", ()) if code != 0})
        yield Result(_named(name, {"exit": "/".join(codes)} if codes else {}), "s", result["times"])


def _jmh(benchmark: Any) -> Result:
    metric = benchmark["primaryMetric"]
    threads = {"threads": benchmark["threads"]} if benchmark.get("threads", 1) != 1 else {}
    name = _named(benchmark["benchmark"], {**benchmark.get("params", {}), **threads, "mode": benchmark["mode"]})
    values = [value for fork in metric.get("rawData", ()) for value in fork]  # sampled times have a histogram instead
    return Result(name, metric["scoreUnit"], values or [metric["score"]])


def _go(text: str) -> Iterator[Result]:
    package = name = ""
    for new_package, new_name, time in GO_LINE.findall(text):
        package = new_package or package
        name = new_name or name
        if time and name:
            yield Result(f"{package}.{name}".lstrip("."), "ns/op", [float(time)])


def _named(name: str, parameters: dict[str, Any]) -> str:
    return name + "".join(f" {key}={value}" for key, value in parameters.items())
