"""Each solver against scikit-learn's, or against the equations that define its answer."""

from itertools import islice

import numpy as np
import pytest
from sklearn.linear_model import Lasso as SklearnLasso
from sklearn.linear_model import LogisticRegression, PoissonRegressor

from penalize_cli.losses import BINOMIAL, GAUSSIAN, POISSON
from penalize_cli.losses.response import Response
from penalize_cli.regression.solvers.paths import forward_path, lasso_path, ridge_path
from penalize_cli.solvers import matrix as matrices
from penalize_cli.solvers.matrix import Matrix
from penalize_cli.solvers.newton import Newton
from penalize_cli.solvers.penalties import Ridge


def solver(x, y, likelihood, weights=None):
    ones = np.ones(len(y))
    design = np.column_stack([ones, x])
    response = Response(likelihood, y * 1.0, ones if weights is None else weights, ones)
    return Newton(Matrix(lambda rows: design[rows].T, *design.shape), response)


def sample(likelihood, n=300, p=6):
    rng = np.random.default_rng(0)
    x, weights = rng.standard_normal((n, p)), rng.uniform(0.5, 2, n)
    mean = likelihood.mean(x[:, 0] - 0.5 * x[:, 1])
    y = {GAUSSIAN: rng.normal(mean), BINOMIAL: rng.random(n) < mean, POISSON: rng.poisson(np.abs(mean))}[likelihood]
    return x, y * 1.0, weights


@pytest.mark.parametrize("held", [True, False])
@pytest.mark.parametrize("likelihood", [BINOMIAL, POISSON])
def test_ridge_path_matches_sklearn_and_the_hat_matrix(likelihood, held, monkeypatch):
    monkeypatch.setattr(matrices, "HELD_CELLS", 1e6 * held)
    x, y, weights = sample(likelihood)
    newton, penalty = solver(x, y, likelihood, weights), Ridge(np.arange(7), np.r_[0, np.ones(6)])
    for step in ridge_path(newton, penalty, [300, 30, 3], newton.null):
        if likelihood is BINOMIAL:
            peer = LogisticRegression(C=1 / step.strength, tol=1e-10, solver="newton-cholesky")
        else:
            peer = PoissonRegressor(alpha=step.strength / weights.sum(), tol=1e-10, solver="newton-cholesky")
        peer.fit(x, y, sample_weight=weights)
        assert step.coefficients == pytest.approx(np.r_[peer.intercept_, peer.coef_.ravel()], abs=2e-4)
        design = np.column_stack([np.ones(300), x])
        design *= np.sqrt(weights * likelihood.variance(likelihood.mean(design @ step.coefficients)))[:, None]
        hat = design @ np.linalg.solve(design.T @ design + np.diag(step.strength * penalty.strengths), design.T)
        assert (step.freedom, step.square) == pytest.approx((np.trace(hat), np.sum(hat**2)), rel=0.02)


def test_lasso_path_matches_coordinate_descent():
    x, y, weights = sample(GAUSSIAN)
    for step in list(lasso_path(solver(x, y, GAUSSIAN, weights)))[::5]:
        peer = SklearnLasso(step.strength / weights.sum(), tol=1e-12).fit(x, y, sample_weight=weights)
        assert step.coefficients == pytest.approx(np.r_[peer.intercept_, peer.coef_], abs=1e-6)


@pytest.mark.parametrize("likelihood", [GAUSSIAN, BINOMIAL, POISSON])
def test_lasso_is_optimal_with_twin_columns_and_more_columns_than_rows(likelihood):
    x, y, weights = sample(likelihood, n=60, p=250)
    x[:, 2], x[:, 3] = x[:, 0], x[:, 1] + 1e-4 * x[:, 3]
    for step in islice(lasso_path(solver(x, y, likelihood, weights)), 1, 30):
        beta = step.coefficients[1:]
        scores = x.T @ (weights * (y - likelihood.mean(step.coefficients[0] + x @ beta))) / step.strength
        assert np.abs(scores).max() < 1.002
        assert scores[beta != 0] == pytest.approx(np.sign(beta[beta != 0]), abs=2e-3)
        assert beta[2] == 0
    assert step.freedom > 20


def test_forward_path_adds_the_column_that_refitting_each_would():
    x, y, weights = sample(BINOMIAL)
    newton, support = solver(x, y, BINOMIAL, weights), [0]
    for step in islice(forward_path(newton), 1, 4):
        others = set(range(7)) - set(support)
        deviances = {j: newton.maximum_likelihood(np.array([*support, j]), newton.null).deviance for j in others}
        support.append(min(deviances, key=deviances.get))
        assert np.flatnonzero(step.coefficients).tolist() == sorted(support)
        assert step.deviance == pytest.approx(deviances[support[-1]])


def test_an_empty_group_gets_half_an_event():
    group, y = np.repeat([0, 1], [40, 10]), np.r_[np.tile([1, 4], 20), np.zeros(10)]
    newton = solver(group, y, POISSON)
    fit = newton.maximum_likelihood(np.arange(2), newton.null)
    assert fit.separated
    assert fit.mean[-1] == pytest.approx(0.5 / (10 + 0.5 / y.mean()), rel=1e-3)


def test_a_steep_but_finite_fit_is_not_taken_for_separation():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 3000)
    newton = solver(x, rng.random(3000) < BINOMIAL.mean(40 * x), BINOMIAL)
    fit = newton.maximum_likelihood(np.arange(2), newton.null)
    assert not fit.separated
    assert fit.coefficients[1] == pytest.approx(40, rel=0.25)
