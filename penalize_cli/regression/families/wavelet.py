"""`wavelet`: hard thresholding as model selection, with a shape that pays for the search at each level."""

from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, warning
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
from penalize_cli.regression.solvers.wavelets import Transform
from penalize_cli.selection.criteria import least_squares_rules
from penalize_cli.selection.family import WHOLE_LIST, Family, FamilyOptions

WAVELETS = ("haar", "sym4", "sym8")  # for jumps, for corners and peaks, for waves
CELLS = 8192
CONSTANTS = 2.0 ** (-np.arange(150) / 3)  # over the largest squared coefficient, down to rounding error
NEIGHBOURS = 8  # cells, over which weights that follow x smoothly are about equal
MOST_WASTE = 4  # on the variance: by then the threshold has doubled
SHAPE = "Σ Dⱼ (2 + log(nⱼ/Dⱼ))"


def wavelet(data: Data, size: int, options: FamilyOptions, rho: float = 0.0) -> ModelPath:
    """The contrast and the dimension are means over the shifts of a basis, and the curve is the mean of their fits."""
    data = data.sorted()
    response, n = Response.of(data), data.size
    cells, doubts = cells_of(data, response, CELLS, rho)
    transforms, models = {name: Transform(cells, name) for name in WAVELETS}, []
    for name, transform in transforms.items():
        for constant in transform.largest * CONSTANTS:
            kept = transform.kept(constant)
            if transform.totals(kept)[2] > min(size, n / 2):
                break
            models.append((name, kept))
    shape, rss, dimension = np.array([transforms[name].totals(kept) for name, kept in models]).T
    order = undominated(shape, rss)
    models, shape, dimension = [models[i] for i in order], shape[order], dimension[order]
    rss = (rss[order] + cells.within) * cells.scale**2

    def model(i: int) -> Pieces:
        fitted = transforms[models[i][0]].fitted(models[i][1])
        return Pieces.through(cells.origin, cells.span, cells.u, cells.centre + cells.scale * fitted)

    def variance(i: int) -> Pieces:
        error = transforms[models[i][0]].error(models[i][1]) + 1 / cells.weight.sum()
        return Pieces.through(cells.origin, cells.span, cells.u, as_if_independent(error, rho))

    def parameters(i: int) -> dict[str, Any]:
        return {"wavelet": models[i][0]}

    best = settled(rss, dimension, shape, n)
    noise = rss[best] / (n - dimension[best])
    labels = [
        f"{round(d, 1):g} {name} coefficients" if d > 1 else "constant"
        for d, (name, _) in zip(dimension, models, strict=True)
    ]
    criteria = least_squares_rules(rss / n, dimension, n, noise)
    doubts = judged(doubts, noise, cells) + _uneven(cells.weight)
    return ModelPath(
        labels,
        dimension,
        rss / n,
        Shapes.of(SHAPE, shape),
        n,
        parameters,
        model,
        variance,
        None,
        criteria,
        Mallows(noise / n),  # each step of a search gains less than the last, so no slope can be read
        "complete",
        searched_resolution(noise, rss, response),
        doubts,
    )


def _uneven(weight: Array) -> list[Doubt]:
    """A coefficient is an unweighted sum, so one light row drowns its heavy neighbours."""
    runs = np.resize(weight, (max(len(weight) // NEIGHBOURS, 1), NEIGHBOURS))
    waste = float(np.median(runs.mean(axis=1) * (1 / runs).mean(axis=1)))
    return [warning("unexplained-noise.wavelet", waste=waste)] * (waste > MOST_WASTE)


FAMILIES = {"wavelet": Family(wavelet, "curve", **WHOLE_LIST, whitens=True)}
