"""Each regression's recipe in `selected.use` is followed to the letter, and must give our fitted values."""

import re

import numpy as np
import pytest
from scipy.interpolate import make_smoothing_spline
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

NAMES = {"np": np, "Ridge": Ridge, "KernelRidge": KernelRidge, "make_smoothing_spline": make_smoothing_spline}


def fitted(run, name, family, weighted):
    line = f"slope {name} --y y --family {family} --output out.csv --format json"
    record = run(f"{line} --weights w" if weighted else f"{line} --drop w --noise constant").record
    (recipe,) = record["selected"]["use"].values()
    out = np.genfromtxt("out.csv", delimiter=",", names=True)
    return recipe, re.match(r"\w+\(.*\)(?=,|$)", recipe)[0], out, out["weight"] if "column weight" in recipe else None


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize("family", ["ridge", "kernel-ridge"])
def test_scikit_learn(run, save, random, family, text, weighted):
    a, b, noise = random.standard_normal((3, 60))
    rare = np.arange(60) % 7 == 0
    y = a + 2 * rare + noise
    name = save(a=a, b=50 * b, c=np.where(rare, "yes", "no") if text else 1.0 * rare, w=1 + random.random(60), y=y)
    recipe, call, out, w = fitted(run, name, family, weighted)
    x = StandardScaler().fit_transform(np.c_[a, b, rare], sample_weight=w)
    if "on the numbers, with two levels as -1 and 1" in recipe:
        x[:, 2] = 2 * rare - 1
    mean = np.average(y, weights=w) if "less its mean" in recipe else 0
    theirs = eval(call, NAMES).fit(x, y - mean, sample_weight=w).predict(x) + mean
    assert theirs == pytest.approx(out["fitted"], abs=1e-3)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("order", [np.sort, np.array, lambda x: x.round(1)])
def test_scipy(run, save, random, order, weighted):
    x = order(3 * random.random(80))
    y = np.sin(3 * x) + 0.3 * random.standard_normal(80)
    recipe, call, out, w = fitted(run, save(x=x, y=y, w=1 + random.random(80)), "smoothing-spline", weighted)
    given = {"x": x, "y": y}
    if "at each sorted x" in recipe:
        distinct, at = np.unique(x, return_inverse=True)
        total = np.bincount(at, w)
        given = {"x": distinct, "y": np.bincount(at, y if w is None else w * y) / total, "w": total}
    assert eval(call, NAMES | given)(x) == pytest.approx(out["fitted"], abs=2e-3)
