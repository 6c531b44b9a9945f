"""The selected kernel density, on a grid that follows the data."""

from dataclasses import dataclass

import numpy as np

from penalize_cli.bandwidth.binning import linear_bins
from penalize_cli.bandwidth.observed import Observed
from penalize_cli.data.arrays import Array, blocks, evenly
from penalize_cli.data.columns import Column
from penalize_cli.data.doubts import Message
from penalize_cli.report.content import Chart, Estimate, Series
from penalize_cli.terms.kernels import Kernel

MOST_CELLS = 4_000_000
DIRECT_WORK = 20_000_000  # rows × cells, above which the rows are binned
MOST_AT_ROWS = 20_000
CELLS_PER_BANDWIDTH = {1: (32, 8, 2, 1), 2: (4, 2, 1)}  # the first that fits; 1 in more dimensions


@dataclass(frozen=True)
class Density:
    observed: Observed
    kernel: Kernel
    covariance: Array

    def _rows(self) -> tuple[Array, Array]:
        """The rows, a column each, with their mirror images beyond any bound; and their weights."""
        columns, mass = [column.values for column in self.observed.data.x], self.observed.mass
        x = columns[0][None] if len(columns) == 1 else np.array(columns)
        mass = np.broadcast_to(1 / x.shape[1], x.shape[1]) if mass is None else mass / mass.sum()
        for j, (low, high) in enumerate(zip(self.observed.lower, self.observed.upper, strict=True)):
            reach, images = self.kernel.reach * np.sqrt(self.covariance[j, j]), [(x, mass)]
            for wall, other in ((low, high), (high, low)):
                points, weights = x, mass
                while np.isfinite(wall) and len(weights):  # between two walls, an image has images
                    near = np.abs(2 * wall - points[j] - np.clip(2 * wall - points[j], low, high)) < reach
                    points, weights = points[:, near], weights[near]
                    points[j] = 2 * wall - points[j]
                    images.append((points, weights))
                    wall, other = other, wall
            if len(images) > 1:
                x, mass = np.hstack([image[0] for image in images]), np.hstack([image[1] for image in images])
        return x, mass

    def at(self, points: Array, rows: tuple[Array, Array] | None = None) -> Array:
        """Summed directly, at points that are the columns of an array."""
        x, mass = rows or self._rows()
        whitening = np.linalg.inv(np.linalg.cholesky(self.covariance))
        x, points = whitening @ (x - x[:, :1]), whitening @ (points - x[:, :1])
        values = np.empty(points.shape[1])
        for part in blocks(len(values), len(mass), 1 << 16):
            squared = np.sum([(a[part, None] - b) ** 2 for a, b in zip(points, x, strict=True)], axis=0)
            values[part] = self.kernel.profile(squared) @ mass
        return values * self.kernel.peak ** len(x) * np.linalg.det(whitening)

    def near(self, points: Array) -> Array:
        """At a few points of one variable; zero beyond its bounds."""
        (x,), mass = self._rows()
        reach, values = 2 * self.kernel.reach * np.sqrt(self.covariance[0, 0]), np.zeros(len(points))
        for i in np.flatnonzero((points >= self.observed.lower) & (points <= self.observed.upper)):
            if len(rows := np.flatnonzero(np.abs(x - points[i]) < reach)):
                values[i] = self.at(points[None, i : i + 1], (x[None, rows], mass[rows]))[0]
        return values

    def on_grid(self) -> tuple[list[Array], Array] | None:
        """The grid's axes, which skip empty stretches, and the density on it. None if it is too large."""
        x, mass = self._rows()
        narrow = 1 / np.sqrt(np.linalg.inv(self.covariance).diagonal())
        for fineness in CELLS_PER_BANDWIDTH.get(len(x), (1,)):
            lines = [self._line(j, x[j], narrow[j] / fineness) for j in range(len(x))]
            if all(lines) and np.prod([float(len(line.cells)) for line in lines if line]) <= MOST_CELLS:
                return self._fill([line for line in lines if line], x, mass)
        return None

    def _line(self, j: int, values: Array, spacing: float) -> "Line | None":
        low, high = self.observed.lower[j], self.observed.upper[j]
        if np.isfinite(high - low):
            spacing = (high - low) / np.ceil((high - low) / spacing)
        origin = low if np.isfinite(low) else high if np.isfinite(high) else float(np.median(values[:1001]))
        margin = int(self.kernel.reach * np.sqrt(self.covariance[j, j]) / spacing) + 2
        parts = [np.unique(np.floor((values[rows] - origin) / spacing)) for rows in blocks(len(values))]
        occupied = np.unique(np.concatenate(parts))
        apart = np.flatnonzero(np.diff(occupied) > 2 * margin)
        firsts, lasts = occupied[np.r_[0, apart + 1]] - margin, occupied[np.r_[apart, -1]] + margin
        if np.sum(lasts - firsts) > MOST_CELLS or np.abs(occupied).max() > 1e15:
            return None
        cells = np.concatenate([np.arange(first, last + 1) for first, last in zip(firsts, lasts, strict=True)])
        return Line(origin, spacing, cells)

    def _fill(self, lines: list["Line"], x: Array, mass: Array) -> tuple[list[Array], Array]:
        axes, shape = ([line.origin + line.spacing * line.cells for line in lines], [len(line.cells) for line in lines])
        if len(mass) * np.prod(shape) <= DIRECT_WORK:
            values = self.at(_mesh(axes), (x, mass)).reshape(shape)
        else:
            spacings, d, counts = np.array([line.spacing for line in lines]), len(lines), np.zeros(shape)
            for rows in blocks(len(mass), cells=max(1 << 20, counts.size)):
                positions = [line.position(values) for line, values in zip(lines, x[:, rows], strict=True)]
                counts += linear_bins(np.array(positions), mass[rows], np.zeros(d), np.ones(d), shape)
            # Binning spreads each row by a variance of spacing²/6, which is taken off the kernel.
            narrower = self.covariance - np.diag(spacings**2 / 6)
            offsets = _mesh([np.fft.fftfreq(size) * size * dx for size, dx in zip(shape, spacings, strict=True)])
            kernel = self.kernel.profile(np.sum(offsets * np.linalg.solve(narrower, offsets), axis=0)).reshape(shape)
            product = np.fft.rfftn(counts) * np.fft.rfftn(kernel / (kernel.sum() * spacings.prod()))
            values = np.fft.irfftn(product, shape, range(d))
            values[values < 1e-13 * values.max()] = 0
        for j, (line, low, high) in enumerate(zip(lines, self.observed.lower, self.observed.upper, strict=True)):
            skips = np.flatnonzero(np.diff(line.cells) > 1)
            np.moveaxis(values, j, 0)[np.r_[skips, skips + 1]] = 0  # so that a skipped stretch integrates to 0
            inside = (axes[j] > low - line.spacing / 2) & (axes[j] < high + line.spacing / 2)
            axes[j], values = axes[j][inside].clip(low, high), values.compress(inside, axis=j)
        return axes, values

    def estimate(self) -> Estimate:
        data = self.observed.data
        if grid := self.on_grid():
            axes, values = grid
            points = [column.holding(at) for column, at in zip(data.x, _mesh(axes), strict=True)]
            return Estimate([*points, Column("density", values.ravel())], self._chart(axes, values))
        data, (x, mass) = data.take(evenly(data.n, MOST_AT_ROWS)), self._rows()
        kept = evenly(len(mass), MOST_AT_ROWS)
        values = self.at(data.matrix.T, (x[:, kept], mass[kept] * mass.sum() / mass[kept].sum()))
        text = f"A grid would have over {MOST_CELLS:,} cells, so the density is given at {data.n:,} of the rows."
        columns = [Column("row", data.rows), *data.x, Column("density", values)]
        return Estimate(columns, notes=[Message("density-at-rows", text)])

    def _chart(self, axes: list[Array], values: Array) -> Chart:
        """The first one or two variables, without the far tails."""
        columns = self.observed.data.x[:2]
        while values.ndim > 2:
            values = np.trapezoid(values, axes[values.ndim - 1])
        rows, shown = [column.values[evenly(len(column.values), 20_000)] for column in columns], []
        for j, column in enumerate(columns):
            low, high = np.quantile(rows[j], [0.02, 0.98])
            margin = 0.25 * (high - low) + 3 * np.sqrt(self.covariance[j, j])
            inside = np.abs(axes[j] - (low + high) / 2) <= (high - low) / 2 + margin
            values, near = (
                values.compress(inside, axis=j),
                np.abs(rows[j] - (low + high) / 2) <= (high - low) / 2 + margin,
            )
            shown.append(column.holding(axes[j][inside]))
            rows = [row[near] for row in rows]
        at = shown[0].as_axis()
        if len(columns) == 1 and at is not None:
            return Chart("Density", columns[0].name, "density", [Series("line", at, values)])
        series = [Series("points", rows[0], rows[1]), Series("contour", shown[0].values, shown[1].values, z=values)]
        return Chart(f"Density of {columns[1].name} and {columns[0].name}", columns[0].name, columns[1].name, series)


@dataclass(frozen=True)
class Line:
    """One axis of the grid: the points origin + spacing × cell."""

    origin: float
    spacing: float
    cells: Array

    def position(self, values: Array) -> Array:
        """Where values lie in `cells`, as fractional indices."""
        starts, cell = np.flatnonzero(np.diff(self.cells, prepend=-np.inf) > 1), (values - self.origin) / self.spacing
        stretch = np.searchsorted(self.cells[starts[1:]], cell) if len(starts) > 1 else 0
        return cell - (self.cells[starts] - starts)[stretch]


def _mesh(axes: list[Array]) -> Array:
    return np.array([axis.ravel() for axis in np.meshgrid(*axes, indexing="ij")])
