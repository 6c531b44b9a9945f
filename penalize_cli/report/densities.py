"""A selected density or mixture, as columns and as a chart."""

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import note
from penalize_cli.data.text import listing
from penalize_cli.models.convolution import MOST_CELLS
from penalize_cli.models.densities import GridDensity, Histogram
from penalize_cli.models.function import Function
from penalize_cli.models.kernel_density import KernelDensity
from penalize_cli.models.mixture import Mixture
from penalize_cli.report.content import Chart, Estimate, Series
from penalize_cli.terms.binning import mesh

MOST_ROWS = 20_000  # that are drawn, or at which a density is summed
MOST_NAMED = 12  # clusters in a legend, or columns on an axis


def density_estimate(data: Data, density: Function, n: int) -> Estimate:
    """In its bins, on a grid or, where none fits, at the rows. `n` is the count of those it came from."""
    if isinstance(density, Mixture):
        return _clusters(data, density)
    if isinstance(density, Histogram):
        (x,) = data.x
        edges = density.edges
        counts = np.rint(density.heights * np.diff(edges) * n).astype(int)
        ends = [Column("left", edges[:-1], x.kind), Column("right", edges[1:], x.kind)]
        tops = np.pad(np.repeat(density.heights, 2), 1)
        bars = Series("line", np.repeat(edges, 2), tops, ends=np.array([0 * tops, tops]))
        chart = Chart("Histogram", x.name, "density", [bars])
        return Estimate([*ends, Column("count", counts), Column("density", density.heights)], [chart])
    data = data.take(evenly(data.n, MOST_ROWS))
    if isinstance(density, KernelDensity):
        if not (grid := density.on_grid()):
            values = Column("density", density.compressed(MOST_ROWS).summed(data.matrix))
            at_rows = note("density-at-rows", cells=MOST_CELLS, rows=data.n)
            return Estimate([Column("row", data.rows), *data.x, values], [], [at_rows])
        density = grid
    assert isinstance(density, GridDensity)
    points = [column.holding(at) for column, at in zip(data.x, mesh(density.axes), strict=True)]
    return Estimate([*points, Column("density", density.values.ravel())], [_chart(data, density)])


def _chart(data: Data, density: GridDensity) -> Chart:
    """The first one or two variables, without the far tails."""
    values = density.margin(0, 1)
    shown = []
    in_view = np.ones(data.n, bool)
    for j, (column, axis) in enumerate(zip(data.x[:2], density.axes, strict=False)):
        heights = density.margin(j)
        running = np.r_[0, np.cumsum(np.diff(axis) * (heights[1:] + heights[:-1]))]
        low, high = np.interp([0.02, 0.98], running / running[-1], axis)
        middle = (low + high) / 2
        reach = np.inf if density.support.periodic[j] else 0.8 * (high - low)
        inside = np.abs(axis - middle) <= reach
        values = values.compress(inside, axis=j)
        in_view &= np.abs(column.values - middle) <= reach
        shown.append(column.holding(axis[inside]))
    x, *y = shown
    if not y and (at := x.as_axis()) is not None:
        return Chart("Density", x.name, "density", [Series("line", at, values)])
    from contourpy import contour_generator

    contours = contour_generator(x.values, y[0].values, values.T, line_type="ChunkCombinedNan")
    lines = (contours.lines(level)[0][0] for level in values.max() * np.linspace(0.1, 0.85, 6))
    drawn = (xy.T for xy in lines if xy is not None)
    rings = [Series("line", across, up, group=0, is_sketched=k % 3 == 0) for k, (across, up) in enumerate(drawn)]
    rows = Series("points", data.x[0].values[in_view], data.x[1].values[in_view], is_sketched=False)
    return Chart(f"Density of {y[0].name} and {x.name}", x.name, y[0].name, [rows, *rings])


def _clusters(data: Data, mixture: Mixture) -> Estimate:
    predicted = mixture.columns(data.matrix)
    names = [column.name for column in data.x]
    columns = [Column("row", data.rows), *(Column(*item) for item in predicted.items() if item[0] != "density")]
    shown = evenly(data.n, MOST_ROWS)
    x = data.take(shown).matrix
    labels = predicted["label"][shown]

    def series(k: int, a: Array, b: Array) -> Series:
        name = f"{k + 1} ({mixture.weights[k]:.0%})" if k < MOST_NAMED else ""
        return Series("points", a, b, name, group=k)

    def scatter(plane: Array, *axes: str) -> Chart:
        return Chart("Clusters", axes[0], axes[1], [series(k - 1, *plane[labels == k].T) for k in np.unique(labels)])

    if len(names) <= 2:
        return Estimate(columns, [scatter(np.column_stack([x, labels])[:, :2], *names, "label")])
    scale = np.where(np.ptp(x, axis=0), x.std(axis=0), 1)
    z = (x - x.mean(axis=0)) / scale
    means = (mixture.means - x.mean(axis=0)) / scale
    loadings = np.linalg.eigh(z.T @ z)[1][:, :-3:-1]
    leading = (listing([names[j] for j in np.argsort(-np.abs(axis))[:2]]) for axis in loadings.T)
    plane = scatter(z @ loadings, *(f"PC {i}, led by {text}" for i, text in enumerate(leading, 1)))
    telling = np.sort(np.argsort(-mixture.weights @ means**2)[:MOST_NAMED])
    profiles = [series(k, mean[telling], np.arange(len(telling))) for k, mean in enumerate(means)]
    told = [names[j] for j in telling]
    centres = Chart("Cluster means", "standard deviations from the mean", "", profiles, categories=told)
    return Estimate(columns, [plane, centres])
