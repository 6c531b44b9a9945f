"""`free-knot`: a spline with jumps, corners and bumps where the data put them."""

from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import warning
from penalize_cli.data.text import plural
from penalize_cli.losses.response import Response
from penalize_cli.models.calibrations import Mallows
from penalize_cli.models.curves import Pieces
from penalize_cli.models.path import ModelPath, Shapes
from penalize_cli.regression.families.searched import (
    as_if_independent,
    cells_of,
    judged,
    searched_resolution,
    settled,
    undominated,
)
from penalize_cli.regression.solvers.cells import Cells
from penalize_cli.regression.solvers.knots.fit import Spline
from penalize_cli.regression.solvers.knots.search import PATIENCE, Found, search
from penalize_cli.selection.criteria import least_squares_rules, likelihood_rules
from penalize_cli.selection.family import Family, FamilyOptions
from penalize_cli.solvers.matrix import Matrix, solve
from penalize_cli.solvers.newton import Newton
from penalize_cli.solvers.penalties import Ridge
from penalize_cli.terms.features import BUMP, CORNER, JUMP, PARAMETERS, feature_slopes

CELLS = 2048
SHAPE = "1.5 D + log(count)"
NOUNS = {JUMP: "jump", CORNER: "corner", BUMP: "bump"}
LINK_SIZE = 5  # the prior size of a feature in logits or log rates, which keeps it finite over a run of zeros


def free_knot(data: Data, size: int, options: FamilyOptions, rho: float = 0.0) -> ModelPath:
    data = data.sorted()
    response, n = Response.of(data), data.size
    (cells, doubts), law = cells_of(data, response, CELLS, rho), response.likelihood
    fits = search(cells, size)
    fits = [fits[i] for i in undominated(*np.array([(fit.shape, fit.rss) for fit in fits]).T)]
    if law.is_bounded:
        pooled = response.pooled(cells.starts)
        fits = [_under_likelihood(fit, cells, pooled) for fit in fits]
        fits = [fits[i] for i in undominated(*np.array([(fit.shape, fit.rss) for fit in fits]).T)]
    else:
        fits = [_in_units(fit, cells) for fit in fits]
    shape, deviance, df = np.array([(fit.shape, fit.rss, fit.df) for fit in fits]).T

    def model(i: int) -> Pieces:
        return _pieces(fits[i], cells)

    def variance(i: int) -> Pieces:
        information = law.variance(law.mean(fits[i].beta @ fits[i].spline.columns(cells.u)))
        values = as_if_independent(_variance(fits[i], cells, np.sqrt(information)), rho)
        return Pieces.through(cells.origin, cells.span, cells.u, values)

    best = settled(deviance, df, shape, n)
    if law.is_bounded:
        fitted = law.mean(model(best)(data.matrix))
        dispersion, criteria = response.pearson(fitted) / (n - df[best]), likelihood_rules(deviance / n / 2, df, n)
        dispersion = max(dispersion, 1.0)
    else:
        dispersion = deviance[best] / (n - df[best])
        criteria = least_squares_rules(deviance / n, df, n, dispersion)
    cut_short = len(fits[best].spline.features) > size - PATIENCE and size < n
    return ModelPath(
        [_label(fit) for fit in fits],
        df,
        deviance / n,
        Shapes.of(SHAPE, shape),
        n,
        lambda i: _parameters(fits[i], cells),
        model,
        variance,
        criteria=criteria,
        calibration=Mallows(dispersion / n),  # each step of a search gains less than the last, so there is no slope
        ending="complete",
        resolution=searched_resolution(dispersion, deviance, response),
        doubts=judged(doubts, dispersion, cells) + [warning("at-edge.features", most=size)] * cut_short,
    )


def _in_units(fit: Found, cells: Cells) -> Found:
    beta = fit.beta * cells.scale
    beta[0] += cells.centre
    return fit._replace(beta=beta, rss=fit.rss * cells.scale**2)


def _under_likelihood(fit: Found, cells: Cells, pooled: Response) -> Found:
    """The same knots, with the coefficients that maximise the likelihood. The trend keeps its share of shrinkage."""
    spline, columns = fit.spline, fit.spline.columns(cells.u)
    information = pooled.likelihood.variance(np.array(pooled.mean))
    ridge = spline.ridge * information + np.ptp(columns, axis=1) ** 2 / LINK_SIZE**2 * _firmness(spline)
    newton = Newton(Matrix.of(columns), pooled)
    found = newton.fit(Ridge(np.arange(len(ridge)), ridge), newton.null)
    return fit._replace(spline=spline._replace(ridge=ridge), beta=found.coefficients, rss=found.deviance)


def _firmness(spline: Spline) -> Array:
    """Each column's share of the prior on sizes. A sharp turn takes large slopes that cancel, so theirs is slight."""
    weights = np.zeros(len(spline.ridge))
    weights[: spline.style.powers] = 0.01
    weights[len(weights) - len(spline.features) :] = np.where(spline.features["kind"] == CORNER, 1e-4, 1)
    return weights


def _pieces(fit: Found, cells: Cells) -> Pieces:
    """Each piece is the polynomial through the spline's values at points inside it."""
    knots, terms = fit.spline.knots, fit.spline.style.degree + 1
    local = (np.arange(terms) + 0.5) / terms
    values = fit.beta @ fit.spline.columns((knots[:-1] + np.outer(local, np.diff(knots))).ravel())
    coefficients = np.linalg.solve(np.vander(local, increasing=True), values.reshape(terms, -1))
    return Pieces(cells.origin, cells.span, knots, coefficients.T)


def _variance(fit: Found, cells: Cells, root: Array) -> Array:
    """At the cells, of the spline taken as linear in its coefficients and in the places of corners and bumps."""
    features = fit.spline.features
    slopes = feature_slopes(features, fit.beta[len(fit.beta) - len(features) :], cells.u)
    columns = np.concatenate([fit.spline.columns(cells.u), slopes])
    white = cells.whiten(columns * root)
    information = white @ white.T + np.diag(np.pad(fit.spline.ridge, (0, len(slopes))))
    return np.sum(columns * solve(information, columns), axis=0).clip(0)


def _label(fit: Found) -> str:
    features, style = fit.spline.features, fit.spline.style
    counts = [plural(int(count), NOUNS[kind]) for kind, count in enumerate(np.bincount(features["kind"])) if count]
    trend = f"trend of {fit.df - PARAMETERS[features['kind']].sum():.1f} df"
    return ", ".join([("constant", "line", "", trend)[style.degree], *counts][bool(counts) and style.degree == 0 :])


def _parameters(fit: Found, cells: Cells) -> dict[str, Any]:
    """A jump's size is its height, a corner's the change of slope, and a bump's its height over 4 × width of x."""
    features, rows = fit.spline.features, []
    for (kind, at, width), size in zip(features.tolist(), fit.beta[len(fit.beta) - len(features) :], strict=True):
        size, width = size / cells.span if kind == CORNER else size, 4 * width * cells.span if kind == BUMP else None
        rows.append({"feature": NOUNS[kind], "at": cells.origin + cells.span * at, "size": size, "width": width})
    knots = cells.origin + cells.span * fit.spline.knots[1:-1]
    return {
        "degree": fit.spline.style.degree,
        "knots": knots.tolist(),
        "features": sorted(rows, key=lambda row: row["at"]),
    }


FAMILIES = {
    "free-knot": Family(
        free_knot, "curve", start=100, cap=100, limit=400, rows_each=1, any_likelihood=True, whitens=True
    )
}
