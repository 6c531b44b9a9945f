import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter

from penalize_cli import changes
from penalize_cli.changes.candidates import STEPS, Candidate, Segmentation
from penalize_cli.changes.clock import Clock
from penalize_cli.changes.laws import Counts, Normals, Successes
from penalize_cli.changes.scales import Signal, counted
from penalize_cli.changes.season import Period, find_periods
from penalize_cli.noise.memory import WHITE, Memory
from penalize_cli.noise.neighbours import differences, running_median, without_spikes


@pytest.mark.parametrize("n", [3000, 5003])
def test_the_memory_of_ar1_noise_is_as_theory_gives(random, n):
    shocks = random.standard_normal(n)
    noise = lfilter([1], [1, -0.6], shocks)
    memory = Memory.of(noise - noise.mean())
    assert (memory.rho, memory.corner, memory.unexplained) == pytest.approx((0.6, 0, 1 - 0.6**2), abs=0.051)
    assert memory.inflation(n, n) == pytest.approx(1.6 / 0.4, rel=0.2)
    assert memory.whitened(noise).var() == pytest.approx(shocks.var(), rel=0.01)
    assert Memory.of(shocks) is WHITE


def test_the_padding_of_a_long_series_does_not_pass_for_memory(random):
    y = random.standard_normal(4100) + 3 * (np.arange(4100) > 3600)
    memory = Memory.of(y - y.mean())
    assert memory.unexplained == pytest.approx(memory.whitened(y - y.mean()).var() / y.var(), rel=0.3)
    assert memory.unexplained > 1 / y.var()


def test_a_drift_under_white_noise_is_told_from_ar1(random):
    memory = Memory.of(0.1 * random.standard_normal(3000).cumsum() + random.standard_normal(3000))
    assert (memory.order, memory.rho, memory.corner) == (1, 0, pytest.approx(0.1, rel=0.45))


def test_a_mixture_recovers_two_modes_and_is_a_density(random):
    residuals = 6 * (random.random(2000) < 0.3) - 1.8 + random.standard_normal(2000)
    law, grid = Normals.mixture(residuals, 0, residuals.var()), np.linspace(-12, 12, 2001)
    assert [*law.shares, *law.means, *law.variances] == pytest.approx([0.7, 0.3, -1.8, 4.2, 1, 1], abs=0.15)
    assert np.trapezoid(np.exp(-law.deviance(grid, 0) / 2), grid) == pytest.approx(1)
    assert Normals.mixture(random.standard_normal(2000), 0, 1) is None


@pytest.mark.parametrize(
    ("kind", "excess", "peer"),
    [
        (Counts, 0, stats.poisson(3)),
        (Counts, 0.5, stats.nbinom(2, 0.4)),
        (Successes, 0, stats.binom(10, 0.3)),
        (Successes, 0.2, stats.betabinom(10, 1.2, 2.8)),
    ],
)
def test_the_laws_of_counts_against_scipy(kind, excess, peer):
    law = kind(excess)
    counts, sizes = np.arange(11.0), np.full(11, 10.0)
    deviance = law.deviance(counts / 10, sizes, 0.3).sum() + law.constant(counts, sizes)
    assert deviance == pytest.approx(-2 * peer.logpmf(counts).sum())
    assert 10 * law.loss.variance(0.3) * law.dispersion(10, 0.3) == pytest.approx(peer.var())


def test_a_season_of_counts_keeps_their_likelihood(random):
    t = np.arange(140)
    counts = random.poisson(np.where(t % 7 > 4, 1, 6))
    scale = counted(Signal(1.0 * counts, np.ones(140), Clock.of_rows(t)), Counts)
    fit = Segmentation(scale.without_season([Period.of_ticks(t, 7)]), STEPS, np.array([140]))
    peer = stats.poisson(fit.scale.in_season(fit.mean))
    assert Candidate(fit, WHITE, Counts()).deviance == pytest.approx(-2 * peer.logpmf(counts).sum())


def test_periods_are_found_beside_a_huge_step_and_never_in_teeth(random):
    t, noise = np.arange(700), random.standard_normal(700)

    def lengths(y):
        return [period.length for period in find_periods(y, Clock.of_rows(t), 700)]

    assert lengths(noise + 8 * (t % 24 == 3) + 500 * (t > 300)) == [24, 168]
    assert lengths(noise + 8 * (t // 35 % 2)) == []


def test_regular_stairs_are_no_season(random):
    selected = changes(random.standard_normal(700) + 8 * (np.arange(700) // 10))["selected"]
    assert (selected["season"], selected["segments"]) == (None, 70)


@pytest.mark.parametrize("order", [1, 2, 4])
def test_differences_are_blind_to_a_polynomial_and_keep_the_noise(random, order):
    weights = random.uniform(1, 9, 20_000)
    noise = 3 * random.standard_normal(20_000) / np.sqrt(weights)
    uneven = np.cumsum(random.uniform(1, 3, 20_000))
    for x, places in ((None, np.arange(20_000.0)), (uneven, uneven)):
        y = 50 * places ** min(order - 1, 1) + noise
        assert differences(y, weights, order, x).std() == pytest.approx(3, rel=0.03)


def test_the_ends_of_steep_growth_are_no_spikes():
    y = 1.15 ** np.arange(20)
    assert without_spikes(y).tolist() == y.tolist()


@pytest.mark.parametrize("width", [3, 7])
def test_a_running_median_is_that_of_each_window(random, width):
    y = random.integers(9, size=40) * 1.0
    inner = np.median(np.lib.stride_tricks.sliding_window_view(y, width), axis=1)
    assert running_median(y, width).tolist() == np.pad(inner, width // 2, "edge").tolist()
