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
from penalize_cli.regression.solvers.knots.fit import KnotSpline
from penalize_cli.regression.solvers.knots.search import PATIENCE, refitted, search
from penalize_cli.selection.family import Family, FamilyOptions
from penalize_cli.solvers.matrix import solve

CELLS = 2048
SHAPE = "1.5 D + log(count)"
NOUNS = {JUMP: "jump", CORNER: "corner", BUMP: "bump"}


def free_knot(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    curve = SearchedCurve(data, CELLS, options.rho)
    cells = curve.cells
    pooled = curve.response.pooled(cells.starts)
    found = undominated(search(cells, size), lambda fit: (fit.shape, fit.rss))
    pairs = undominated([refitted(fit, cells, pooled) for fit in found], lambda pair: (pair[0].shape, pair[0].rss))
    fits, steps = zip(*pairs, strict=True)
    shape, deviance, df = np.array([(fit.shape, fit.rss, fit.df) for fit in fits]).T
    path = curve.path(
        steps,
        Shapes.of(SHAPE, shape),
        lambda i: _variance(fits[i], cells, pooled),
        labels=list(map(_label, fits)),
        parameters=lambda i: _parameters(fits[i], cells),
        model=lambda i: _pieces(fits[i], cells),
    )
    is_cut_short = len(fits[settled(deviance, df, shape, data.size)].sizes) > size - PATIENCE and size < data.size
    return path.noting(warning("at-edge.features", most=size)) if is_cut_short else path


def _pieces(fit: KnotSpline, cells: Cells) -> Pieces:
    """Each piece is the polynomial through the spline's values at points inside it."""
    knots = fit.knots
    terms = fit.style.degree + 1
    local = (np.arange(terms) + 0.5) / terms
    values = fit.beta @ fit.columns((knots[:-1] + np.outer(local, np.diff(knots))).ravel())
    coefficients = np.linalg.solve(np.vander(local, increasing=True), values.reshape(terms, -1))
    return Pieces(cells.origin, cells.span, knots, coefficients.T)


def _variance(fit: KnotSpline, cells: Cells, pooled: Response) -> Array:
    """At the cells, of the spline taken as linear in its coefficients and in the places of corners and bumps."""
    values = fit.columns(cells.u)
    slopes = feature_slopes(fit.features, fit.sizes, cells.u)
    columns = np.concatenate([values, slopes])
    curvature = pooled.loss.information(pooled.y, pooled.loss.mean(fit.beta @ values + pooled.offset))
    white = cells.whiten(columns * np.sqrt(curvature))
    information = white @ white.T + np.diag(np.pad(fit.ridge, (0, len(slopes))))
    return np.sum(columns * solve(information, columns), axis=0).clip(0)


def _label(fit: KnotSpline) -> str:
    kinds = fit.features["kind"]
    counts = [plural(int(count), NOUNS[kind]) for kind, count in enumerate(np.bincount(kinds)) if count]
    trends = {0: [], 1: ["line"], 3: [f"trend of {fit.df - PARAMETERS[kinds].sum():.1f} df"]}
    return ", ".join(trends[fit.style.degree] + counts) or "constant"


def _parameters(fit: KnotSpline, cells: Cells) -> dict[str, Any]:
    """A jump's size is its height, a corner's the change of slope, and a bump's its height over 4 × width of x."""
    features = [
        {
            "feature": NOUNS[kind],
            "at": cells.origin + cells.span * at,
            "size": size / cells.span if kind == CORNER else size,
            "width": 4 * width * cells.span if kind == BUMP else None,
        }
        for (kind, at, width), size in zip(fit.features.tolist(), fit.sizes, strict=True)
    ]
    return {
        "degree": fit.style.degree,
        "knots": (cells.origin + cells.span * fit.knots[1:-1]).tolist(),
        "features": sorted(features, key=lambda feature: feature["at"]),
    }


FAMILIES = {
    "free-knot": Family(
        free_knot, "curve", start=100, cap=100, limit=400, rows_each=1, losses=ExponentialFamily, whitens=True
    )
}
