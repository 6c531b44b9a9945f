"""`mixture`: Gaussian mixtures with 1, 2, … components."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, snap
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Message
from penalize_cli.data.errors import InputError
from penalize_cli.data.options import option
from penalize_cli.data.text import plural
from penalize_cli.data.ties import distinct, point_mass_warnings, rounding_notes, rounding_step
from penalize_cli.families.criteria import likelihood_rules
from penalize_cli.families.family import OWN, Family, FamilyOptions
from penalize_cli.models.path import ModelPath, Shapes, Traits
from penalize_cli.report.content import Chart, Estimate, Series
from penalize_cli.solvers.em import Search, free_parameters

COVARIANCES = ("full", "tied", "diag", "spherical")
MAX_ROWS = 200_000
MAX_COLUMNS = 200


@dataclass(frozen=True)
class MixtureOptions(FamilyOptions):
    covariance: str = option("full", "mixture: of each component.", "C", choices=COVARIANCES, panel=OWN)
    restarts: int = option(1, "mixture: fresh starts for each size.", "N", between=(0, 1000), panel=OWN)


def _narrowest(column: Column) -> tuple[float, float, list[Message]]:
    """The least standard deviation of a component along a column, its rounding step, and any warning.

    At half a rounding step, components gain nothing by sitting on the rounded values. Without rounding,
    the floor keeps one from closing in on a few rows, and vanishes as rows are added.
    """
    values, counts = distinct(column.values)
    step = rounding_step(values, counts)
    floor = step / 2 or np.median(np.diff(values)) * np.sqrt(len(values)) / 2
    if floor < 2e-6 * column.values.std():
        raise InputError(
            f'column "{column.name}" runs from {values[0]:g} to {values[-1]:g}, too far beyond its usual spacing '
            "for a covariance to be computed; take its logarithm, or blank the values that stand for missing ones"
        )
    return floor, step, point_mass_warnings(column.name, values, counts)


def _least_constant(parameters: int, n: int) -> float:
    """What each of an idle component's parameters gains by chance.

    In a regular model that is 1/(2n). A component is also free to choose its place, which is worth about
    log log n more. The last fits of a list gain less, since the best places are taken and EM misses others.
    """
    return float(parameters / 2 + np.log(np.log(n))) / (parameters * n)


def mixture(data: Data, size: int, options: MixtureOptions) -> ModelPath:
    x, n, form = data.matrix, data.n, options.covariance
    d = x.shape[1]
    if n > MAX_ROWS or d > MAX_COLUMNS:
        raise InputError(f"mixture is limited to {MAX_ROWS:,} rows and {MAX_COLUMNS} columns; sample or choose fewer")
    components = np.arange(1, size + 1)
    dimension = free_parameters(form, components, d)
    room = (dimension <= n * (1 if form == "full" else max(1, d / 3))) & (3 * components <= n)
    components, dimension = components[room], dimension[room]
    if len(components) < min(size, 3):
        raise InputError(
            f"too few rows: {n} cannot fit three components with {form} covariances in {plural(d, 'column')}; "
            "use fewer columns, or a leaner `covariance` such as diag or spherical"
        )
    floors, steps, doubts = zip(*map(_narrowest, data.x), strict=True)
    centre, scale = x.mean(axis=0), x.std(axis=0)
    coarse = {c.name: step for c, step, sd in zip(data.x, steps, scale, strict=True) if step > 0.05 * sd}
    search = Search(snap((x - centre) / scale), snap(np.array(floors) / scale) + 1e-9, form, options.seed)
    fits = search.best_fits(len(components), options.restarts)
    contrast = np.array([fit.nll for fit in fits]) + np.log(scale).sum()
    rules = likelihood_rules(contrast, dimension, n)

    def memberships(i: int) -> Array:
        """A column for each component, the largest first."""
        shares = search.memberships(fits[i])
        return shares[:, np.argsort(-shares.sum(axis=0), kind="stable")]

    def describe(i: int) -> dict[str, Any]:
        shares = memberships(i)
        means = shares.T @ x / np.maximum(shares.sum(axis=0), 1e-300)[:, None]
        clusters = [{"label": k + 1, "weight": shares[:, k].mean(), "mean": means[k]} for k in range(i + 1)]
        return {"components": i + 1, "covariance": form, "clusters": clusters}

    def estimate(i: int) -> Estimate:
        shares = memberships(i)
        labels = shares.argmax(axis=1)
        columns = [Column("row", data.rows), Column("label", labels + 1)]
        columns += [Column(f"probability_{k + 1}", share) for k, share in enumerate(shares.T)]
        return Estimate(columns, _chart(data, labels))

    def predict(points: Array | None, which: Array) -> Array:
        z = ((x if points is None else points) - centre) / scale
        return np.array([search.density(fits[i], z) for i in which]) / scale.prod()

    return ModelPath(
        [plural(count, "component") for count in components.tolist()],
        dimension,
        contrast,
        Shapes.of("D", dimension, K=components),
        n,
        describe,
        sweep=lambda x: predict(x, np.arange(len(fits))),
        estimate=estimate,
        criteria=rules | {"icl": rules["bic"] + [fit.uncertainty for fit in fits]},
        traits=Traits(
            optimised=True,
            exhausted=not room.all(),
            least_constant=_least_constant(dimension[1] - dimension[0], n),
        ),
        doubts=[
            *rounding_notes(coarse, "no component is narrower than half a step"),
            *(doubt.warned() for part in doubts for doubt in part),
        ],
    )


def _chart(data: Data, labels: Array) -> Chart:
    x, names = data.matrix, [column.name for column in data.x]
    if x.shape[1] == 1:
        x, names = np.column_stack([x, labels + 1]), [*names, "label"]
    elif x.shape[1] > 2:
        x = (x - x.mean(axis=0)) / x.std(axis=0)
        x, names = x @ np.linalg.eigh(x.T @ x)[1][:, ::-1], ["first principal component", "second principal component"]
    return Chart("Clusters", names[0], names[1], [Series("points", x[:, 0], x[:, 1], z=labels)])


FAMILIES = {"mixture": Family(mixture, "clusters", MixtureOptions, start=15, cap=60, limit=200)}
