"""A regression's fitted values, as columns and as a chart."""

import numpy as np

from penalize_cli.arrays import Array
from penalize_cli.sample import Column, Sample
from penalize_cli.selection import Chart, Estimate, Series


def fitted_estimate(sample: Sample, fitted: Array, label: str) -> Estimate:
    (y,), x = sample.y, sample.x[0]
    columns = [Column("row", sample.rows), *sample.x[: len(sample.x) == 1], y]
    columns += [Column("fitted", fitted), Column("residual", y.values - fitted)]
    if len(sample.x) == 1 and (at := x.as_axis()) is not None:
        order = np.argsort(at)
        series = [Series("points", at, y.values, "data"), Series("line", at[order], fitted[order], label)]
        return Estimate(columns, Chart("Data and fit", x.name, y.name, series))
    ends = np.array([fitted.min(), fitted.max()])
    series = [Series("points", fitted, y.values, "data"), Series("line", ends, ends, label)]
    return Estimate(columns, Chart("Data against fit", f"fitted {y.name}", y.name, series))
