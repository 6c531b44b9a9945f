"""Runs of benchmark tools, in files or folders ▶ one history, with a group for each benchmark."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

import numpy as np

from penalize_cli.data.arrays import evenly
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import warning
from penalize_cli.data.errors import InputError
from penalize_cli.data.levels import Group
from penalize_cli.io.benchmark_tools import START, Result, Run, read_run
from penalize_cli.io.source import as_text, contents, reading

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "hr": 3600.0, "day": 86400.0}
MOST_REPEATS = 301  # evenly spaced order statistics stand for more
YEAR_LAST = re.compile(r"(?<!\d)\d\d?([-._])\d\d?\1(19|20)\d\d(?!\d)")  # such dates do not sort as numbers
TABLES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".pq", ".xlsx")


def runs_among(paths: Sequence[str]) -> list[str]:
    """The files that are runs, or are named like those that are; none if the paths hold tables."""
    inside = [file for path in paths if os.path.isdir(path) for file in contents(path)]
    files = [file for file in (*paths, *inside) if os.path.isfile(file) and not file.endswith(TABLES)]
    suffixes = {Path(file).suffix for file in files if START.search(_text(file, 1 << 14))}
    if not suffixes:
        return []
    return [path for path in paths if not os.path.isdir(path)] + [
        file for file in inside if os.path.isfile(file) and Path(file).suffix in suffixes
    ]


def _text(path: str, size: int = -1) -> str:
    with reading(path), open(path, "rb") as file:
        content = file.read(size)
    return as_text(content.removeprefix(b"\xef\xbb\xbf"))[0]


def read_history(files: Sequence[str], statistic: str | None) -> tuple[Data, Column]:
    """The values as y, their units as x, the runs as labels; and the column of benchmarks."""
    from natsort import natsorted

    runs: dict[str, Run] = {}
    doubts = []
    files = natsorted(files)
    for file in files:
        try:
            runs[file] = _checked(read_run(_text(file), statistic))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            reason = f"it has no field {error}" if isinstance(error, KeyError) else str(error)
            if isinstance(error, InputError) or file == files[-1]:
                raise InputError(f"{file} is no whole run of a benchmark tool ({reason}); mend or remove it") from None
            doubts.append(warning("damaged-run", file=file, reason=reason))
    is_dated = all(run.date for run in runs.values())
    order = sorted(runs, key=lambda file: _seconds(runs[file].date)) if is_dated else list(runs)
    starts = {re.split(r"\d", file)[0] for file in order}
    if not is_dated and (len(starts) > 1 or YEAR_LAST.search(Path(order[0]).name)):
        doubts.append(warning("unordered.files"))
    runs = _by_platform({file: runs[file] for file in order})
    positions = _positions(runs)
    order = [position[0] for position in positions]

    results = [
        (k, result) for k, position in enumerate(positions) for file in position for result in runs[file].results
    ]
    units = {result.name: result.unit for _, result in results}  # each benchmark's latest
    values = [np.array(result.values) * (_size(result.unit) / _size(units[result.name])) for _, result in results]
    rows = np.repeat(np.arange(len(results)), list(map(len, values)))
    benchmarks = Column.of_text("benchmark", [result.name for _, result in results]).take(rows)
    dates = Column("date", np.array([_seconds(runs[file].date) for file in order]), "seconds") if is_dated else None
    labels = Column("run", np.array([k for k, _ in results], float)[rows], "text", _labels(order, runs), dates)
    y = Column("score" if any(unit.startswith("ops") for unit in units.values()) else "time", np.concatenate(values))
    unit = Column.of_text("unit", [units[result.name] for _, result in results]).take(rows)
    groups = [Group.of({"benchmark": name}) for name in benchmarks.levels]
    return Data((unit,), (y,), labels=labels, doubts=tuple(doubts)), replace(benchmarks, levels=groups)


def _by_platform(runs: dict[str, Run]) -> dict[str, Run]:
    """Folders whose runs keep taking turns hold different platforms, so they join the names."""
    turns = [folder for folder, _ in groupby(runs, os.path.dirname)]
    if len(turns) <= 2 * len(set(turns)):
        return runs
    root = os.path.commonpath([*map(os.path.abspath, turns)])
    named = {}
    for file, run in runs.items():
        platform = os.path.relpath(Path(file).parent, root)
        results = [result._replace(name=f"{result.name} {platform}") for result in run.results]
        named[file] = run._replace(results=results)
    return named


def _positions(runs: dict[str, Run]) -> list[list[str]]:
    """Successive files with no benchmark in common are the parts of one run, unless their commits differ."""
    positions: list[list[str]] = []
    seen: set[str] = set()
    for file, run in reversed(runs.items()):  # a part that is missing then leaves the later runs whole
        names = {result.name for result in run.results}
        if not positions or names & seen or run.commit != runs[positions[-1][0]].commit:
            positions.append([])
            seen = set()
        positions[-1].insert(0, file)
        seen |= names
    return positions[::-1]


def _checked(run: Run) -> Run:
    if not any(result.values for result in run.results):
        raise ValueError("it holds no benchmark")
    _seconds(run.date)
    results = []
    for name, unit, values in run.results:
        ordered = np.array(values, float, ndmin=1)
        kept = np.sort(ordered)[evenly(len(ordered), MOST_REPEATS)] if len(ordered) > MOST_REPEATS else ordered
        results.append(Result(str(name), str(unit), kept.tolist()))
    return run._replace(results=results)


def _seconds(date: str | None) -> float:
    moment = datetime.fromisoformat(date or "1970-01-01")
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _size(unit: str) -> float:
    """Of a unit such as ms, us/op or ops/s, in seconds or in their inverse."""
    above, _, below = unit.partition("/")
    return SECONDS.get(above, 1.0) / SECONDS.get(below, 1.0)


def _labels(files: list[str], runs: dict[str, Run]) -> list[str]:
    """The shortest that tell the runs apart: their commits, the names of their files, or their paths."""
    stems = [Path(file).stem for file in files]
    commits = [str(runs[file].commit or "")[:12] or stem for file, stem in zip(files, stems, strict=True)]
    return next((labels for labels in (commits, stems) if len(set(labels)) == len(files)), files)
