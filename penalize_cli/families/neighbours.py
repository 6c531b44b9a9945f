"""Smoothers that average nearby rows: `knn`, `nadaraya-watson` and `local-linear`."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array, blocks, snap, thinned_range
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.data.progress import track
from penalize_cli.data.text import plural
from penalize_cli.families.options import SlopeOptions
from penalize_cli.families.smoothers import linear_smoothers
from penalize_cli.models.path import ModelPath
from penalize_cli.solvers.local import LocalSmoother
from penalize_cli.solvers.nodes import pooled_nodes, standardised_nodes

KNN_ROWS = 20_000
LOCAL_ROWS = 5000  # with several predictors; one is pooled instead
LOCAL_PREDICTORS = 20
STEP = 1.12  # between bandwidths


def knn(data: Data, size: int, options: SlopeOptions) -> ModelPath:
    """The mean of the k nearest rows, in standardised units. Rows that share their x come in together."""
    from scipy.spatial.distance import cdist

    nodes = standardised_nodes(data, KNN_ROWS, "knn")
    ks, sums = thinned_range(1, data.n, dense=40)[::-1], nodes.weight * nodes.y

    def neighbourhoods(points: Array, ks: Array) -> Iterator[tuple[Array, Array]]:
        """For each point, the count and the mean response of its neighbours, at each k."""
        for rows in blocks(len(points), len(nodes.x)):
            for order in np.argsort(snap(cdist(points[rows], nodes.x)), axis=1, kind="stable"):
                counts = np.cumsum(nodes.weight[order])
                last = np.searchsorted(counts, ks)
                yield counts[last], np.cumsum(sums[order])[last] / counts[last]

    trace, rss = np.zeros(len(ks)), np.full(len(ks), nodes.within)
    for i, (counts, means) in enumerate(track(neighbourhoods(nodes.x, ks), len(nodes.x), "rows")):
        trace += nodes.weight[i] / counts
        rss += nodes.weight[i] * (nodes.y[i] - means) ** 2

    def predict(points: Array | None, which: Array) -> Array:
        at = nodes.x if points is None else nodes.place(points)
        fits = np.array([means for _, means in neighbourhoods(at, ks[which])]).T + nodes.centre
        return np.array([nodes.at_rows(fit) for fit in fits]) if points is None else fits

    labels = [plural(k, "neighbour") for k in ks]
    found = linear_smoothers(
        data, labels, (trace, trace, rss), predict, lambda i: {"n_neighbors": ks[i]}, options.max_dim
    )
    return replace(found, notes=nodes.notes)


def local(degree: int, data: Data, size: int, options: SlopeOptions) -> ModelPath:
    """A Gaussian kernel's local mean or local plane. Several predictors share a standardised bandwidth."""
    if len(data.x) == 1 and data.x[0].kind != "text":
        nodes = pooled_nodes(data, max(size, 1000) // 2)
    else:
        nodes = standardised_nodes(data, LOCAL_ROWS, "with several predictors, a local smoother")
    if nodes.x.shape[1] > LOCAL_PREDICTORS:
        raise InputError(f"a local smoother takes at most {LOCAL_PREDICTORS} predictors; try `family=ridge`")
    smoother = LocalSmoother(nodes, degree)
    widest, narrowest = 2 * np.ptp(nodes.x, axis=0).max(), 0.3 * nodes.spacing()
    widths = np.geomspace(widest, narrowest, min(150, int(np.log(widest / narrowest) / np.log(STEP)) + 2))
    fits = [smoother.smooth(h) for h in track(widths, len(widths), "bandwidths")]

    def predict(points: Array | None, which: Array) -> Array:
        if points is None:
            return np.array([nodes.at_rows(fits[i].fitted) for i in which]) + nodes.centre
        return np.array([smoother.at(widths[i], nodes.place(points)) for i in which]) + nodes.centre

    unit, suffix = (nodes.scales[0], "") if len(nodes.scales) == 1 else (1, " sd")
    trace, square, rss = np.array([(fit.trace, fit.square, fit.rss) for fit in fits]).T
    found = linear_smoothers(
        data,
        [f"h = {h * unit:.4g}{suffix}" for h in widths],
        (trace, square, rss),
        predict,
        lambda i: {"bandwidth": widths[i] * nodes.scales},
        options.max_dim,
    )
    return replace(found, notes=nodes.notes)
