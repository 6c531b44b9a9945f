"""`changes`, beside ruptures and Apache Otava. Otava runs in OTAVA_PYTHON, since it pins its own numpy."""

import json
import os
import subprocess
import sys

import numpy as np
from measure import beside, floor, ours, saved

import penalize_cli
from penalize_cli.data.errors import is_installed

OTAVA_PYTHON = os.environ.get("OTAVA_PYTHON", sys.executable)
OTAVA = """
import json, sys, time
from otava.analysis import compute_change_points
series, start = json.load(sys.stdin), time.process_time()
breaks = [[int(point.index) for point in compute_change_points(y)[0]] for y in series]
print(json.dumps([breaks, time.process_time() - start]))
"""
DRAWS = int(os.environ.get("DRAWS", 60))

# Fryzlewicz (2014), "Wild binary segmentation for multiple change-point detection": the segments' ends, levels and σ
FRYZLEWICZ = {
    "blocks": (
        [204, 266, 307, 471, 511, 819, 901, 1331, 1556, 1597, 1658, 2048],
        [0, 14.64, -3.66, 7.32, -7.32, 10.98, -4.39, 3.29, 19.03, 7.68, 15.37, 0],
        10,
    ),
    "fms": ([138, 225, 242, 299, 308, 332, 497], [-0.18, 0.08, 1.07, -0.53, 0.16, -0.69, -0.16], 0.3),
    "mix": (
        [10, 20, 40, 60, 90, 120, 160, 200, 250, 300, 360, 420, 490, 560],
        [7, -7, 6, -6, 5, -5, 4, -4, 3, -3, 2, -2, 1, -1],
        4,
    ),
    "teeth10": (range(10, 141, 10), [0, 1] * 7, 0.4),
    "stairs10": (range(10, 151, 10), range(1, 16), 0.3),
}


def our_breaks(y):
    return penalize_cli.changes(y)["selected"]["breaks"]


def pelt_breaks(y):
    """ruptures' compiled PELT, with Schwarz's penalty and σ from the median difference."""
    import ruptures

    sd = 1.4826 * np.median(np.abs(np.diff(y))) / np.sqrt(2) or y.std() or 1
    return ruptures.KernelCPD("linear").fit(y / sd).predict(pen=2 * np.log(len(y)))[:-1]


def otava(series):
    """The breaks of each series at Otava's defaults, and its CPU time; None if it is not installed."""
    text = json.dumps([y.tolist() for y in series])
    done = subprocess.run([OTAVA_PYTHON, "-c", OTAVA], input=text, capture_output=True, text=True)
    return None if done.returncode else json.loads(done.stdout)


def kinds(random):
    """A draw, its breaks, and how near each must be found. These were in view while the rules were chosen."""
    z, steps, t = random.standard_normal, np.repeat, np.arange
    return {
        "No change, Gaussian noise": (lambda: 50 + z(250), [], 0),
        "A step of 1.5σ": (lambda: 50 + z(250) + 1.5 * (t(250) >= 90), [90], 10),
        "A rise of 6σ in the last row": (lambda: 50 + z(150) + 6 * (t(150) >= 149), [149], 0),
        "A rise of 5σ in the last two rows": (lambda: 50 + z(150) + 5 * (t(150) >= 148), [148], 0),
        "A regression of four rows, then reverted": (
            lambda: 50 + z(200) + steps([0, 5, 0], [120, 4, 76]),
            [120, 124],
            1,
        ),
        "Gamma latencies that rise by half": (lambda: random.gamma(4, steps([5, 7.5], 150)), [150], 15),
        "Three modes, no change": (lambda: 40 + random.choice([0, 6, 15], 250, p=[0.6, 0.3, 0.1]) + z(250), [], 0),
        "A spread that halves, Laplace noise": (lambda: 50 + random.laplace(0, steps([2, 1], 250)), [250], 30),
        "Moving-average noise, a step": (
            lambda: 50 + np.convolve(z(303), [0.5] * 4, "valid") + 3 * (t(300) >= 180),
            [180],
            5,
        ),
        "A quarterly season on a trend, a step": (
            lambda: 50 + 0.2 * t(100) + np.tile([4, -1, -5, 2], 25) + z(100) + 5 * (t(100) >= 60),
            [60],
            2,
        ),
        "Zero-inflated counts, no change": (lambda: random.poisson(6, 300) * (random.random(300) < 0.4), [], 0),
        "Errors that fall from 2 to 0.5 a day": (lambda: random.poisson(steps([2, 0.5], 120)), [120], 10),
        "Saturating growth, no change": (lambda: 100 * (1 - np.exp(-t(200) / 60)) + z(200), [], 0),
    }


def accuracy():
    random, has_ruptures = np.random.default_rng(1), is_installed("ruptures")
    for name, (ends, levels, sd) in FRYZLEWICZ.items():
        for share, words in ((1, "its own noise"), (0.5, "half that")):
            draws = np.repeat(levels, np.diff([0, *ends])) + share * sd * random.standard_normal((DRAWS, ends[-1]))
            methods = [our_breaks, *[pelt_breaks] * has_ruptures]
            right = [np.mean([len(method(y)) + 1 == len(ends) for y in draws]) for method in methods]
            yield f"Right count, `{name}`, {words}", "PELT's", "; PELT ".join(f"{each:.0%}" for each in right)
    for name, (draw, truth, near) in kinds(np.random.default_rng(2)).items():
        draws = [draw().astype(float) for _ in range(DRAWS // 2)]
        found = {"": list(map(our_breaks, draws))}
        found |= {"PELT ": list(map(pelt_breaks, draws))} if has_ruptures else {}
        found |= {"Otava ": peer[0]} if (peer := otava(draws)) else {}
        right = {
            method: np.mean([len(each) == len(truth) and np.allclose(each, truth, 0, near) for each in breaks])
            for method, breaks in found.items()
        }
        yield f"Right changes: {name[0].lower()}{name[1:]}", "", "; ".join(f"{k}{v:.0%}" for k, v in right.items())


def gate():
    """Histories of 90 commits, slowed by a quarter in the last few. No constant was set on these."""
    random = np.random.default_rng(3)
    shape = (DRAWS, 90)
    noises = {
        "2% noise": 0.02 * random.standard_normal(shape),
        "6% Laplace noise": random.laplace(0, 0.042, shape),
        "3% noise, and one run in 20 up to twice as slow": 0.03 * random.standard_normal(shape)
        + (random.random(shape) < 0.05) * random.uniform(0.1, 0.7, shape),
    }
    for name, noise in noises.items():
        rates = []
        for slow in (0, 1, 2, 5):
            histories = np.exp(noise) * np.where(np.arange(90) >= 90 - slow, 1.25, 1)
            records = [penalize_cli.changes(y, fail_on="rise", min_change="10%", within=5) for y in histories]
            rates.append(f"{np.mean([bool(record['failures']) for record in records]):.0%}")
        yield f"The gate fails after 0, 1, 2 and 5 slow commits: {name}", "≤ 3% at 0, ≥ 95% at 5", ", ".join(rates)


def speed():
    random = np.random.default_rng(0)
    levels = np.repeat(np.arange(50) % 2 * 2.0 + random.random(50), 20_000)
    path = saved("million.csv", y=100 + levels + random.standard_normal(10**6))
    run = ours(f"changes {path} --format json", 1)
    measured = f"{beside(run, floor(path))}, {run.megabytes:.0f} MB, {run.record['selected']['model']}"
    yield "`changes`, 49 in a million rows, over the floor", "8×, 1 GB", measured

    groups = 100 * np.exp(
        0.02 * random.standard_normal((1000, 200)) + random.choice([0, 0.2], (1000, 1)) * (np.arange(200) > 150)
    )
    path = saved("groups.csv", g=np.repeat(np.arange(1000), 200), y=groups.ravel())
    run = ours(f"changes {path} --by g --format json")
    yield "`changes`, 1,000 groups of 200 rows, over the floor", "12×", beside(run, floor(path))
    if peer := otava(groups[:100]):
        alone = ours(f"changes {path} --by g --jobs 1 --format json", 1)
        yield "The same on one core, over Otava's analysis alone", "", f"{alone.seconds / (10 * peer[1]):.3g}×"

    for model in ("meanvar", "linear"):
        runs = []
        for n in (25_000, 100_000):
            y = np.repeat(random.normal(0, 3, n // 200), 200) + random.standard_normal(n)
            runs.append(ours(f"changes {saved('busy.csv', y=y)} --model {model} --format json", 1))
        yield f"`--model {model}`, a change every 200 rows: 100,000 rows over 25,000", "4×", beside(*runs[::-1])
