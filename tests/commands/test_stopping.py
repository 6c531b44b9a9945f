"""The command as a process: signals, closed pipes, lost workers, and other people's settings."""

import errno
import io
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import penalize_cli
from penalize_cli.batch import workers
from penalize_cli.data.progress import track
from penalize_cli.report import console, progress
from penalize_cli.report.console import SPELT

pytestmark = pytest.mark.skipif(os.name != "posix", reason="signals and pipes of POSIX")

# Stands in for a long step: compiled code that never returns to Python, while a draft and workers exist.
BUSY = """
import hashlib, pathlib, signal, time
from penalize_cli.batch.workers import Workers
from penalize_cli.io.destination import write_whole
from penalize_cli.data.stopping import stop_on_signals

def write(draft):
    results = Workers(3).map(time.sleep, [0, 100])
    next(results)
    print("busy", flush=True)
    hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)

signal.signal(signal.SIGINT, signal.default_int_handler)
stop_on_signals()
write_whole("output", pathlib.Path("out.csv"), write)
"""


def start(folder, *arguments, **variables):
    variables = os.environ | {"PYTHONPATH": str(Path(penalize_cli.__file__).parent.parent)} | variables
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, *arguments], cwd=folder, env=variables, start_new_session=True, **pipes)


@pytest.mark.parametrize(("send", "number"), [("killpg", signal.SIGINT), ("kill", signal.SIGTERM)])
def test_a_signal_stops_compiled_code_and_leaves_nothing(tmp_path, send, number):
    process = start(tmp_path, "-c", BUSY)
    try:
        assert process.stdout.readline() == b"busy\n"
        getattr(os, send)(process.pid, number)
        assert process.communicate(timeout=30) == (b"", b"")  # an orphan would hold the pipes open
    finally:
        process.kill()
    assert (process.returncode, os.listdir(tmp_path)) == (128 + number, [])


def test_workers_end_when_the_command_is_killed(tmp_path):
    process = start(tmp_path, "-c", BUSY)
    assert process.stdout.readline() == b"busy\n"
    process.kill()
    assert process.communicate(timeout=30) == (b"", b"")


def test_a_failed_gate_exits_3_with_no_reader_and_any_backend(tmp_path):
    line = "oracle-check --scenario sine --n 100 --reps 5 --rule slope --max-ratio 1.0001 --plot out.svg"
    (tmp_path / "matplotlibrc").write_text("# réglages\ntext.usetex: True\n", "cp1252")
    settings = {"MPLBACKEND": "absent", "MATPLOTLIBRC": str(tmp_path), "PYTHONIOENCODING": "cp1252"}
    process = start(tmp_path, "-m", "penalize_cli", *line.split(), MPLCONFIGDIR="cache", **settings)
    process.stdout.close()
    assert (b"Traceback" in process.stderr.read(), process.wait()) == (False, 3)
    assert sorted(os.listdir(tmp_path)) == ["cache", "matplotlibrc", "out.svg"]


def test_a_console_without_greek_gets_the_letters_spelt():
    assert "λ̂ − é ő ≠ Жук".encode("cp1252", SPELT).decode("cp1252") == "lambda - é o != Zhuk"


def test_spelt_letters_keep_the_layout(tmp_path):
    data = Path(penalize_cli.__file__).parent.parent / "sample_data/mcycle.csv"
    process = start(tmp_path, "-m", "penalize_cli", "slope", data, PYTHONIOENCODING="cp1252", COLUMNS="80")
    lines = process.communicate()[0].decode("cp1252").splitlines()
    assert max(map(len, lines)) == 80
    assert [line[:10].strip() for line in lines[:2]] == ["Assumed", "Predicts"]
    assert any(line.startswith("lambda    0.") for line in lines)
    assert all(line[9:11].strip() == line[10] != " " for line in lines[:2])


def test_a_closed_pipe_as_windows_tells_of_it():
    class Windows(io.FileIO):
        def write(self, content):
            raise OSError(errno.EINVAL, "Invalid argument")

    with type("Outlet", (console.Outlet, Windows), {})(os.devnull, "w") as outlet:
        assert (outlet.write(b"abc"), outlet.unread) == (3, True)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no such device")
@pytest.mark.parametrize(
    ("more", "status", "lines"), [(">/dev/full", 2, 1), ("--help >/dev/full", 2, 1), ("--jobs 2 <&- >&- 2>&-", 0, 0)]
)
def test_full_or_closed_streams(more, status, lines):
    line = f'"$0" -m penalize_cli oracle-check --scenario sine --n 100 --reps 5 --rule slope --format json {more}'
    process = subprocess.run(["sh", "-c", line, sys.executable], capture_output=True)
    assert (process.returncode, len(process.stderr.splitlines())) == (status, lines)


def test_an_install_and_a_home_where_nothing_can_be_written(tmp_path):
    """A file stands where each folder of a cache would, which stops even the superuser."""
    pytest.importorskip("numba")
    package = tmp_path / "penalize_cli"
    shutil.copytree(Path(penalize_cli.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "changes/segmentation/__pycache__").touch()
    module = "penalize_cli.changes.segmentation.functional"
    script = f"from {module} import _one_more_segment as step; print(step.stats.cache_path)"
    homeless = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], os.devnull) | {"NUMBA_CACHE_DIR": ""}
    assert start(tmp_path, "-c", script, **homeless).communicate() == (b"None\n", b"")


def test_a_legend_covers_nothing(tmp_path, monkeypatch):
    from penalize_cli.report import figure
    from penalize_cli.report.content import Chart, Series

    drawn, draw, x = [], figure._draw, np.arange(2.0)
    monkeypatch.setattr(figure, "_draw", lambda axes, *more: drawn.append(axes) or draw(axes, *more))
    chart = Chart("Title", "x", "y", [Series("line", x, x + k, f"a label of some length, {k}") for k in range(5)])
    figure.save_figure(tmp_path / "out.png", [("", [chart])])
    (axes,) = drawn
    legend = axes.get_legend().get_window_extent()
    assert axes.bbox.y1 <= legend.y0 < legend.y1 <= axes.figure.bbox.y1
    assert legend.x1 <= axes.bbox.x1


def test_a_killed_worker_is_one_message():
    with pytest.raises(penalize_cli.InputError, match="worker process was killed"):
        list(workers.Workers(2).map(os._exit, [1]))


def test_a_cluster_of_another_version_or_with_no_worker_left(monkeypatch, local_cluster):
    with local_cluster(processes=False) as cluster:
        there = workers.Workers(scheduler=cluster.scheduler_address)
        with monkeypatch.context() as patch:
            patch.setattr(workers, "__version__", "9.9")
            with pytest.raises(penalize_cli.InputError, match=r"install 9\.9 on every worker"):
                list(there.map(abs, [1]))

        def items():
            cluster.scale(0)
            cluster.sync(cluster._correct_state)
            yield 1

        monkeypatch.setattr(workers, "RESTART_SECONDS", 0)
        with pytest.raises(penalize_cli.InputError, match="no worker left"):
            list(there.map(abs, items()))


def test_a_long_run_shows_progress_on_a_terminal_and_then_clears_it(monkeypatch):
    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    def wait_for(words):
        deadline = time.monotonic() + 30
        while words not in screen.getvalue():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    screen = Terminal()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    for name in ("stdout", "stderr"):
        monkeypatch.setattr(sys, name, io.TextIOWrapper(screen))
    with progress.showing_progress():
        wait_for(b"working")
        for i in track(range(2), 2, "steps"):
            wait_for(b"steps: %d/2" % i)
        print("result")
    assert screen.getvalue().endswith(b"\x1b[2Kresult\n")  # the line is erased first
