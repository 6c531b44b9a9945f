"""The exact suprema against numerical maximisation of the risks' definitions."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.polynomial.legendre import legvander
from scipy.optimize import LinearConstraint, minimize

from penalize_cli.oracle.balls import Balls, maximise_in_ball
from penalize_cli.oracle.cells import Cells
from penalize_cli.oracle.losses import EXPONENTIAL, LOGISTIC
from penalize_cli.oracle.polytopes import Polytopes
from penalize_cli.oracle.scenarios import scenario
from penalize_cli.oracle.spaces import series_spaces
from penalize_cli.regression.families.partitions import EDGE, regular_edges


def highest(function, size, random, radius, in_ball):
    limits = {"constraints": {"type": "ineq", "fun": lambda b: radius**2 - b @ b}}
    limits = limits if in_ball else {"bounds": [(-radius, radius)] * size}
    starts = random.uniform(-radius, radius, (6, size))
    runs = [minimize(lambda b: -function(b), start, method="SLSQP", tol=1e-12, **limits) for start in starts]
    best = min((run for run in runs if run.success), key=lambda run: run.fun)
    return -best.fun, best.x


def risks_by_definition(population, sample, values):
    """R and R̂, as functions of the coefficients."""
    loss = {
        "squared": lambda y, f: (y - f) ** 2,
        "exponential": lambda y, f: np.exp(-y * f),
        "logistic": lambda y, f: np.log1p(np.exp(-(2 * y - 1) * f)),
    }[population.loss.name]

    def true(b):
        f, (low, high) = values(population.nodes, b), population.loss.labels
        if population.loss.name == "squared":
            return population.weights @ loss(population.truth, f) + population.noise
        chance = (population.truth - low) / (high - low)
        return population.weights @ (chance * loss(high, f) + (1 - chance) * loss(low, f))

    return true, lambda b: np.mean(loss(sample.y[0].values, values(sample, b)))


def compare(fits, k, true, empirical, search):
    target, fitted = search(lambda b: -true(b))[1], search(lambda b: -empirical(b))[1]

    def supremum(t, e):
        return search(lambda b: t * (true(b) - true(target)) + e * (empirical(b) - empirical(target)))[0]

    deviation = max(search(lambda b, s=s: s * (true(b) - empirical(b)))[0] for s in (1, -1))
    expected = [empirical(fitted), supremum(1, -2), supremum(-2, 1), deviation]
    assert [fits.contrast[k], fits.condition_1[k], fits.condition_2[k], fits.deviation[k]] == pytest.approx(
        expected, abs=1e-5
    )
    return true(fitted)


@pytest.mark.parametrize("n", [8, 200])
def test_polynomials_in_a_ball(random, n):
    population = scenario("heteroscedastic", n, np.empty(0))
    classes, sample = Balls(population, series_spaces("polynomial", population, 6)), population.draw(random, n)

    def values(points, b):
        return population.mean + np.polynomial.legendre.legval(2 * points.x[0].values - 1, b * np.sqrt([1, 3, 5, 7]))

    def true(b):
        return population.excess(values(population.nodes, b)) + population.noise

    def empirical(b):
        return np.mean((values(sample, b) - sample.y[0].values) ** 2)

    fits = classes.risks(sample)
    risk = compare(fits, 3, true, empirical, lambda f: highest(f, 4, random, classes.radius, in_ball=True))
    assert fits.excess[3] == pytest.approx(risk - population.noise, abs=1e-5)


@pytest.mark.parametrize("name", ["sine", "classification", "logistic"])
@pytest.mark.parametrize("n", [6, 100])
@pytest.mark.filterwarnings("ignore:Values in x were outside bounds")  # from the SLSQP of scipy 1.13
def test_bounded_step_functions(random, name, n):
    partitions = [regular_edges(1), regular_edges(3)]
    population = scenario(name, n, partitions[1] + EDGE)
    classes, sample = Cells(population, partitions, "bin"), population.draw(random, n)

    def values(points, b):
        return classes.centre + b[(3 * points.x[0].values).astype(int)]

    true, empirical = risks_by_definition(population, sample, values)
    compare(classes.risks(sample), 1, true, empirical, lambda g: highest(g, 3, random, classes.radius, in_ball=False))


@pytest.mark.parametrize("name", ["classification", "logistic"])
@pytest.mark.parametrize(("n", "looseness"), [(30, 15), (5000, 3)])
def test_bounded_polynomials_have_exact_minimisers_and_bounds_above_their_suprema(random, name, n, looseness):
    population = scenario(name, n, np.empty(0))
    # Every 32nd node will do, and leaves few enough constraints for a general solver.
    nodes, weights = population.nodes.take(np.arange(0, 1024, 32)), np.full(32, 1 / 32)
    population = replace(population, nodes=nodes, weights=weights, truth=population.truth[::32]).on_nodes()
    classes = Polytopes(population, population.loss, series_spaces("polynomial", population, 4))
    sample, basis = population.draw(random, n), legvander(2 * nodes.x[0].values - 1, 3)

    def values(points, b):
        return classes.centre + legvander(2 * points.x[0].values - 1, 3) @ b

    def search(function):
        limits = LinearConstraint(basis, -classes.radius, classes.radius)
        starts = [b * classes.radius / np.abs(basis @ b).max() for b in random.standard_normal((4, 4))]
        with np.errstate(all="ignore"):
            runs = [minimize(lambda b: -function(b), b, method="SLSQP", constraints=limits, tol=1e-12) for b in starts]
        return min((run for run in runs if run.success), key=lambda run: run.fun).x

    (true, empirical), risks = risks_by_definition(population, sample, values), classes.risks(sample)
    target, fitted = search(lambda b: -true(b)), search(lambda b: -empirical(b))
    assert [risks.contrast[3], classes.minimisers(sample)[0][3]] == pytest.approx([empirical(fitted)] * 2)
    assert risks.excess[3] - classes.approximation[3] == pytest.approx(true(fitted) - true(target), abs=1e-5)
    for bound, t, e in (risks.condition_1[3], 1, -2), (risks.condition_2[3], -2, 1):

        def difference(b, t=t, e=e):
            return t * (true(b) - true(target)) + e * (empirical(b) - empirical(target))

        assert bound / looseness < difference(search(difference)) <= bound


@pytest.mark.parametrize("loss", [EXPONENTIAL, LOGISTIC], ids=lambda loss: loss.name)
def test_the_greatest_curvature_is_that_of_a_fine_grid(random, loss):
    population = scenario("logistic", 0, np.empty(0), loss)
    classes = Polytopes(population, loss, series_spaces("polynomial", population, 2))
    (p, m), best = random.standard_normal((2, 300)), classes.centre + random.uniform(-1, 1, 300) * classes.radius
    delta = classes.centre + np.linspace(-1, 1, 2001)[:, None] * classes.radius - best
    delta[np.abs(delta) < 1e-3] = 1e-3
    slope = (loss.risk(p, m, best + 1e-5) - loss.risk(p, m, best - 1e-5)) / 2e-5
    curvature = 2 * (loss.risk(p, m, best + delta) - loss.risk(p, m, best) - slope * delta) / delta**2
    assert classes._greatest_curvature(np.array([p, m]), best) == pytest.approx(curvature.max(axis=0), abs=5e-3)


def test_the_hard_case_of_the_trust_region_problem():
    # The linear term gives no hint of the best direction: 2β₁² − β₂² + 2β₂ peaks at β₂ = 1/3.
    assert maximise_in_ball(np.array([2.0, -1]), np.array([0.0, 1]), 1.0)[0] == pytest.approx(7 / 3)
