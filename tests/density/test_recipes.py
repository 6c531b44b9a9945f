"""Each call in `selected.use` is run, and must give our estimate."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from scipy.stats import gaussian_kde
from sklearn.neighbors import KernelDensity

from penalize_cli import pco

RSCRIPT = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
CASES = [(1, {}), (1, {"kernel": "epanechnikov"}), (2, {}), (2, {"matrix": "full"})]


@pytest.fixture(params=["", "weights", "counts"])
def weighted(request, random):
    w = 1.0 + random.poisson(1, 150)
    return w, {request.param: w} if request.param else {}


def fitted(random, d, options):
    x = random.standard_normal((150, d)) @ np.triu(np.ones((d, d))) * [3, 40][:d]
    record = pco(x, **options)
    return x, record["selected"]["use"], np.exp(record.model.log_density(x[:20]))


@pytest.mark.parametrize(("d", "options"), CASES)
def test_python(random, weighted, d, options):
    x, calls, ours = fitted(random, d, options | weighted[1])
    names = {"np": np, "gaussian_kde": gaussian_kde, "KernelDensity": KernelDensity}
    names |= {"x": x[:, 0], "X": x, "w": weighted[0], "points": x[:20]}
    theirs = eval(calls["sklearn"], names)
    if d == 1:
        theirs = np.exp((theirs if weighted[1] else theirs.fit(x)).score_samples(x[:20]))
    assert theirs == pytest.approx(ours, rel=1e-3)
    if (d, options) == (1, {}):
        assert eval(calls["scipy"], names)(x[:20, 0]) == pytest.approx(ours, rel=1e-3)


@pytest.mark.skipif(not RSCRIPT, reason="R is not installed")
@pytest.mark.parametrize(("d", "options"), [(1, {}), (1, {"kernel": "biweight"}), (2, {"matrix": "full"})])
def test_r(random, weighted, tmp_path, d, options):
    x, calls, ours = fitted(random, d, options | weighted[1])
    np.savetxt(tmp_path / "d.txt", np.column_stack([weighted[0], x]))
    call, evaluate = calls["R"], "approx(fit$x, fit$y, x[1:20])$y"
    if d > 1:  # the default grid of ks is too coarse to interpolate on
        call, evaluate = call[:-1] + ", eval.points = x[1:20, ])", "fit$estimate"
    code = f"d <- as.matrix(read.table('d.txt')); w <- d[, 1]; x <- d[, -1]; fit <- {call}; cat({evaluate})"
    done = subprocess.run([RSCRIPT, "-e", code], cwd=tmp_path, capture_output=True, text=True)
    if "no package called" in done.stderr:
        pytest.skip("ks is not installed")
    assert np.array(done.stdout.split(), float) == pytest.approx(ours, abs=0.02 * ours.max())


@pytest.mark.parametrize("options", [{"lower": 0}, {"period": 1}, {"adaptive": True}])
def test_none_is_given_where_no_library_has_the_estimate(random, options):
    assert pco(random.beta(2, 5, 100), **options)["selected"]["use"] == {}
