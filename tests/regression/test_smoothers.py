"""The tuning values reproduce our fit in the library whose convention they follow."""

import numpy as np
import pytest
from scipy.interpolate import make_smoothing_spline
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import scale

from penalize_cli import slope
from penalize_cli.data.dataset import Data
from penalize_cli.methods.slope import select_model
from penalize_cli.regression.solvers import kernel_ridge
from penalize_cli.report.slope import slope_report
from penalize_cli.selection.catalogue import FAMILIES
from penalize_cli.selection.slope_options import SlopeOptions
from penalize_cli.terms.neighbourhoods import nearest_means


def selected(family, x, y, **options):
    selection = slope_report(
        select_model(Data.of_arrays(x, y), SlopeOptions(family=family, noise="constant", **options))
    )
    return selection.selected, next(c.values for c in selection.estimate().columns if c.name == "fitted")


@pytest.fixture
def xy(random):
    x = random.random((150, 2)) * [40, 3]
    return x, np.sin(x[:, 0] / 7) + x[:, 1] + 0.3 * random.standard_normal(150)


def test_ridge(xy):
    (x, y), (chosen, fitted) = xy, selected("ridge", *xy)
    assert Ridge(chosen["alpha"]).fit(scale(x), y).predict(scale(x)) == pytest.approx(fitted)


@pytest.mark.parametrize("kernel", ["laplacian", "rbf"])
def test_kernel_ridge(xy, kernel):
    (x, y), (chosen, fitted) = xy, selected("kernel-ridge", *xy, kernel=kernel)
    model = KernelRidge(chosen["alpha"], kernel=kernel, gamma=chosen["gamma"]).fit(scale(x), y - y.mean())
    assert model.predict(scale(x)) + y.mean() == pytest.approx(fitted)


def test_knn(xy):
    (x, y), (chosen, fitted) = xy, selected("knn", *xy)
    assert KNeighborsRegressor(int(chosen["n_neighbors"])).fit(scale(x), y).predict(scale(x)) == pytest.approx(fitted)
    assert chosen["complexity"] == pytest.approx(150 / chosen["n_neighbors"])


def test_smoothing_spline_with_tied_x(sample_file):
    data = sample_file("mcycle.csv")
    chosen, fitted = selected("smoothing-spline", data["times"][:, None], data["accel"])
    x, index, counts = np.unique(data["times"], return_inverse=True, return_counts=True)
    curve = make_smoothing_spline(x, np.bincount(index, data["accel"]) / counts, counts, chosen["lam"])
    assert curve(data["times"]) == pytest.approx(fitted, abs=1e-5)


def hat_matrix(x, bandwidth, degree):
    rows = []
    for point in x:
        root = np.exp(-0.25 * np.sum(((x - point) / bandwidth) ** 2, axis=1))
        design = np.column_stack([np.ones(len(x)), x - point])[:, : 1 + degree * x.shape[1]]
        rows.append(np.linalg.pinv(design * root[:, None])[0] * root)
    return np.array(rows)


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize(("family", "degree"), [("nadaraya-watson", 0), ("local-linear", 1)])
def test_local_smoothers_against_an_explicit_hat_matrix(xy, family, degree, columns):
    x, y = np.round(xy[0][:, :columns], 1), xy[1]
    candidates = FAMILIES[family].build(Data.of_arrays(x, y), 1000, SlopeOptions(family=family))
    i = int(np.searchsorted(candidates.complexity, 12))
    hat = hat_matrix(x, candidates.parameters(i)["bandwidth"], degree)
    assert candidates.complexity[i] == pytest.approx(np.trace(hat), rel=1e-4)
    assert candidates.shapes.minimal[i] == pytest.approx(2 * np.trace(hat) - np.sum(hat**2), rel=1e-4)
    assert candidates.model(i)(x) == pytest.approx(hat @ y, abs=1e-4)


def test_kernel_ridge_on_many_rows_is_near_the_exact_one(xy, monkeypatch):
    exact = selected("kernel-ridge", *xy, kernel="rbf")[1]
    monkeypatch.setattr(kernel_ridge, "EXACT_ROWS", 100)
    monkeypatch.setattr(kernel_ridge, "CENTRES", 70)
    chosen, fitted = selected("kernel-ridge", *xy, kernel="rbf")
    assert chosen["centres"] == 70
    assert fitted == pytest.approx(exact, abs=0.05)


@pytest.mark.parametrize("ks", [[1, 3, 8], [2, 150]])
def test_neighbours_on_a_grid_against_a_stable_sort(random, ks):
    nodes, ks = np.indices((15, 15)).reshape(2, -1).T / 7, np.array(ks)
    values, weights, ones = random.random(225), random.random(225), np.ones(225)
    order = np.argsort(np.linalg.norm(nodes[:, None] - nodes, axis=2).round(9), axis=1, kind="stable")
    expected = [np.average(values[order[:, :k]], 1, weights[order[:, :k]]) for k in ks]
    means = [means for _, means in nearest_means(nodes, nodes, values, weights, ones, ks)]
    assert np.transpose(means) == pytest.approx(np.array(expected))


def test_counts_that_need_more_than_the_splines_modes_are_doubted(random):
    x = np.linspace(0, 1, 500)
    y = random.poisson(1e4 * np.exp(np.sin(400 * x)))
    assert slope(x, y, family="smoothing-spline", likelihood="poisson", noise="constant")["verdict"] == "doubtful"
