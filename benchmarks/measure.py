"""Time whole processes, and write the files that they read."""

import compileall
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as pcsv
import pyarrow.parquet as pq

import penalize_cli

PEER_PYTHON = os.environ.get("PEER_PYTHON", sys.executable)
RSCRIPT = os.environ.get("RSCRIPT", "Rscript")
FOLDER = tempfile.TemporaryDirectory()

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # a floor that compiles its imports would flatter every ratio
compileall.compile_dir(Path(penalize_cli.__file__).parent, quiet=1)  # as an installer does

FLOOR = """
import sys, numpy, typer, rich.console, pyarrow.csv
if sys.argv[1].endswith("parquet"):
    import pyarrow.parquet
    pyarrow.parquet.ParquetFile(sys.argv[1]).read()
else:
    pyarrow.csv.read_csv(sys.argv[1])
"""
# A small parent of its own, since a child's peak memory starts from its parent's.
STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.run(sys.argv[1:]).returncode
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
sys.exit(code)
"""


@dataclass(frozen=True)
class Timed:
    seconds: float
    megabytes: float
    output: str

    @property
    def record(self):
        return json.loads(self.output.splitlines()[0])


def timed(argv, repeats):
    """The fastest of some runs."""
    runs = []
    for _ in range(repeats):
        done = subprocess.run([sys.executable, "-c", STOPWATCH, *map(str, argv)], capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr[-500:])
        seconds, kilobytes = map(float, done.stderr.splitlines()[-1].split())
        runs.append(Timed(seconds, kilobytes / 1024, done.stdout))
    return min(runs, key=lambda run: run.seconds)


def ours(line, repeats=3):
    return timed([sys.executable, "-m", "penalize_cli", *shlex.split(line)], repeats)


def floor(path):
    return timed([sys.executable, "-c", FLOOR, path], 5)


def python_peer(package, code, path):
    """None if the package is not installed. The code finds its file in `path`."""
    if subprocess.run([PEER_PYTHON, "-c", f"import {package}"], capture_output=True).returncode:
        return None
    return timed([PEER_PYTHON, "-c", f"import numpy as np; path = {str(path)!r}\n{code}"], 1)


def r_peer(package, code, path):
    """None if R or the package is not installed. The code finds its table in `d`."""
    load = f"suppressMessages(library({package}))"
    if not shutil.which(RSCRIPT) or subprocess.run([RSCRIPT, "-e", load], capture_output=True).returncode:
        return None
    return timed([RSCRIPT, "-e", f'{load}; d <- read.csv("{path}"); {code}'], 1)


def beside(run, other):
    if other is None:
        return f"{run.seconds:.2f} s; the peer is not installed"
    return f"{run.seconds / other.seconds:.3g}× ({run.seconds:.2f} s against {other.seconds:.2f} s)"


def saved(name, **columns):
    path, table = Path(FOLDER.name, name), pa.table(columns)
    (pq.write_table if name.endswith("parquet") else pcsv.write_csv)(table, path)
    return path


def named(matrix):
    return {f"x{j + 1}": np.ascontiguousarray(column) for j, column in enumerate(matrix.T)}
