"""`free-knot`: a spline with jumps, corners and bumps where the data put them."""

from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import warning
from penalize_cli.data.text import plural
from penalize_cli.losses import ExponentialFamily
from penalize_cli.losses.response import Response
from penalize_cli.models.curves import Pieces
from penalize_cli.models.path import ModelPath, Shapes
from penalize_cli.regression.families.searched import SearchedCurve, settled, undominated
from penalize_cli.regression.solvers.cells import Cells
from penalize_cli.regression.solvers.knots.features import BUMP, CORNER, JUMP, PARAMETERS, feature_slopes
from penalize_cli.regression.solvers.knots.search import PATIENCE, Candidate, search
from penalize_cli.selection.family import Family, FamilyOptions
from penalize_cli.solvers.matrix import Matrix, solve
from penalize_cli.solvers.newton import Newton
from penalize_cli.solvers.penalties import Ridge

CELLS = 2048
SHAPE = "1.5 D + log(count)"
NOUNS = {JUMP: "jump", CORNER: "corner", BUMP: "bump"}
LINK_SIZE = 5  # the prior size of a feature in logits or log rates, which keeps it finite over a run of zeros


def free_knot(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    curve = SearchedCurve(data, CELLS, options.rho)
    cells = curve.cells
    pooled = curve.response.pooled(cells.starts)
    fits = undominated(search(cells, size))
    fits = undominated(
        [_in_units(fit, cells) if data.loss.is_quadratic else _refit(fit, cells, pooled) for fit in fits]
    )
    shape, deviance, df = np.array([(fit.shape, fit.rss, fit.df) for fit in fits]).T
    path = curve.path(
        [_label(fit) for fit in fits],
        Shapes.of(SHAPE, shape),
        df,
        deviance,
        lambda i: _parameters(fits[i], cells),
        lambda i: _pieces(fits[i], cells),
        lambda i: _variance(fits[i], cells, pooled),
    )
    is_cut_short = len(fits[settled(deviance, df, shape, data.size)].sizes) > size - PATIENCE and size < data.size
    return path.noting(warning("at-edge.features", most=size)) if is_cut_short else path


def _in_units(fit: Candidate, cells: Cells) -> Candidate:
    beta = fit.beta * cells.scale
    beta[0] += cells.centre
    return fit._replace(beta=beta, rss=fit.rss * cells.scale**2)


def _refit(fit: Candidate, cells: Cells, pooled: Response) -> Candidate:
    """The same knots, with the coefficients that maximise the likelihood. The trend keeps its share of shrinkage."""
    columns = fit.basis.columns(cells.u)
    information = pooled.information(np.full(len(cells), pooled.mean)).sum() / pooled.weights.sum()
    priors = np.where(fit.basis.features["kind"] == CORNER, 1e-4, 1)  # a sharp turn takes large slopes that cancel
    priors = np.r_[np.zeros(len(columns) - len(priors)), priors]
    ridge = fit.basis.ridge * information + priors * (np.ptp(columns, axis=1) / LINK_SIZE) ** 2
    newton = Newton(Matrix.of(columns), pooled)
    found = newton.fit(Ridge(np.arange(len(ridge)), ridge), newton.null)
    return fit._replace(basis=fit.basis._replace(ridge=ridge), beta=found.coefficients, rss=found.deviance)


def _pieces(fit: Candidate, cells: Cells) -> Pieces:
    """Each piece is the polynomial through the spline's values at points inside it."""
    knots = fit.basis.knots
    terms = fit.basis.style.degree + 1
    local = (np.arange(terms) + 0.5) / terms
    values = fit.beta @ fit.basis.columns((knots[:-1] + np.outer(local, np.diff(knots))).ravel())
    coefficients = np.linalg.solve(np.vander(local, increasing=True), values.reshape(terms, -1))
    return Pieces(cells.origin, cells.span, knots, coefficients.T)


def _variance(fit: Candidate, cells: Cells, pooled: Response) -> Array:
    """At the cells, of the spline taken as linear in its coefficients and in the places of corners and bumps."""
    values = fit.basis.columns(cells.u)
    slopes = feature_slopes(fit.basis.features, fit.sizes, cells.u)
    columns = np.concatenate([values, slopes])
    curvature = pooled.loss.information(pooled.y, pooled.loss.mean(fit.beta @ values + pooled.offset))
    white = cells.whiten(columns * np.sqrt(curvature))
    information = white @ white.T + np.diag(np.pad(fit.basis.ridge, (0, len(slopes))))
    return np.sum(columns * solve(information, columns), axis=0).clip(0)


def _label(fit: Candidate) -> str:
    kinds = fit.basis.features["kind"]
    counts = [plural(int(count), NOUNS[kind]) for kind, count in enumerate(np.bincount(kinds)) if count]
    trends = {0: [], 1: ["line"], 3: [f"trend of {fit.df - PARAMETERS[kinds].sum():.1f} df"]}
    return ", ".join(trends[fit.basis.style.degree] + counts) or "constant"


def _parameters(fit: Candidate, cells: Cells) -> dict[str, Any]:
    """A jump's size is its height, a corner's the change of slope, and a bump's its height over 4 × width of x."""
    features = [
        {
            "feature": NOUNS[kind],
            "at": cells.origin + cells.span * at,
            "size": size / cells.span if kind == CORNER else size,
            "width": 4 * width * cells.span if kind == BUMP else None,
        }
        for (kind, at, width), size in zip(fit.basis.features.tolist(), fit.sizes, strict=True)
    ]
    return {
        "degree": fit.basis.style.degree,
        "knots": (cells.origin + cells.span * fit.basis.knots[1:-1]).tolist(),
        "features": sorted(features, key=lambda feature: feature["at"]),
    }


FAMILIES = {
    "free-knot": Family(
        free_knot, "curve", start=100, cap=100, limit=400, rows_each=1, losses=ExponentialFamily, whitens=True
    )
}
