"""Files that are too long to hold, here and on Dask. Each function yields rows of (what, target, measured)."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
from files import sine_curve
from measure import FOLDER, beside, ours, saved

SHOPS = [first + second for first in "bcdfghjklmnprstvwxyz" for second in ("ay", "en", "ill", "on", "ury")]


def sales(n, seed):
    """Seven numbers, two of them with blanks, two texts and a response, whose noise has a variance of 1."""
    random = np.random.default_rng(seed)
    x = random.random((7, n)).round(4)
    shop = (len(SHOPS) * random.random(n) ** 2).astype(int)
    kind = random.integers(5, size=n)
    mean = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] * (kind == 1) + 5 * x[4]
    columns = {f"x{j + 1}": pa.array(x[j], mask=random.random(n) < 0.05 if j in (3, 5) else None) for j in range(7)}
    columns["shop"] = pa.array(SHOPS).take(shop)
    columns["kind"] = pa.array(list("abcde")).take(pa.array(kind, mask=random.random(n) < 0.02))
    return columns | {"y": mean + np.sin(shop) + random.standard_normal(n)}


def folders(name, part):
    """Of 5 and of 50 million rows. `part` makes the columns of a million from a seed."""
    few, many = (Path(FOLDER.name, f"{name}{millions}") for millions in (5, 50))
    many.mkdir()
    for k in range(50):
        saved(f"{many.name}/part-{k}.parquet", **part(k))
        if k == 4:
            shutil.copytree(many, few)
    return few, many


def growth(what, few, many, memory):
    sizes = f"{many.megabytes / few.megabytes:.2f}× ({many.megabytes:.0f} MB against {few.megabytes:.0f} MB)"
    what = f"{what}, a Parquet folder of 50 million rows over one of 5"
    return what, f"12× the time, 1.3× the memory, {memory}", f"{beside(many, few)}, {sizes}"


def curve():
    paths = folders("curve", lambda k: sine_curve(10**6, k) | {"g": np.arange(10**6) % 5 + k // 5 * 5})
    for line in ("slope", "pco --x y", "slope --shape D --by g"):
        columns = " --x x --y y" * line.startswith("slope")
        yield growth(f"`{line}` on a curve", *(ours(f"{line} {path}{columns}", 1) for path in paths), "600 MB")


def table():
    few, many = folders("table", lambda k: sales(10**6, k))
    model = Path(FOLDER.name, "sales.json")
    unseen = saved("unseen.parquet", **sales(100_000, 50))
    runs = []
    losses = []
    for path in (few / "part-0.parquet", few, many):
        runs.append(ours(f"slope {path} --save {model}", 1))
        losses.append(ours(f"score {model} {unseen} --format json", 1).record["loss"])
    yield growth("`slope` on ten columns with text and blanks", *runs[1:], "2 GB")
    ratios = f"{losses[1] / losses[0]:.3f} from 5 million, {losses[2] / losses[0]:.3f} from 50"
    yield "The same, loss on new rows over that of a run on the first million", "1", ratios


def cluster():
    from distributed import LocalCluster

    path = saved("long.csv", **sine_curve(5 * 10**6))
    here = ours(line := f"slope {path} --format json", 1)
    quiet = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **quiet) as workers:
        there = ours(f"{line} --scheduler {workers.scheduler_address}", 1)
    same = "the same record" if there.record == here.record else "ANOTHER RECORD"
    what = "`slope` on a CSV file of 5 million rows, on two Dask workers over two cores"
    yield what, "the same record", f"{same}; {beside(there, here)}"
