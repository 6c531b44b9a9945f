import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("LOKY_MAX_CPU_COUNT", "1")  # the tests fill the cores themselves, so workers start only by `jobs`

import json
import shlex
import signal
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
from hypothesis import settings
from scipy.signal import lfilter
from typer.testing import CliRunner

from penalize_cli.commands.app import app
from penalize_cli.report import wording

ROOT = Path(__file__).parent.parent

# A shell starts its background jobs deaf to Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line, parse_constant=pytest.fail) for line in self.out.splitlines()]

    @property
    def record(self):
        (record,) = self.records
        return record


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command line in an empty folder that has the sample data. A traceback fails the test."""
    (tmp_path / "sample_data").symlink_to(ROOT / "sample_data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")

    def invoke(line, stdin=None):
        result = CliRunner().invoke(app, shlex.split(line), input=stdin, catch_exceptions=False)
        return Ran(result.exit_code, result.stdout, result.stderr)

    return invoke


@pytest.fixture
def save(tmp_path):
    """Write named columns as a plain CSV file."""

    def write(name="data.csv", **columns):
        rows = [columns, *zip(*columns.values(), strict=True)]
        (tmp_path / name).write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        return name

    return write


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def ar1(random):
    """Stationary AR(1) noise of variance 1, along the first axis."""

    def draw(shape, rho):
        white = random.standard_normal((np.ravel(shape)[0] + 200, *np.ravel(shape)[1:]))
        return lfilter([np.sqrt(1 - rho**2)], [1, -rho], white, axis=0)[200:]

    return draw


@pytest.fixture
def codes():
    """The codes of a record's warnings and notes."""
    return lambda record: {item["code"] for item in record["warnings"] + record["notes"]}


@pytest.fixture
def sample_file():
    """The numeric columns of a sample file, by name."""
    return lambda name: np.genfromtxt(ROOT / "sample_data" / name, delimiter=",", names=True)


class Worded(dict):
    """The sentences of the doubts, which remember the codes that were asked for."""

    codes: ClassVar[set[str]] = set()

    def __getitem__(self, name):
        self.codes.add(name.partition(".")[0])
        return super().__getitem__(name)


wording.SENTENCES = Worded(wording.SENTENCES)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    Worded.codes.update(getattr(node, "workeroutput", {}).get("codes", ()))


def pytest_sessionfinish(session):
    """A run of the whole suite fails unless it has triggered every warning and note."""
    config = session.config
    if hasattr(config, "workeroutput"):
        config.workeroutput["codes"] = list(Worded.codes)
        return
    is_whole = config.args_source == config.ArgsSource.TESTPATHS and not (
        config.option.keyword or getattr(config.option, "lf", False)
    )
    never = {name.partition(".")[0] for name in wording.SENTENCES} - Worded.codes
    if is_whole and never and not config.option.collectonly:
        print(f"\nNo test triggers these codes: {', '.join(sorted(never))}")
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
