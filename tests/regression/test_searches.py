"""The searches' fast paths against slow, obvious twins."""

from itertools import combinations

import numpy as np
import pytest
import pywt

from penalize_cli.data.errors import InputError
from penalize_cli.losses import GAUSSIAN
from penalize_cli.losses.response import Response
from penalize_cli.models.process import matern
from penalize_cli.regression.families.tails import winsorised
from penalize_cli.regression.solvers import subsets
from penalize_cli.regression.solvers.cells import Cells
from penalize_cli.regression.solvers.gaussian_process import relevances, sweep
from penalize_cli.regression.solvers.knots.dictionary import Dictionary
from penalize_cli.regression.solvers.knots.features import CORNER, JUMP, features_of
from penalize_cli.regression.solvers.knots.fit import LINES, STEPS, KnotFit
from penalize_cli.regression.solvers.knots.search import search
from penalize_cli.regression.solvers.subsets import best_subsets
from penalize_cli.regression.solvers.wavelets import Transform
from penalize_cli.selection.ensemble import exponential_weights


def cells_of(x, y, weight=None, most=4096, rho=0.0):
    return Cells.of(x, y, np.ones(len(x)) if weight is None else weight, len(x), most, rho)


@pytest.mark.parametrize("p", [1, 2, 3, 4, 5, 8, 11])
@pytest.mark.parametrize("signal", [0, 1])
def test_branch_and_bound_finds_what_exhaustive_search_does(random, p, signal):
    x = random.standard_normal((30, p)) @ random.standard_normal((p, p))
    y = signal * x.sum(axis=1) + random.standard_normal(30)
    for size, subset in enumerate(best_subsets(x, y, p)[1:], 1):
        best = min(combinations(range(p), size), key=lambda columns: np.linalg.lstsq(x[:, columns], y)[1][0])
        assert tuple(subset) == best


def test_a_search_past_its_budget_stops(random, monkeypatch):
    monkeypatch.setattr(subsets, "MOST_NODES", 5)
    with pytest.raises(InputError, match="too many subsets"):
        best_subsets(random.standard_normal((50, 20)), random.standard_normal(50), 20)


@pytest.mark.parametrize("rho", [0, 0.6])
def test_the_gain_of_every_jump_and_corner_is_that_of_generalised_least_squares(random, rho):
    x, weight = np.sort(random.random(25)), random.uniform(0.3, 3, 25)
    cells = cells_of(x, random.standard_normal(25), weight, rho=rho)
    dictionary, u = Dictionary(cells), cells.u
    fit = KnotFit(dictionary, LINES, features_of(CORNER, np.array([0.4])), 1.0)
    covariance = rho ** np.abs(np.subtract.outer(range(25), range(25))) / np.sqrt(np.outer(weight, weight))
    whiten = np.linalg.inv(np.linalg.cholesky(covariance))

    def rss(*more):
        columns = whiten @ np.column_stack([u**0, u, np.maximum(u - 0.4, 0), *more])
        return np.sum((whiten @ cells.y - columns @ np.linalg.lstsq(columns, whiten @ cells.y)[0]) ** 2)

    slow = [[rss() - rss(u > at) for at in u[:-1]], [rss() - rss(np.maximum(u - at, 0)) for at in u[:-1]]]
    assert fit.gains() == pytest.approx(np.array(slow), abs=1e-6)


def test_the_search_finds_the_best_pair_of_jumps(random):
    x = np.linspace(0, 1, 40)
    cells = cells_of(x, 2.0 * (x > 0.3) - 3 * (x > 0.7) + 0.3 * random.standard_normal(40))
    dictionary = Dictionary(cells)
    pairs = [KnotFit(dictionary, STEPS, features_of(JUMP, np.array(at)), 1.0) for at in combinations(cells.borders, 2)]
    (found,) = [fit for fit in search(cells, 10) if fit.style == STEPS and len(fit.features) == 2]
    assert found.rss == pytest.approx(min(fit.rss for fit in pairs))


def test_pooling_keeps_the_row_of_a_jump_and_the_sum_of_squares(random):
    x = np.linspace(0, 1, 50_000)
    cells = cells_of(x, (np.arange(50_000) >= 12_345) + 0.05 * random.standard_normal(50_000), most=100)
    assert len(cells) < 110
    assert 12_345 in cells.starts
    assert cells.within + cells.weight @ cells.y**2 == pytest.approx(50_000)


@pytest.mark.filterwarnings("ignore:Level value")
@pytest.mark.parametrize("name", ["haar", "sym4"])
def test_the_wavelet_fit_is_the_mean_over_the_shifts_of_a_thresholded_basis(random, name):
    x = np.linspace(0, 1, 32)
    cells = cells_of(x, np.sin(9 * x) + (x > 0.5) + 0.2 * random.standard_normal(32))
    transform, mirrored, fits = Transform(cells, name), np.r_[cells.y, cells.y[::-1]], []
    kept = np.array([0, 0, 64, 64, 0, 64])  # whole levels, which no threshold's rounding can split
    for shift in range(64):
        mean, *levels = pywt.wavedec(np.roll(mirrored, shift), name, "periodization", 6)
        levels = [level * bool(count) for level, count in zip(levels, kept[::-1], strict=True)]
        fits.append(np.roll(pywt.waverec([mean, *levels], name, "periodization"), -shift))
    assert transform.fitted(kept) == pytest.approx(np.mean(fits, axis=0)[:32], abs=1e-9)
    assert 1 + transform.dimensions[np.arange(6), kept].sum() == pytest.approx(1 + (8 + 4 + 1) / 2)


@pytest.mark.parametrize("n", [9, 101])
def test_all_wavelet_coefficients_give_back_any_number_of_rows(random, n):
    cells = cells_of(np.sort(random.random(n)), random.standard_normal(n))
    transform = Transform(cells, "sym8")
    assert transform.fitted(np.full(len(transform.filters), 2 * n)) == pytest.approx(cells.y, abs=1e-8)


def test_wavelet_coefficients_of_weighted_noise_have_unit_variance(random):
    weight = random.uniform(0.1, 5, 4000)
    cells = cells_of(np.arange(4000.0), random.standard_normal(4000) / np.sqrt(weight), weight)
    transform = Transform(cells, "sym4")
    squares = cells.scale**2 * transform.coefficients**2 / transform.variances
    assert squares[:3].mean(axis=1) == pytest.approx(1, rel=0.15)


def test_leave_one_out_is_that_of_refitting_kernel_ridge(random):
    x, weights = random.standard_normal((25, 2)), random.uniform(0.5, 2, 25)
    y, kernel = x[:, 0] * x[:, 1] + 0.2 * random.standard_normal(25), matern(x, x)
    fit, total = sweep(x, Response(GAUSSIAN, y, weights, np.ones(25)), x)[8], 0
    for row in range(25):
        rest = np.arange(25) != row
        system = np.pad(kernel[rest][:, rest] + np.diag(fit.ridge / weights[rest]), (0, 1), constant_values=1)
        system[-1, -1] = 0
        total += weights[row] * (y[row] - np.r_[kernel[row, rest], 1] @ np.linalg.solve(system, np.r_[y[rest], 0])) ** 2
    assert fit.left_out == pytest.approx(total, rel=1e-5)


def test_idle_predictors_get_long_length_scales(random):
    x = random.standard_normal((150, 4))
    y = x[:, 0] * x[:, 1] + 0.1 * random.standard_normal(150)
    relevance = relevances(x, np.arange(4), y[:, None], np.ones(150), 0.0, 500).relevance
    assert relevance[:2].min() > 4 * relevance[2:].max()


def test_only_lone_rows_are_winsorised_and_the_mean_is_kept(random):
    y = 0.1 * random.standard_normal(300) + (np.arange(300) > 100)
    y[200:205] += [1, 2, 3, 2, 1]
    x = np.arange(300.0)
    assert winsorised(x, y, np.ones(300))[1] == 0
    y[50] = 0.9
    values, wild, _ = winsorised(x, y, np.ones(300))
    assert (wild, values.mean()) == (1, pytest.approx(y.mean()))
    assert values[50] < 0.35
    assert values[200:205] == pytest.approx(y[200:205], abs=0.02)


def test_weights_are_exponential_and_warmer_where_the_models_err_differently(random):
    noise, own = random.standard_normal((2, 2, 400))
    criteria = np.array([400.0, 410.0])
    alike, unlike = (exponential_weights(criteria, noise[0] + spread * own) for spread in (0.1, 1))
    assert unlike.temperature > 10 * alike.temperature
    assert unlike.weights[1] / unlike.weights[0] == pytest.approx(np.exp(-10 / unlike.temperature))
    assert unlike.criterion < 330
    assert exponential_weights(np.array([400.0, 900.0]), noise[0] + 0.1 * own).weights.tolist() == [1, 0]


def test_the_sparse_end_of_a_line_and_the_top_of_a_peak_are_not_pulled_in(random):
    x = np.sort(random.lognormal(0, 1.3, 100))
    x[-1] = 3 * x[-2]
    assert winsorised(x, x + x.std() / 4 * random.standard_normal(100), np.ones(100))[1] == 0
    x = np.arange(200.0)
    assert winsorised(x, (1 + np.abs(x - 80)) ** -4 + 0.001 * random.standard_normal(200), np.ones(200))[1] == 0
