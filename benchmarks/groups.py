"""Rows for `--group`: a long file beside lme4, and the error and coverage on new groups."""

import numpy as np
from measure import beside, named, ours, r_peer, saved

import penalize_cli

SEED = 7


def speed():
    random = np.random.default_rng(SEED)
    group = random.integers(50_000, size=1_000_000)
    x = np.c_[random.standard_normal((len(group), 3)), random.standard_normal((50_000, 2))[group]]
    y = x @ [1, -0.5, 0.3, 0.5, 0.2] + random.standard_normal(50_000)[group] + random.standard_normal(len(group))
    path = saved("groups.csv", site=group, **named(x.round(4)), y=y.round(4))
    run = ours(f"slope {path} --y y --group site --family nested --format json", 1)
    peer = r_peer("lme4", "m <- lmer(y ~ x1 + x2 + x3 + x4 + x5 + (1 | site), d)", path)
    what = "`--group`, 1,000,000 rows in 50,000 groups, linear model"
    yield f"{what}: time over lme4's", "1×", beside(run, peer)
    yield f"{what}: memory", "1,500 MB", f"{run.megabytes:,.0f} MB"


def sites(random, count, size):
    """Four predictors belong to the site and one to the row. The sites' effects are as large as the noise."""
    site = np.repeat(np.arange(count), size)
    x = np.c_[random.standard_normal((count, 4))[site], random.standard_normal(len(site))]
    mean = 0.7 * x[:, 0] + np.sin(2 * x[:, 4])
    return x, mean + random.standard_normal(count)[site] + random.standard_normal(len(site)), site, mean


def accuracy():
    random = np.random.default_rng(SEED)
    scores = []
    for _ in range(10):
        x, y, site, _ = sites(random, 40, 12)
        new_x, new_y, _, mean = sites(random, 1000, 1)
        told = penalize_cli.slope(x, y, groups=site).model.predict_columns(new_x, interval=0.9)
        untold = penalize_cli.slope(x, y)
        errors = [np.mean((fitted - mean) ** 2) for fitted in (told["fitted"], untold.model.predict(new_x))]
        held = np.mean((told["new_lower"] <= new_y) & (new_y <= told["new_upper"]))
        scores.append([*errors, held, any(doubt["code"] == "groups" for doubt in untold["warnings"])])
    told, untold, held, doubted = np.mean(scores, axis=0)
    yield "40 sites of 12 rows: excess squared error on new sites", "", f"{told:.2f} (without `--group` {untold:.2f})"
    yield "The same: new sites' rows in 90% intervals", "78% or more", f"{held:.0%}"
    yield "The same with no column of sites: runs that name `--group`", "", f"{doubted:.0%}"
