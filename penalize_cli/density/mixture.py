"""`mixture`: Gaussian mixtures with 1, 2, … components."""

from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, snap
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, warning
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import plural
from penalize_cli.data.ties import distinct, point_mass_warnings, rounding_notes, rounding_step
from penalize_cli.density.em import EM, best_fits, free_parameters, product_pairs
from penalize_cli.losses.base import likelihood_rules
from penalize_cli.models.mixture import Mixture
from penalize_cli.models.path import FEWEST_MODELS, ModelPath, Shapes, Slope
from penalize_cli.selection.family import Family, FamilyOptions

MAX_ROWS = 200_000
MAX_COLUMNS = 200
MAX_FEATURES = 30_000_000  # rows × features, which EM holds in memory and passes over a thousand times
MAX_WORK = 1.6e9  # rows × (features + 25 for the exponential) × components²: a minute or two
NOTED_STEP = 0.05  # of a column's standard deviation: finer rounding leaves any likely component free


def mixture(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    x = data.matrix
    n = data.n
    form = options.covariance
    components = _affordable(n, x.shape[1], size, form)
    dimension = free_parameters(form, components, x.shape[1])
    floors, steps, point_masses = zip(*map(_narrowest, data.x), strict=True)
    centre = x.mean(axis=0)
    scale = x.std(axis=0)
    em = EM(np.ascontiguousarray(snap((x - centre) / scale).T), snap(np.array(floors) / scale) + 1e-9, form)
    fits = best_fits(em, len(components), options.restarts, options.seed)
    contrast = np.array([fit.nll for fit in fits]) + np.log(scale).sum()
    criteria = likelihood_rules(contrast, dimension, n)
    criteria["icl"] = criteria["bic"] - [np.log(em.shares(fit.moments).max(axis=0)).mean() for fit in fits]

    def model(i: int) -> Mixture:
        weights, means, covariances = em.parameters(fits[i].moments[np.argsort(-fits[i].moments[:, 0], kind="stable")])
        units = scale**2 if covariances.ndim == 2 else np.outer(scale, scale)
        return Mixture(weights / weights.sum(), centre + scale * means, covariances * units)

    def parameters(i: int) -> dict[str, Any]:
        fit = model(i)
        rows = enumerate(zip(fit.weights, fit.means, fit.deviations, strict=True), 1)
        clusters = [{"label": k, "weight": weight, "mean": mean, "sd": sd} for k, (weight, mean, sd) in rows]
        return {"components": i + 1, "covariance": form, "variables": [c.name for c in data.x], "clusters": clusters}

    coarse = {c.name: step for c, step, sd in zip(data.x, steps, scale, strict=True) if step > NOTED_STEP * sd}
    doubts = rounding_notes(coarse) + [doubt for column in point_masses for doubt in column]
    if form == "full" and len(components) < min(size, FEWEST_MODELS):
        doubts.append(warning("short-list.covariance", count=len(components)))
    return ModelPath(
        [plural(count, "component") for count in components.tolist()],
        dimension,
        contrast,
        Shapes.of("D", dimension, K=components),
        n,
        parameters,
        model,
        criteria=criteria,
        calibration=Slope(least=_least_constant(dimension[1] - dimension[0], n), local_optima=True),
        ending="exhausted" if len(components) < size else "open",
        doubts=doubts,
    )


def _affordable(n: int, d: int, size: int, form: str) -> Array:
    """The numbers of components, up to `size`, that the rows can determine and the machine can fit."""
    if d > MAX_COLUMNS:
        raise InputError(f"mixture is limited to {MAX_COLUMNS} columns, not {d:,}; choose some with `x`")
    features = 1 + d + len(product_pairs(form, d)[0])
    most_rows = min(MAX_ROWS, MAX_FEATURES // features)
    if n > most_rows:
        raise InputError(
            f"mixture is limited to {most_rows:,} rows of {plural(d, 'column')} under `covariance={form}`; "
            "fit a sample of the rows with `save`, and label them all with predict"
        )
    components = np.arange(1, min(size, int(np.sqrt(MAX_WORK / (n * (features + 25))))) + 1)
    # A full covariance needs a row for each parameter. The leaner forms get several from each row's d values.
    most_parameters = n * (1 if form == "full" else max(1, d / 3))
    room = (free_parameters(form, components, d) <= most_parameters) & (3 * components <= n)
    if room.sum() < min(size, 3):
        raise InputError(
            f"too few rows: {n} cannot fit three components with {form} covariances in {plural(d, 'column')}; "
            "use fewer columns, or a leaner `covariance` such as diag or spherical"
        )
    return components[room]


def _narrowest(column: Column) -> tuple[float, float, list[Doubt]]:
    """The least standard deviation of a component along a column, its rounding step, and any warning.

    At half a rounding step, components gain nothing by sitting on the rounded values. Without rounding,
    the floor keeps one from closing in on a few rows, and vanishes as rows are added.
    """
    values, counts = distinct(column.values)
    step = rounding_step(values, counts)
    floor = step / 2 or np.median(np.diff(values)) * np.sqrt(len(values)) / 2
    if floor < 2e-6 * column.values.std():  # its square would be lost in rounding error
        raise InputError(
            f'column "{column.name}" runs from {values[0]:g} to {values[-1]:g}, too far beyond its usual spacing '
            "for a covariance to be computed; take its logarithm, or blank the values that stand for missing ones"
        )
    return floor, step, point_mass_warnings(column.name, values, counts, step)


def _least_constant(parameters: int, n: int) -> float:
    """What each of an idle component's parameters gains by chance.

    In a regular model that is 1/(2n). A component is also free to choose its place, which is worth about
    log log n more. The last fits of a list gain less, since the best places are taken and EM misses others.
    """
    return float(parameters / 2 + np.log(np.log(n))) / (parameters * n)


FAMILIES = {"mixture": Family(mixture, "clusters", start=15, cap=60, limit=200)}
