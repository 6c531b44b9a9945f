"""The eliminated model against the restricted likelihood with a dense covariance matrix."""

import numpy as np
import pytest
from scipy.optimize import minimize

from penalize_cli.losses import GAUSSIAN, POISSON
from penalize_cli.losses.response import Response
from penalize_cli.solvers.matrix import Matrix
from penalize_cli.solvers.mixed import MixedModel


def sample(random):
    groups = np.sort(np.r_[np.arange(25), random.integers(25, size=95)])
    x = np.c_[np.ones(120), random.standard_normal(120), random.standard_normal(25)[groups]]
    return x, groups, x @ [1, 0.5, 1] + 0.8 * random.standard_normal(25)[groups]


def test_reml_with_unequal_groups_and_weights(random):
    x, groups, mean = sample(random)
    weights = random.uniform(0.5, 2, 120)
    y = mean + 0.5 * random.standard_normal(120) / np.sqrt(weights)
    (fit,) = MixedModel(Matrix.of(x.T), np.arange(3), groups, Response(GAUSSIAN, y, weights, np.ones(120))).fit()
    same = groups[:, None] == groups

    def solved(logs):
        noise, between, *slopes = np.exp(logs)
        inverse = np.linalg.inv(np.diag(noise / weights) + between * same + (x[:, 1:] * slopes) @ x[:, 1:].T)
        return inverse, y - inverse.sum(axis=0) @ y / inverse.sum()

    def criterion(logs):
        inverse, residuals = solved(logs)
        return residuals @ inverse @ residuals - np.linalg.slogdet(inverse)[1] + np.log(inverse.sum())

    best = minimize(criterion, np.zeros(4)).x
    inverse, residuals = solved(best)
    assert [fit.dispersion, fit.variance] == pytest.approx(np.exp(best[:2]), rel=0.005)
    assert fit.effects[groups] == pytest.approx(np.exp(best[1]) * same @ inverse @ residuals, abs=0.005)
    assert fit.coefficients[1:] == pytest.approx(np.exp(best[2:]) * (residuals @ inverse @ x[:, 1:]), abs=0.002)


def test_counts_solve_the_expected_score_equations(random):
    x, groups, predictor = sample(random)
    y = 1.0 * random.poisson(np.exp(predictor))
    (fit,) = MixedModel(Matrix.of(x.T), np.arange(3), groups, Response(POISSON, y, np.ones(120), np.ones(120))).fit()
    residuals = y - np.exp(x @ fit.coefficients + fit.effects[groups] + fit.uncertainty[groups] / 2)
    assert np.bincount(groups, residuals) == pytest.approx(fit.effects * fit.dispersion / fit.variance, abs=0.05)
    assert residuals @ x == pytest.approx(fit.strengths * fit.coefficients, abs=0.1)
