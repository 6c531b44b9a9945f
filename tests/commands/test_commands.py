"""What all four commands do alike."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import penalize_cli
from penalize_cli.commands import runner
from penalize_cli.commands.flags import as_flags
from penalize_cli.data import errors

COMMANDS = ["slope", "pco", "lepski", "oracle-check --reps 3"]
FILE = "sample_data/faithful.csv"
PROGRAM = [sys.executable, "-m", "penalize_cli"]


@pytest.mark.parametrize("command", COMMANDS)
class TestEveryCommand:
    def test_the_record_has_the_fields_of_the_contract(self, run, command):
        record = run(f"{command} {FILE} --format json").record
        assert (record["schema"], record["command"], record["n"]) == (1, command.split()[0], 272)
        assert {"family", "lambda_hat", "lambda_used", "calibration", "baselines", "verdict", "notes"} <= set(record)
        best = min(record["table"], key=lambda row: row["criterion"])
        if record["family"] == "auto":  # the least of several criteria flatters one part, so the average is kept
            (best,) = (row for row in record["table"] if row["selected"])
        assert (best["model"], best["complexity"]) == (record["selected"]["model"], record["selected"]["complexity"])
        assert best["criterion"] == pytest.approx(best["contrast"] + best["penalty"])

    def test_standard_input_and_parquet_give_the_same_record(self, run, command):
        expected = run(f"{command} {FILE} --format json").out
        assert run(f"{command} - --format json", Path(FILE).read_text()).out == expected
        assert run(f"{command} sample_data/faithful.parquet --format json").out == expected

    def test_the_report_fits_80_columns_and_marks_the_selection(self, run, command):
        lines = run(f"{command} {FILE}").out.splitlines()
        assert max(len(line.replace("\u0302", "")) for line in lines) <= 80
        assert sum("◀" in line for line in lines) == 1

    def test_the_csv_is_the_whole_table(self, run, command):
        rows = run(f"{command} {FILE} --format csv").out.splitlines()
        assert len(rows) == 1 + len(run(f"{command} {FILE} --format json").record["table"])

    def test_output_and_figure(self, run, command):
        assert run(f"{command} {FILE} --x waiting --output out.parquet --plot out.png").code == 0
        assert pq.read_table("out.parquet").column_names[-1] == "density"
        assert Path("out.png").read_bytes().startswith(b"\x89PNG")

    @pytest.mark.parametrize(
        ("arguments", "cause"),
        [
            ("", "FILE"),
            ("absent.csv", "No such file"),
            (f"{FILE} --x wating", 'did you mean "waiting"'),
            (f"{FILE} --format yaml", "table, json, csv"),
            (f"{FILE} --output no/folder.csv", "cannot write"),
            (f"{FILE} --output {FILE}", "would overwrite or add to the input"),
            (f"{FILE} --plot figure.bmp", ".png"),
            (f"{FILE} --seed -1", "--seed"),
            ("sample_data/iris.csv --x species", '"setosa"'),
        ],
    )
    def test_bad_usage_exits_2_with_the_cause(self, run, command, arguments, cause):
        ran = run(f"{command} {arguments}")
        assert (ran.code, ran.out) == (2, "")
        assert cause in ran.err

    def test_the_help_has_an_example(self, run, command):
        assert f"Example: penalize {command.split()[0]}" in run(f"{command} --help").out


@pytest.mark.parametrize(
    "line",
    [
        f"slope {FILE} --max-dim 99999999999",
        f"slope {FILE} --shape 9**9**9",
        f"oracle-check {FILE} --reps 99999999999",
        "oracle-check --scenario sine --n 1e15",
        f"lepski {FILE} --at 0:1:1e12",
    ],
)
def test_absurd_sizes_are_refused(run, line):
    assert run(line).code == 2


def test_the_functions_return_the_commands_record(run, sample_file):
    data = sample_file("mcycle.csv")
    for name in ("slope", "pco", "lepski"):
        record = getattr(penalize_cli, name)({"times": data["times"]}, {"accel": data["accel"]})
        for doubt in record["warnings"] + record["notes"]:
            doubt["message"] = as_flags(doubt["message"])
        assert record == run(f"{name} sample_data/mcycle.csv --y accel --format json").record


def test_a_failed_write_leaves_the_old_file(run, monkeypatch):
    def fail(path, blocks):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    Path("out.csv").write_text("old")
    monkeypatch.setattr(runner, "write_columns", fail)
    assert "No space" in run(f"slope {FILE} --output out.csv").err
    assert (Path("out.csv").read_text(), sorted(os.listdir())) == ("old", ["out.csv", "sample_data"])


@pytest.mark.parametrize(("option", "package"), [("--plot a.png", "matplotlib"), ("--scheduler x:1", "distributed")])
def test_a_missing_extra_is_named(run, monkeypatch, option, package):
    monkeypatch.setattr(errors, "is_installed", lambda module: False)
    assert f"pip install {package}" in run(f"slope {FILE} {option}").err


@pytest.mark.parametrize("arguments", [["--help"], ["slope", "--help"], ["slope", FILE], ["pco", FILE, "--x", "1"]])
@pytest.mark.usefixtures("run")
def test_common_runs_import_no_heavy_library(arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *PROGRAM[1:], *arguments], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"scipy", "sklearn", "numba", "matplotlib"}


@pytest.mark.parametrize("form", ["table", "json", "csv"])
@pytest.mark.usefixtures("run")
def test_a_closed_pipe_is_quiet(form):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*PROGRAM, "slope", FILE, "--format", form], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")


def test_ctrl_c_ends_cleanly_after_the_progress_bar_has_shown():
    screen, terminal = os.openpty()
    line = [*PROGRAM, "oracle-check", "--scenario", "sine", "--reps", "2000"]
    with subprocess.Popen(line, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        while b"/2,000" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert b"Traceback" not in os.read(screen, 65536)
    os.close(screen)


def test_csv_keeps_names_whole_in_an_ascii_locale(save, tmp_path):
    name = save(model=[f"modèle {d}" for d in range(1, 20)], D=range(1, 20), loss=[9 / d - d for d in range(1, 20)])
    line = [*PROGRAM, "slope", tmp_path / name, "--format", "csv"]
    done = subprocess.run(line, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "modèle 7" in done.stdout.decode()


@pytest.mark.parametrize("line", ["pco", "lepski --y y", "slope --family local-linear --y y"])
@pytest.mark.parametrize(("start", "unit"), [("2023-01-01", "days"), ("2023-01-01T00:00", "seconds")])
def test_a_bandwidth_over_dates_comes_with_its_unit(run, save, random, line, start, unit):
    name = save(t=np.datetime64(start) + random.integers(5000, size=200), y=random.standard_normal(200))
    assert f"t (in {unit})" in run(f"{line} {name} --x t --format json").record["assumed"][0]
