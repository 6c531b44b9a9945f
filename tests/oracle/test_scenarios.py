import numpy as np
import pytest

from penalize_cli.oracle.scenarios import MARRON_WAND, REGRESSIONS, scenario


@pytest.mark.parametrize("name", MARRON_WAND)
def test_the_draws_follow_the_density(random, name):
    population = scenario(name, 0, np.empty(0))
    x = np.sort(population.draw(random, 20_000).x[0].values)
    shares = np.searchsorted(x, population.nodes.x[0].values) / len(x)
    assert np.abs(shares - np.cumsum(population.weights * population.truth)).max() < 0.02


@pytest.mark.parametrize("name", REGRESSIONS)
def test_the_draws_have_the_mean_and_the_noise_that_risks_assume(random, name):
    population = scenario(name, 0, np.empty(0))
    draw, nodes = population.draw(random, 40_000), population.nodes.x[0].values
    truth = np.interp(draw.x[0].values, np.sort(nodes), population.truth[np.argsort(nodes)])
    residuals = draw.y[0].values - truth
    assert np.mean(residuals * truth) == pytest.approx(0, abs=0.02 * population.variance)
    assert np.mean(residuals**2) == pytest.approx(population.noise, rel=0.12 if name == "heavy-tailed" else 0.06)


def test_dependence_runs_along_x_and_repeats_are_whole_rows(random):
    draw = scenario("dependent", 0, np.empty(0)).draw(random, 10_000).sorted()
    noise = draw.y[0].values - np.sin(2 * np.pi * draw.x[0].values)
    assert np.corrcoef(noise[1:], noise[:-1])[0, 1] == pytest.approx(0.7, abs=0.03)
    draw = scenario("repeats", 0, np.empty(0)).draw(random, 101)
    assert (draw.n, len(np.unique(np.c_[draw.matrix, draw.y[0].values], axis=0))) == (101, 51)


def test_the_excess_of_a_likelihood_is_the_kullback_leibler_divergence():
    counts, labels = (scenario(name, 0, np.empty(0)) for name in ("poisson", "logistic"))
    assert counts.excess(np.log(2 * counts.truth)) == pytest.approx((1 - np.log(2)) * np.e * np.i0(1))
    p = labels.truth
    assert labels.excess(0 * p) == pytest.approx(labels.weights @ (p * np.log(2 * p) + (1 - p) * np.log(2 - 2 * p)))
