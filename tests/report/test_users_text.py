"""Names and labels from a file stay text wherever they are shown."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def named(save, random):
    return lambda name: save(**{name: random.random(60), "y": random.random(60)})


@pytest.mark.parametrize("name", ["mass [kg]", "a [/s]", ":smile:", "[link=x]y[/link]"])
def test_markup_is_shown_as_written(run, named, name):
    assert name in run(f"slope --shape D {named(name)}").out


@pytest.mark.parametrize("name", ["a\x1b[2Jb", "a\u202eb"])
def test_escapes_are_made_visible(run, named, name):
    file = named(name)
    shown = run(f"slope --shape D {file}").out + run(f"slope --shape D {file} --x unknown").err
    assert name not in shown
    assert shown.count(name.encode("unicode_escape").decode()) >= 2


@pytest.mark.parametrize("suffix", ["svg", "pdf"])
def test_a_label_is_no_formula_in_a_figure(run, named, suffix):
    assert run(f"slope --shape D {named('$^_{$')} --plot out.{suffix}").code == 0
    assert (b"$^_{$" if suffix == "svg" else b"%PDF") in Path(f"out.{suffix}").read_bytes()


def test_a_spreadsheet_runs_nothing(run, save, random):
    file = save(**{"g": np.repeat(["=1+1", "@x"], 40), "+x": random.random(80), "y": random.random(80)})
    printed = run(f"slope --shape D {file} --by g --format csv --output out.csv").out
    for text in (printed, Path("out.csv").read_text()):
        cells = {cell for row in csv.reader(text.splitlines()) for cell in row}
        assert "'=1+1" in cells
        assert not any(cell.startswith(("=", "@", "+")) for cell in cells)


@pytest.mark.parametrize(("setting", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
@pytest.mark.usefixtures("run")
def test_no_color(setting, coloured):
    environment = {k: v for k, v in os.environ.items() if k != "NO_COLOR"} | {"FORCE_COLOR": "1", "TERM": "xterm"}
    line = [sys.executable, "-m", "penalize_cli", "slope", "sample_data/mcycle.csv"]
    assert (b"32m" in subprocess.run(line, capture_output=True, env=environment | setting).stdout) == coloured
