"""Each kind of noise is found when it is there, with its true size, and only then."""

import numpy as np
import pytest
from scipy.linalg import toeplitz

from penalize_cli.data.dataset import Data
from penalize_cli.noise import dependence
from penalize_cli.noise.estimate import noise_of
from penalize_cli.noise.far import far_rows
from penalize_cli.noise.model import Noise, long_run_ratio


def data_of(x, y):
    return Data.of_arrays(x.reshape(len(x), -1), y)


def kinds(x, y):
    noise = noise_of(data_of(x, y))
    found = {"outliers": len(noise.outliers), "varying": noise.log_sd, "dependent": noise.rho}
    return {kind for kind, value in found.items() if value}


@pytest.mark.parametrize(
    "signal",
    [lambda x: np.cos(7 * x), lambda x: 2 * np.floor(6 * x), lambda x: 6 * np.exp(-(((x - 0.4) / 0.02) ** 2))],
    ids=["smooth", "stairs", "peak"],
)
def test_a_signal_is_not_taken_for_noise(random, signal):
    samples = [np.sort(random.random(400)) for _ in range(30)]
    assert sum(bool(kinds(x, signal(x) + 0.3 * random.standard_normal(400))) for x in samples) <= 3


@pytest.mark.parametrize("law", ["exponential", "lognormal"])
def test_skewed_noise_is_not_outliers(random, curve, law):
    x, f = curve
    assert sum("outliers" in kinds(x, f + 0.3 * getattr(random, law)(size=500)) for _ in range(30)) <= 3


@pytest.mark.parametrize("n", [300, 30_000])
def test_the_outliers_are_the_planted_ones(random, n):
    x, rows = np.linspace(0, 1, n), [0, 40, 41, 150, n - 1]
    y = np.cos(7 * x) + 0.1 * random.standard_normal(n)
    y[rows] += [3, 2, 2.5, -1.5, 1e9]
    assert noise_of(data_of(x, y)).outliers.tolist() == [row + 1 for row in rows]


def test_common_outliers_that_fall_side_by_side_are_no_peak(random):
    x, wild = np.linspace(0, 1, 30_000), random.random(30_000) < 0.03
    wild[[*range(1000, 1003), *range(9000, 9003)]] = True
    y = np.where(wild, random.choice([-999, 999], 30_000), np.cos(7 * x) + 0.1 * random.standard_normal(30_000))
    assert noise_of(data_of(x, y)).outliers.tolist() == (np.flatnonzero(wild) + 1).tolist()


def test_narrow_peaks_are_no_outliers_however_many(random):
    x = np.arange(30_000.0)
    assert "outliers" not in kinds(x, 5.0 * np.isin(x % 100, (50, 51, 52)) + 0.1 * random.standard_normal(30_000))


def test_an_outlier_in_the_last_row(random):
    x = np.sort(random.random(300))
    for _ in range(10):
        y = np.cos(7 * x) + 0.3 * random.standard_normal(300) + 3.5 * (np.arange(300) == 299)
        assert noise_of(data_of(x, y)).outliers.tolist() == [300]


def test_the_sd_along_a_skewed_x(random):
    x = np.sort(random.lognormal(0, 0.6, 2000))
    data = data_of(x, 2 * x + 0.2 * x * random.standard_normal(2000))
    ratio = noise_of(data).relative_sd(data) / x
    assert ratio[20:-20] / ratio.mean() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("rho", [-0.4, 0.4, 0.7, 0.9])
def test_the_correlation(ar1, rho):
    x = np.linspace(0, 1, 3000)
    assert noise_of(data_of(x, np.cos(7 * x) + 0.3 * ar1(3000, rho))).rho == pytest.approx(rho, abs=0.06)


def test_the_blocks_likelihood_against_generalised_least_squares(ar1, random):
    x, y = np.sort(random.random(48)), ar1(48, 0.5)

    def deviance(rho):
        correlation, total = toeplitz(rho ** np.arange(16)), 0
        for rows in np.arange(48).reshape(3, 16):
            design, precision = np.vander(x[rows] - x[rows].mean(), 3), np.linalg.inv(correlation)
            gram = design.T @ precision @ design
            left = y[rows] - design @ np.linalg.solve(gram, design.T @ precision @ y[rows])
            total += (
                13 * np.log(left @ precision @ left) + np.linalg.slogdet(gram)[1] + np.linalg.slogdet(correlation)[1]
            )
        return total

    grid = np.array([0, 0.2, 0.4])
    found, direct = dependence._in_blocks(x, y, np.ones(48), 16, grid, 99), np.array([*map(deviance, grid)])
    assert found.deviance == pytest.approx(direct - direct.min(), abs=1e-6)


def test_the_noise_in_a_fit_against_its_trace():
    n, noise = 400, Noise(inflation=float(long_run_ratio(0.7)))
    correlation, t = toeplitz(0.7 ** np.arange(n)), np.arange(n)
    cosines = np.linalg.qr(np.cos(np.pi * np.outer(t + 0.5, np.arange(60)) / n))[0]
    assert noise.effective(np.array(60), n) == pytest.approx(np.trace(cosines.T @ correlation @ cosines), rel=0.02)
    smoother = np.exp(-0.5 * ((t - t[:, None]) / 3) ** 2) / (3 * np.sqrt(2 * np.pi))
    assert noise.through_kernel(np.trace(smoother), n) == pytest.approx(np.trace(smoother @ correlation), rel=0.02)


@pytest.mark.parametrize(("law", "ratio"), [("binomial", 1.56), ("poisson", 2.97)])
def test_outcomes_and_small_counts_have_their_variance_and_no_outliers(random, law, ratio):
    """Each variance is taken 1/12 larger, as for rounding."""
    x = np.linspace(0, 1, 20_000)
    data = data_of(x, 1.0 * (random.binomial(1, 0.02 + 0.2 * x) if law == "binomial" else random.poisson(0.3 + 3 * x)))
    noise = noise_of(data)
    sd = noise.relative_sd(data)
    assert (len(noise.outliers), sd.max() / sd.min()) == (0, pytest.approx(ratio, rel=0.2))


@pytest.mark.parametrize("signal", [lambda x: 2 * x + 1, lambda x: 1 + x**2, lambda x: np.abs(x - 0.4)])
@pytest.mark.parametrize("n", [200, 100_000])
def test_a_curve_without_noise_has_none(random, signal, n):
    x = np.sort(random.random(n))
    assert not kinds(x, signal(x))


def test_all_three_together(random, ar1, curve):
    x, f = curve
    wild = 12 * (np.arange(500) % 83 == 40) * random.choice([-1, 1], 500)
    assert kinds(x, f + (0.1 + 0.4 * x) * (ar1(500, 0.6) + wild)) == {"outliers", "varying", "dependent"}


def test_a_file_sorted_by_y_within_x_is_not_dependent(random):
    x = np.repeat(np.arange(12.0), 40)
    assert not kinds(x, (x.reshape(12, 40) + np.sort(random.standard_normal((12, 40)))).ravel())


def test_far_rows_are_few_and_beyond_a_gap(random):
    x, y = random.random((200, 3)), random.random(200)
    assert not len(far_rows(data_of(x, y), "rigid"))
    x[[4, 9], 1], x[20, 2] = [5, 9], -7
    assert far_rows(data_of(x, y), "rigid").tolist() == [5, 10, 21]
    x[:60, 0] += 50
    assert far_rows(data_of(x, y), "rigid").tolist() == [5, 10, 21]
