import numpy as np
import pytest
from scipy.stats import multivariate_normal

from penalize_cli.data.support import Support
from penalize_cli.models.kernel_density import KernelDensity
from penalize_cli.terms.binning import mesh


def estimate(x, covariance, kernel="gaussian", support=None):
    weights = np.full(len(x), 1 / len(x))
    return KernelDensity(x.T, weights, np.array(covariance), kernel, support or Support.unbounded(x.shape[1]))


@pytest.mark.parametrize(
    ("covariance", "options"),
    [
        ([[0.01]], {}),
        ([[0.01]], {"kernel": "epanechnikov"}),
        ([[0.01]], {"kernel": "biweight", "support": Support((0,), (None,), (False,))}),
        ([[0.5]], {"support": Support((0,), (1,), (False,))}),
        ([[0.05]], {"support": Support((0,), (1,), (True,))}),
        ([[0.01, 0.008], [0.008, 0.01]], {}),
        ([[0.01, 0], [0, 0.02]], {"support": Support((0, 0), (None, 1), (False, True))}),
        (np.eye(3) * 0.05, {}),
    ],
)
def test_the_grid_integrates_to_one_and_matches_the_direct_sum(random, covariance, options):
    x = random.random((100, len(covariance)))
    x[0, 0] += 0 if "support" in options else 1e6
    density = estimate(x, covariance, **options)
    grid = density.on_grid()
    direct = density.summed(mesh(grid.axes).T)
    assert grid.values.ravel() == pytest.approx(direct, abs=(0.004 if x.shape[1] < 3 else 0.03) * direct.max())
    assert grid.margin() == pytest.approx(1, abs=2e-3)
    points = random.random((300, x.shape[1]))
    assert density(points) == pytest.approx(density.summed(points), abs=0.01 * direct.max())


@pytest.mark.parametrize("high", np.linspace(0.1, 1, 10))
def test_a_point_on_the_bound_is_inside(high):
    density = estimate(np.array([[high]]), [[0.01]], support=Support((0,), (high,), (False,)))
    assert density(np.array([[high]])) == pytest.approx(density.summed(np.array([[high]])), rel=1e-3)


@pytest.mark.parametrize("d", [1, 2, 4])
def test_the_sum_and_its_logarithm_against_scipy(random, d):
    x, covariance = random.standard_normal((50, d)), 0.1 * (np.eye(d) + 0.5)
    points = np.vstack([random.standard_normal((40, d)), np.full(d, 60)])
    logs = np.logaddexp.reduce([multivariate_normal(row, covariance).logpdf(points) for row in x]) - np.log(50)
    assert estimate(x, covariance).log_density(points) == pytest.approx(logs, abs=1e-5)
    assert estimate(x, covariance).summed(points) == pytest.approx(np.exp(logs))


@pytest.mark.parametrize(("d", "most", "tolerance"), [(1, 100, 0.003), (2, 1000, 0.02), (3, 3000, 0.06)])
def test_merging_centres_keeps_the_estimate(random, d, most, tolerance):
    whole = estimate(1e6 + random.standard_normal((8000, d)), 0.1 * np.eye(d))
    merged, points = whole.compressed(most), 1e6 + random.standard_normal((200, d))
    assert len(merged.weights) <= most
    assert merged.summed(points) == pytest.approx(whole.summed(points), abs=tolerance * whole.summed(points).max())


def test_many_scattered_points_against_the_plain_sum(random):
    """Enough of them that each box of points sees only some of the centres, and the farthest none."""
    centres, points = 4 * random.standard_normal((3, 600)), 5 * random.standard_normal((3000, 3))
    points[:600] += 1e5
    density = KernelDensity(centres, np.full(600, 1 / 600), 0.25 * np.eye(3), "gaussian", Support.unbounded(3))
    plain = np.exp(-2 * np.sum((points[:, :, None] - centres) ** 2, axis=1)).mean(axis=1) / (np.pi / 2) ** 1.5
    assert density(points) == pytest.approx(plain, rel=1e-9, abs=1e-14)
