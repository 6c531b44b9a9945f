"""The exact suprema against numerical maximisation of the risks' definitions."""

import numpy as np
import pytest
from scipy.optimize import minimize

from penalize_cli.families.partitions import EDGE, regular_edges
from penalize_cli.oracle.balls import maximise_in_ball, series_balls
from penalize_cli.oracle.cells import Cells
from penalize_cli.oracle.scenarios import scenario


def highest(function, size, random, radius, in_ball):
    limits = {"constraints": {"type": "ineq", "fun": lambda b: radius**2 - b @ b}}
    limits = limits if in_ball else {"bounds": [(-radius, radius)] * size}
    starts = random.uniform(-radius, radius, (25, size))
    runs = [minimize(lambda b: -function(b), start, method="SLSQP", tol=1e-12, **limits) for start in starts]
    best = min((run for run in runs if run.success), key=lambda run: run.fun)
    return -best.fun, best.x


def compare(fits, k, true, empirical, search):
    target, fitted = search(lambda b: -true(b))[1], search(lambda b: -empirical(b))[1]

    def supremum(t, e):
        return search(lambda b: t * (true(b) - true(target)) + e * (empirical(b) - empirical(target)))[0]

    deviation = max(search(lambda b, s=s: s * (true(b) - empirical(b)))[0] for s in (1, -1))
    expected = [empirical(fitted), supremum(1, -2), supremum(-2, 1), deviation]
    assert [fits.contrast[k], fits.first[k], fits.second[k], fits.uniform[k]] == pytest.approx(expected, abs=1e-5)
    return true(fitted)


@pytest.mark.parametrize("n", [8, 200])
def test_polynomials_in_a_ball(random, n):
    population = scenario("heteroscedastic", n, np.empty(0))
    classes, sample = series_balls("polynomial", population, 6), population.draw(random, n)

    def values(points, b):
        return population.mean + np.polynomial.legendre.legval(2 * points.x[0].values - 1, b * np.sqrt([1, 3, 5, 7]))

    def true(b):
        return population.excess(values(population.nodes, b)) + population.noise

    def empirical(b):
        return np.mean((values(sample, b) - sample.y[0].values) ** 2)

    fits = classes.fit(sample)
    risk = compare(fits, 3, true, empirical, lambda f: highest(f, 4, random, classes.radius, in_ball=True))
    assert fits.risk[3] == pytest.approx(risk - population.noise, abs=1e-5)


@pytest.mark.parametrize("name", ["sine", "classification"])
@pytest.mark.parametrize("n", [6, 100])
def test_bounded_step_functions(random, name, n):
    partitions = [regular_edges(1), regular_edges(3)]
    population = scenario(name, n, partitions[1] + EDGE)
    classes, sample = Cells(population, partitions, ["1", "3"]), population.draw(random, n)
    f, y, weights = population.truth, sample.y[0].values, population.weights

    def values(points, b):
        return classes.centre + b[(3 * points.x[0].values).astype(int)]

    def true(b):
        v = values(population.nodes, b)
        losses = (v - f) ** 2 + 0.09 if name == "sine" else (1 + f) / 2 * np.exp(-v) + (1 - f) / 2 * np.exp(v)
        return weights @ losses

    def empirical(b):
        return np.mean((values(sample, b) - y) ** 2 if name == "sine" else np.exp(-y * values(sample, b)))

    compare(classes.fit(sample), 1, true, empirical, lambda g: highest(g, 3, random, classes.radius, in_ball=False))


def test_the_hard_case_of_the_trust_region_problem():
    # The linear term gives no hint of the best direction: 2β₁² − β₂² + 2β₂ peaks at β₂ = 1/3.
    assert maximise_in_ball(np.array([2.0, -1]), np.array([0.0, 1]), 1.0)[0] == pytest.approx(7 / 3)
