"""Reading files and applying a model to them. Each function yields rows of (what, target, measured)."""

from pathlib import Path

import numpy as np
from measure import FOLDER, beside, floor, named, ours, saved


def sine_curve(n, seed=0):
    random = np.random.default_rng(seed)
    x = random.random(n)
    return {"x": x, "y": np.sin(6 * x) + 0.3 * random.standard_normal(n)}


def predict():
    model, output = Path(FOLDER.name, "model.json"), Path(FOLDER.name, "predicted.csv")
    ours(f"slope {saved('fitted.csv', **sine_curve(10**4))} --family spline --save {model}", 1)
    path = saved("new.csv", **sine_curve(10**6))
    one = ours(f"predict {model} {path} --output {output}")
    yield "`predict`, a million rows, over the floor", "2.5×", beside(one, floor(path))
    yield "`score`, a million rows, over the floor", "", beside(ours(f"score {model} {path}"), floor(path))
    ten = ours(f"predict {model} {saved('new.csv', **sine_curve(10**7))} --output {output}", 1)
    sizes = f"{ten.megabytes / one.megabytes:.2f}× ({ten.megabytes:.0f} MB against {one.megabytes:.0f} MB)"
    yield "`predict`, the memory of ten million rows over that of one", "1×", sizes


def wide():
    table = np.random.default_rng(0).standard_normal((60, 30_000)).round(4)
    path = saved("wide.csv", **named(table))
    run, least = ours(f"slope {path} --family ridge", 1), floor(path)
    sizes = f"{run.megabytes:.0f} MB against {least.megabytes:.0f} MB"
    yield "`ridge`, a 13 MB CSV of 30,000 columns, over the floor", "", f"{beside(run, least)}, {sizes}"
    few, many = (
        ours(f"slope {saved('wide.parquet', **named(table[:, :p]))} --family ridge", 1) for p in (3000, 30_000)
    )
    yield "`ridge`, Parquet of 30,000 columns over 3,000", "10×", beside(many, few)
