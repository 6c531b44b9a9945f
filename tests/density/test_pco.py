import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

from penalize_cli import InputError, pco
from penalize_cli.terms.kernels import KERNELS


def bandwidth(*data, **options):
    return np.array(pco(*data, **options)["selected"]["bandwidth"])


def exact_criterion(x):
    """The double sum, for the Gaussian kernel and H₀ from the standard deviations."""
    n, d = x.shape
    gaps = (x[:, None] - x)[np.triu_indices(n, 1)]
    overfit = np.diag(x.var(axis=0)) / (2 * np.pi) * n ** (-2 / d)

    def pairs(covariance):
        return 2 * multivariate_normal(cov=covariance).pdf(gaps).sum() / n**2

    return lambda h: pairs(2 * h) - 2 * pairs(h + overfit) + multivariate_normal(cov=2 * h).pdf(np.zeros(d)) / n


@pytest.mark.parametrize(("d", "tolerance"), [(1, 0.01), (2, 0.03), (3, 0.03)])
@pytest.mark.parametrize("matrix", ["diagonal", "full"])
def test_against_the_exact_double_sum(random, d, tolerance, matrix):
    x = (random.standard_normal((400, d)) + 3 * random.integers(2, size=(400, 1))) * [2, 50, 0.1][:d]
    criterion, root = exact_criterion(x), np.linalg.cholesky(pco(x, matrix=matrix)["selected"]["bandwidth_matrix"])
    free = np.tril_indices(d) if matrix == "full" else np.diag_indices(d)

    def moved(steps):
        change = np.eye(d)
        change[free] += steps
        return root @ change @ change.T @ root.T

    unit = abs(criterion(root @ root.T))
    best = minimize(lambda steps: 100 * criterion(moved(steps)) / unit, np.full(len(free[0]), 0.05)).x
    assert np.sqrt(moved(best).diagonal()) == pytest.approx(np.linalg.norm(root, axis=1), rel=tolerance)


@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
def test_a_kernels_constants_against_quadrature(kernel):
    u = np.linspace(-9, 9, 100_001)
    k = kernel.peak * kernel.profile(u**2)
    assert np.trapezoid([k, k * u**2, k**2], u) == pytest.approx([1, 1, kernel.roughness], rel=1e-6)
    t = np.array([0, 0.02, 0.04, 0.5, 3])
    assert np.trapezoid(k * np.cos(t[:, None] * u), u) == pytest.approx(kernel.transform(t**2), abs=1e-6)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("stabilize", [False, True])
def test_the_bandwidth_of_a_large_gaussian_sample_is_that_of_the_theory(random, kernel, stabilize):
    best = (KERNELS[kernel].roughness * 8 * np.sqrt(np.pi) / 3 / 20_000) ** 0.2
    found = [bandwidth(random.standard_normal(20_000), kernel=kernel, stabilize=stabilize)[0] for _ in range(7)]
    assert np.median(found) == pytest.approx(best, rel=0.06 if stabilize else 0.2)


def test_the_criterion_explodes_below_zero(random):
    x = random.standard_normal(1000)
    assert abs(pco(x)["lambda_hat"]) < 0.15
    assert bandwidth(x, constant=-0.3) < bandwidth(x) / 50
    assert pco(x, constant=-0.3)["warnings"][0]["code"] == "at-edge"


@pytest.mark.parametrize(("d", "matrix"), [(1, "diagonal"), (2, "diagonal"), (2, "scalar"), (2, "full"), (4, "full")])
def test_units_and_origin_change_nothing(random, d, matrix):
    x, units = random.standard_normal((300, d)), np.array([1e-12, 86400, 3, 1])[:d]
    assert bandwidth((x + 20_000) * units, matrix=matrix) == pytest.approx(
        bandwidth(x, matrix=matrix) * units, rel=2e-3
    )


SPOILT = {
    "rounded": lambda x: np.round(x * 4) / 4,
    "point-mass": lambda x: np.r_[x, np.full(700, 0.3)],
    "repeats": lambda x: np.tile(x, 3),
    "outliers": lambda x: np.r_[x, -99999, 1e12],
}


@pytest.mark.parametrize("code", SPOILT)
@pytest.mark.parametrize("stabilize", [False, True])
def test_what_is_met_is_named_and_hardly_moves_the_bandwidth(random, codes, code, stabilize):
    x = np.r_[random.standard_normal(500), 4 + random.standard_normal(500)]
    record = pco(SPOILT[code](x), stabilize=stabilize)
    assert codes(record) == {code}
    assert record["selected"]["bandwidth"] == pytest.approx(bandwidth(x, stabilize=stabilize), rel=0.15)


def test_rounded_rows_that_are_also_repeated(random):
    x = np.round(random.standard_normal(500), 1)
    assert bandwidth(np.tile(x, 4)) == pytest.approx(bandwidth(x), rel=0.02)


@pytest.mark.parametrize("d", [1, 2])
def test_a_distant_cluster_does_not_coarsen_the_grid(random, d):
    x, side = random.standard_normal((1000, d)), np.arange(1000)[:, None] % 2
    assert bandwidth(x + 1e8 * side) == pytest.approx(bandwidth(x + 12 * side), rel=0.04)


def test_heavy_tails(random):
    assert 0.05 < bandwidth(random.standard_cauchy(50_000), stabilize=True) < 0.15


def test_counts_repeat_rows_and_weights_have_no_scale(random):
    x, w = np.round(random.standard_normal(3000), 1), random.exponential(size=3000)
    values, counts = np.unique(x, return_counts=True)
    assert bandwidth(values, counts=counts) == pytest.approx(bandwidth(x), rel=1e-3)
    assert pco(x, weights=7e9 * w)["calibration"]["effective_n"] == pytest.approx(w.sum() ** 2 / (w @ w))


def test_a_bound_spares_the_kernel_from_chasing_the_jump(random):
    x = np.abs(random.standard_normal(3000))
    assert bandwidth(x, lower=0, stabilize=True) > 2 * bandwidth(x, stabilize=True)
    assert bandwidth(-x, upper=0) == pytest.approx(bandwidth(x, lower=0), rel=1e-3)


def test_the_users_grid_and_its_edge(random):
    x = random.standard_normal(500)
    assert pco(x, grid=[0.01, 0.3, 2])["selected"]["bandwidth"] == [pytest.approx(0.3)]
    assert pco(x, grid=[1, 2, 3])["warnings"][0]["code"] == "at-edge"


def test_subsampling_is_reported(random, codes):
    record = pco(random.standard_normal((6000, 3)), matrix="scalar")
    assert codes(record) == {"subsampled"}
    assert record["selected"]["bandwidth"] == pytest.approx([(0.8 / 6000) ** (1 / 7)] * 3, rel=0.25)


def test_collinear_columns(random, codes):
    celsius = random.normal(15, 8, 300)
    columns = {"celsius": celsius, "wind": random.random(300), "fahrenheit": np.round(32 + 1.8 * celsius, 3)}
    assert "collinear" in codes(pco(columns))
    with pytest.raises(InputError, match="celsius, fahrenheit are"):
        pco(columns, matrix="full")


def test_classical_rules_against_r(sample_file):
    baselines = pco(sample_file("diabetes.csv")["s2"])["baselines"]
    assert baselines["silverman"]["bandwidth"] == pytest.approx([7.637], rel=0.01)  # bw.nrd0
    assert baselines["sheather-jones"]["bandwidth"] == pytest.approx([8.513], rel=0.01)  # bw.SJ


@pytest.mark.parametrize(
    ("x", "options", "cause"),
    [
        (np.ones(50), {}, "constant"),
        (np.arange(3.0), {}, "too few rows"),
        (np.arange(50.0), {"lower": 3}, "row 1 has x = 0"),
        (np.arange(50.0), {"weights": np.arange(50.0) - 1}, "row 1 has -1"),
        (np.arange(50.0), {"counts": np.full(50, 1.5)}, "whole"),
    ],
)
def test_refusals(x, options, cause):
    with pytest.raises(InputError, match=cause):
        pco(x, **options)


def test_a_comb_on_favoured_values_is_doubted():
    """Michelson's measurements of the speed of light in 1879, in tens of km/s above 299,000."""
    speeds = "62 65 72 74 75 76 77 78 79 80 81 82 83 84 85 86 87 88 89 90 91 92 93 94 95 96 97 98 100 107"
    counts = [1, 1, 3, 3, 1, 5, 1, 2, 3, 5, 10, 2, 2, 8, 8, 3, 4, 10, 3, 2, 2, 1, 2, 3, 3, 4, 1, 3, 3, 1]
    record = pco(10 * np.repeat(np.array(speeds.split(), float), counts))
    assert record["selected"]["bandwidth"][0] < 7
    assert "comb" in record["warnings"][0]["message"]


def test_clusters_tighter_than_the_overfitting_bandwidth_are_doubted(random):
    x = np.repeat(random.random((20, 2)), 10, axis=0) + 3e-4 * random.standard_normal((200, 2))
    assert [doubt["code"] for doubt in pco(x)["warnings"]] == ["at-edge"]
