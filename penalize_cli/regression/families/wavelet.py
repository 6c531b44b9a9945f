"""`wavelet`: hard thresholding as model selection, with a shape that pays for the search at each level."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, warning
from penalize_cli.models.path import ModelPath, Shapes
from penalize_cli.regression.families.searched import SearchedCurve, undominated
from penalize_cli.regression.solvers.paths import Step
from penalize_cli.regression.solvers.wavelets import Thresholded, Transform
from penalize_cli.selection.family import WHOLE_LIST, Family, FamilyOptions

WAVELETS = ("haar", "sym4", "sym8")  # for jumps, for corners and peaks, for waves
CELLS = 8192
CONSTANTS = 2.0 ** (-np.arange(150) / 3)  # over the largest squared coefficient, down to rounding error
NEIGHBOURS = 8  # cells, over which weights that follow x smoothly are about equal
MOST_WASTE = 4  # on the variance: by then the threshold has doubled
SHAPE = "Σ Dⱼ (2 + log(nⱼ/Dⱼ))"


def wavelet(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """The contrast and the dimension are means over the shifts of a basis, and the curve is the mean of their fits."""
    curve = SearchedCurve(data, CELLS, options.rho)
    cells = curve.cells
    models = []
    for transform in (Transform(cells, name) for name in WAVELETS):
        for constant in transform.largest * CONSTANTS:
            model = transform.thresholded(constant)
            if model.dimension > min(size, data.size / 2):
                break
            models.append(model)
    models = undominated(models, lambda model: (model.shape, model.rss))
    sums = [(model.rss + cells.within) * cells.scale**2 for model in models]
    centre = curve.level + cells.centre
    return curve.path(
        [Step.of_least_squares(m.kept, rss, data.size, m.dimension) for m, rss in zip(models, sums, strict=True)],
        Shapes.of(SHAPE, np.array([model.shape for model in models])),
        lambda i: models[i].transform.error(models[i].kept) + 1 / cells.weight.sum(),
        labels=list(map(_label, models)),
        parameters=lambda i: {"wavelet": models[i].transform.name},
        model=lambda i: curve.through(centre + cells.scale * models[i].transform.fitted(models[i].kept)),
    ).noting(*_uneven(cells.weight))


def _label(model: Thresholded) -> str:
    return f"{round(model.dimension, 1):g} {model.transform.name} coefficients" if model.dimension > 1 else "constant"


def _uneven(weight: Array) -> list[Doubt]:
    """A coefficient is an unweighted sum, so one light row drowns its heavy neighbours."""
    runs = np.resize(weight, (max(len(weight) // NEIGHBOURS, 1), NEIGHBOURS))
    waste = float(np.median(runs.mean(axis=1) * (1 / runs).mean(axis=1)))
    return [warning("unexplained-noise.wavelet", waste=waste)] if waste > MOST_WASTE else []


FAMILIES = {"wavelet": Family(wavelet, "curve", **WHOLE_LIST, whitens=True)}
