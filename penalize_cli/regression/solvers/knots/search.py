"""A floating search (Pudil, Novovičová and Kittler): add a feature, adjust them all, and drop any that became idle."""

import numpy as np

from penalize_cli.losses.response import Response
from penalize_cli.regression.solvers.cells import Cells
from penalize_cli.regression.solvers.knots.dictionary import Dictionary
from penalize_cli.regression.solvers.knots.features import (
    BUMP,
    CORNER,
    FEATURE,
    feature_slopes,
    feature_values,
    features_of,
)
from penalize_cli.regression.solvers.knots.fit import EXACT, LINES, SMOOTH, STEPS, KnotFit, KnotSpline, Style
from penalize_cli.regression.solvers.paths import Step
from penalize_cli.solvers.matrix import Matrix
from penalize_cli.solvers.newton import Newton
from penalize_cli.solvers.penalties import Ridge

PATIENCE = 3  # additions without a better score: enough for a feature that pays only with its two neighbours
PROGRESS = 0.5  # of the score: less is no improvement, so the search cannot cycle
MARGIN = 30  # of shape: how far a style is followed beyond the best model of an earlier one
WORTHWHILE = 0.3  # in σ²: a smaller gain is not worth another fit
GRID_LOSS = 1.2  # what a bump from the grid typically gains once it is refined
STIFFNESS = np.geomspace(1e-13, 1e3, 49)  # over the line's squared length: from a free trend to a flat one
LINK_SIZE = 5  # the prior size of a feature in logits or log rates, which keeps it finite over a run of zeros


def search(cells: Cells, most: int) -> list[KnotSpline]:
    """For each style, the best spline found with each number of features, up to `most`."""
    dictionary = Dictionary(cells)
    found = list[KnotSpline]()
    for style in (SMOOTH, LINES, STEPS):
        found += _search(dictionary, style, most, min(found, key=lambda fit: fit.score, default=None))
    return [fit for fit in found if len(fit.features) <= most]


def _search(dictionary: Dictionary, style: Style, most: int, rival: KnotSpline | None) -> list[KnotSpline]:
    cells = dictionary.cells
    fit = retuned(KnotFit(dictionary, style, np.empty(0, FEATURE), cells.weight.sum()))
    best = {0: fit.spline()}
    record = fit.score
    idle = 0
    trail = [fit.rss]
    for _ in range(2 * most):
        crowded = len(fit) >= min(most, len(cells) - 1) or fit.df > min(cells.n / 2.5, 2 * len(cells))
        if crowded or idle >= PATIENCE or (rival and _hopeless(fit, rival, trail)):
            break
        fit = retuned(polished(grown(fit)))
        idle += 1
        while True:
            if len(fit) not in best or fit.score < best[len(fit)].score:
                best[len(fit)] = fit.spline()
            if fit.score < record - PROGRESS:
                record = fit.score
                idle = 0
            if len(fit) < 2:
                break
            smaller = polished(without_weakest(fit), steps=2)
            if smaller.score >= best[len(smaller)].score - PROGRESS:
                break
            fit = smaller
        trail.append(fit.rss)
    return list(best.values())


def _hopeless(fit: KnotFit, rival: KnotSpline, trail: list[float]) -> bool:
    """Whether even at twice its recent pace the search would reach the rival's RSS only at a higher price."""
    if fit.score <= rival.score or len(trail) <= PATIENCE:
        return False
    additions = (rival.shape + MARGIN - fit.shape) * len(fit) / fit.shape
    pace = -np.diff(trail[-PATIENCE - 1 :]).min()
    return bool(additions < 0 or fit.rss - 2 * pace * additions > rival.rss)


def grown(fit: KnotFit) -> KnotFit:
    """With the feature that gains the most over its price."""
    dictionary = fit.dictionary
    kinds = fit.style.kinds
    gains = fit.gains()
    offers = [(gains[k].max(), features_of(k, dictionary.places[k, [gains[k].argmax()]])) for k in kinds if k != BUMP]
    if BUMP in kinds and dictionary.scales:
        bumps = dictionary.bumps(fit.residual)
        values = dictionary.cells.whiten(feature_values(bumps, dictionary.cells.u))
        outside = np.sum(values**2, axis=1) - np.sum((fit.root @ (fit.x @ values.T)) ** 2, axis=0)
        gains = (values @ fit.residual) ** 2 / (np.abs(outside) + dictionary.bump_ridge + 1e-100)
        offers.append((GRID_LOSS * gains.max(), bumps[[gains.argmax()]]))
    _, feature = max(offers, key=lambda offer: offer[0] - fit.prices(offer[1])[0])
    return fit.having(np.concatenate([fit.features, feature]))


def without_weakest(fit: KnotFit) -> KnotFit:
    """Without the feature that saves the least beyond its price."""
    excess = (fit.beta**2 / fit.variances)[fit.first :] - fit.prices(fit.features)
    return fit.having(np.delete(fit.features, excess.argmin()))


def polished(fit: KnotFit, steps: int = 3) -> KnotFit:
    """After Levenberg-Marquardt steps in the places of all corners and bumps, and the bumps' widths."""
    corners, bumps = (np.flatnonzero(fit.features["kind"] == kind) for kind in (CORNER, BUMP))
    u = fit.dictionary.cells.u
    damping = 1e-3
    for _ in range(steps if len(corners) + len(bumps) else 0):
        at = fit.features["at"]
        width = fit.features["width"]
        jacobian = fit.dictionary.cells.whiten(feature_slopes(fit.features, fit.beta[fit.first :], u))
        inside = fit.root @ (fit.x @ jacobian.T)
        gram = jacobian @ jacobian.T
        gradient = jacobian @ fit.residual
        hessian = gram - inside.T @ inside
        for _ in range(3):
            damped = damping * np.abs(hessian.diagonal()) + 1e-12 * gram.diagonal() + fit.variance
            step = np.linalg.solve(hessian + np.diag(damped), gradient)
            if step @ gradient < WORTHWHILE * fit.variance:
                return fit
            move, shift, stretch = np.split(step, [len(corners), len(corners) + len(bumps)])
            features = fit.features.copy()
            features["at"][corners] = np.clip(at[corners] + move, u[1], u[-2])
            features["at"][bumps] += width[bumps] * shift.clip(-1, 1)
            features["width"][bumps] = np.minimum(width[bumps] * np.exp(stretch.clip(-0.7, 0.7)), 1)
            hidden = bumps[feature_values(features[bumps], u).sum(axis=1) < 1]  # between rows, it could have any height
            features[hidden] = fit.features[hidden]
            moved = fit.having(features)
            if moved.loss < fit.loss:
                break
            damping = max(10 * damping, 0.05)
        else:
            break
        fit = moved
    return fit


def retuned(fit: KnotFit) -> KnotFit:
    """With the stiffness that maximises the restricted likelihood, given the features."""
    if not fit.style.has_trend:
        return fit
    dictionary = fit.dictionary
    cells = fit.dictionary.cells
    trend = np.arange(fit.style.powers, fit.first)
    rest = np.r_[: fit.style.powers, fit.first : len(fit.x)]
    products = fit.x @ dictionary.y
    cross = fit.gram[np.ix_(rest, trend)]
    solved = np.linalg.solve(fit.gram[np.ix_(rest, rest)] + np.diag(fit.ridge[rest]), np.c_[cross, products[rest]])
    values, vectors = np.linalg.eigh(fit.gram[np.ix_(trend, trend)] - cross.T @ solved[:, :-1])
    values = np.maximum(values, 0)
    z = vectors.T @ (products[trend] - cross.T @ solved[:, -1])
    trials = fit.gram[trend[0], trend[0]] * STIFFNESS[:, None]
    total = dictionary.y @ dictionary.y + cells.within - products[rest] @ solved[:, -1]
    left = np.maximum(total - np.sum(z**2 / (values + trials), axis=1), 10 * EXACT * cells.weight.sum())
    stiffness = trials[np.argmin((cells.n - len(rest)) * np.log(left) + np.log1p(values / trials).sum(axis=1)), 0]
    return fit if stiffness == fit.stiffness else KnotFit(dictionary, fit.style, fit.features, stiffness)


def refitted(fit: KnotSpline, cells: Cells, response: Response) -> tuple[KnotSpline, Step]:
    """The same knots, with the coefficients that suit the response. The trend keeps its share of shrinkage."""
    if response.loss.is_quadratic:  # the search has found them
        beta = fit.beta * cells.scale
        beta[0] += cells.centre + response.mean
        step = Step.of_least_squares(beta, fit.rss * cells.scale**2, response.n, fit.df)
        return fit._replace(beta=beta, rss=step.deviance), step
    columns = fit.columns(cells.u)
    information = response.information(np.full(len(cells), response.mean)).sum() / response.weights.sum()
    priors = np.where(fit.features["kind"] == CORNER, 1e-4, 1)  # a sharp turn takes large slopes that cancel
    priors = np.r_[np.zeros(len(columns) - len(priors)), priors]
    ridge = fit.ridge * information + priors * (np.ptp(columns, axis=1) / LINK_SIZE) ** 2
    newton = Newton(Matrix.of(columns), response)
    found = newton.fit(Ridge(np.arange(len(ridge)), ridge), newton.null)
    return fit._replace(ridge=ridge, beta=found.coefficients, rss=found.deviance), Step.of(response, found, fit.df)
