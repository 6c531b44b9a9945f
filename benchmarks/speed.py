"""Speed and memory. Each function yields rows of (what, target, measured)."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from files import sine_curve
from measure import beside, floor, named, ours, python_peer, r_peer, saved

LOAD = "x = np.loadtxt(path, delimiter=',', skiprows=1)\n"


def _models(count):
    d = np.arange(1, count + 1)
    contrast = 100 / d - np.cumsum(np.random.default_rng(0).chisquare(1, count)) / 10
    return saved(f"models{count}.csv", model=[f"m{k}" for k in d], pen=d, complexity=d, contrast=contrast)


def _bimodal(n, d=1):
    random = np.random.default_rng(0)
    return named(random.standard_normal((n, d)) + 3 * random.integers(2, size=(n, 1)))


def slope():
    path = saved("small.csv", **sine_curve(200))
    yield "`slope --shape D`, 200 rows, over the floor", "1.6×", beside(ours(f"slope --shape D {path}", 5), floor(path))
    path = _models(1000)
    peer = r_peer("capushe", "invisible(suppressWarnings(capushe(d)))", path)
    yield "A table of 1,000 models, over capushe", "1×", beside(ours(f"slope {path}"), peer)
    path = _models(100_000)
    yield "A table of 100,000 models, over the floor", "10×", beside(ours(f"slope {path}"), floor(path))


def pco():
    path = saved("3m.csv", **_bimodal(3 * 10**6))
    yield "`pco`, three million rows, over the floor", "2.5×", beside(ours(f"pco {path}"), floor(path))
    path = saved("plane.csv", **_bimodal(10**5, 2))
    yield "`pco --matrix full`, 100,000 × 2", "8×", beside(ours(f"pco {path} --matrix full"), floor(path))
    path = saved("10m.parquet", **_bimodal(10**7))
    run = ours(f"pco {path}", 1)
    yield "`pco`, ten million rows of Parquet", "600 MB", f"{run.megabytes:.0f} MB, {run.seconds:.1f} s"
    path = saved("six.csv", **_bimodal(10**5, 6))
    yield "`pco --matrix full`, 100,000 × 6", "", f"{ours(f'pco {path} --matrix full', 1).seconds:.1f} s"

    path = saved("5k.csv", **_bimodal(5000))
    run = ours(f"pco {path}")
    double_sum = (
        "d = (x[:, None] - x)[np.triu_indices(len(x), 1)] ** 2\n"
        "[np.exp(-d / (4 * h * h)).sum() + np.exp(-d / (2 * h * h)).sum() for h in np.geomspace(0.03, 1, 40)]"
    )
    validation = "from statsmodels.nonparametric.api import KDEMultivariate as K; K(x, 'c', bw='cv_ls')"
    plug_in = "from KDEpy.bw_selection import improved_sheather_jones as h; h(x[:, None])"
    for name, peer in (
        ("the exact double sum at 40 bandwidths", python_peer("numpy", LOAD + double_sum, path)),
        ("statsmodels' cross-validation", python_peer("statsmodels", LOAD + validation, path)),
        ("KDEpy's improved Sheather-Jones", python_peer("KDEpy", LOAD + plug_in, path)),
        ("R's `ks::hpi`", r_peer("ks", "hpi(d[[1]])", path)),
        ("R's `bw.SJ`", r_peer("stats", "bw.SJ(d[[1]])", path)),
    ):
        yield f"`pco`, 5,000 rows, over {name}", "", beside(run, peer)
    path = saved("5k2.csv", **_bimodal(5000, 2))
    peer = r_peer("ks", "Hpi(as.matrix(d))", path)
    yield "`pco --matrix full`, 5,000 × 2, over `ks::Hpi`", "", beside(ours(f"pco {path} --matrix full"), peer)


def lepski():
    path = saved("1m.csv", **sine_curve(10**6))
    for what, columns in (("a density", "--x y"), ("a regression", "--x x --y y")):
        run, peer = (ours(f"{command} {path} {columns}", 2) for command in ("lepski", "pco"))
        measured = f"{beside(run, peer)}, {run.megabytes:.0f} MB"
        yield f"`lepski` over `pco`, {what} of a million rows", "2×, 500 MB", measured
    yield "`pco --y`, a million rows, over the floor", "6×", beside(peer, floor(path))


def oracle():
    path = Path(__file__).parent.parent / "sample_data/mcycle.csv"
    yield "`oracle-check` on mcycle.csv, over the floor", "20×", beside(ours(f"oracle-check {path}"), floor(path))
    few, many = (ours(f"oracle-check --scenario sine --n 200 --rule bartlett --reps {r}", 1) for r in (300, 3000))
    measured = f"{beside(many, few)}, {many.megabytes:.0f} against {few.megabytes:.0f} MB"
    yield "`oracle-check`, 3,000 draws over 300", "10×, flat memory", measured


def _series(n):
    random = np.random.default_rng(0)
    return saved(f"series{n}.csv", y=np.repeat(np.arange(50) % 2 * 1.5, n // 50) + random.standard_normal(n))


def changepoints():
    path = _series(30_000)
    run = ours(f"slope {path} --family changepoints --keep-outliers --format json")
    code = "import ruptures; print(ruptures.KernelCPD('linear', min_size=1).fit(x).predict(n_bkps=49)[:-1])"
    peer = python_peer("ruptures", LOAD + code, path)
    same = peer and f", same breaks: {peer.output.strip() == str(run.record['selected']['breaks'])}"
    yield "50 segments in 30,000 rows, over ruptures' `KernelCPD`", "0.07×", beside(run, peer) + (same or "")
    short, long = (ours(f"slope {_series(n)} --family changepoints --format json", 1) for n in (10**5, 10**6))
    measured = f"{beside(long, short)}, {long.megabytes:.0f} MB, {long.record['selected']['model']}"
    yield "50 segments in a million rows, over 100,000", "15×, 1 GB", measured


def gene_expression(seed):
    """1,020 rows of 20 columns, from 17 components of unequal size with one covariance."""
    random = np.random.default_rng(seed)
    labels = random.choice(17, 1020, p=random.dirichlet(np.full(17, 20)))
    root = np.linalg.cholesky(0.5 ** np.abs(np.subtract.outer(np.arange(20), np.arange(20))))
    return 1.2 * random.standard_normal((17, 20))[labels] + random.standard_normal((1020, 20)) @ root.T


def families():
    paths = [saved(f"genes{seed}.csv", **named(gene_expression(seed))) for seed in range(10)]
    runs = [ours(f"slope {path} --family mixture --covariance tied --max-dim 40 --format json", 1) for path in paths]
    found = sum(run.record["selected"]["components"] == 17 for run in runs)
    yield "`mixture`: seeds in which the 17 components are found", "9 of 10", f"{found} of 10"
    peer = r_peer("mclust", 'invisible(Mclust(d, G = 1:40, modelNames = "EEE", verbose = FALSE))', paths[0])
    yield "`mixture`, K up to 40, over mclust", "1×", beside(runs[0], peer)

    random = np.random.default_rng(0)
    x = random.standard_normal((200, 1000))
    path = saved("wide.csv", **named(x), y=x[:, :10] @ np.full(10, 1.0) + random.standard_normal(200))
    run = ours(f"slope {path} --family lasso --format json")
    code = "from sklearn.linear_model import LassoCV; print((LassoCV().fit(x[:, :-1], x[:, -1]).coef_[10:] != 0).sum())"
    peer, kept = python_peer("sklearn", LOAD + code, path), run.record["selected"]["variables"]
    true = sum(int(name[1:]) <= 10 for name in kept)
    measured = f"{true} kept, {len(kept) - true} false against {peer.output.strip()}; {beside(run, peer)}"
    yield "`lasso`, 200 × 1,000 with 10 true variables, beside `LassoCV`", "all, fewer, 1×", measured

    x = random.standard_normal((10**6, 50))
    path = saved("tall.csv", **named(x.round(4)), y=x[:, :5].sum(axis=1) + random.standard_normal(10**6))
    for family in ("ridge", "stepwise"):
        run = ours(f"slope {path} --family {family}", 1)
        yield f"`{family}`, a million rows × 50", "1.5 GB", f"{run.megabytes:.0f} MB, {run.seconds:.1f} s"


def batches():
    few, many = (saved(f"{g}.csv", g=np.repeat(np.arange(g), 200), **sine_curve(200 * g)) for g in (200, 2000))
    small, one = (ours(f"slope --shape D {path} --by g --format json --jobs 1", 1) for path in (few, many))
    yield "`--by`, 2,000 groups of 200 rows over 200", "10×", beside(one, small)
    two = ours(f"slope --shape D {many} --by g --format json --jobs 2", 1)
    measured = f"{beside(one, two)}, same output: {one.output == two.output}"
    yield "One job over two, on 2,000 groups", "at least 1.5×", measured
    with ThreadPoolExecutor() as pool:
        pair = max(run.seconds for run in pool.map(ours, [f"slope --shape D {few} --by g --format json --jobs 1"] * 2))
    yield "The machine's own gain from two cores, on unrelated processes", "", f"{2 * small.seconds / pair:.2f}×"
