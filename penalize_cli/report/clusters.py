"""A selected mixture, as columns and as charts."""

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.text import listing
from penalize_cli.models.mixture import Mixture
from penalize_cli.report.content import Chart, Estimate, Series

MOST_DRAWN = 20_000
MOST_NAMED = 12  # clusters in a legend, or columns on an axis


def mixture_estimate(data: Data, mixture: Mixture) -> Estimate:
    predicted = mixture.columns(data.matrix)
    names = [column.name for column in data.x]
    columns = [Column("row", data.rows), *(Column(*item) for item in predicted.items() if item[0] != "density")]
    shown = evenly(data.n, MOST_DRAWN)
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
