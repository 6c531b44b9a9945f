"""Smoothers that average nearby rows: `knn`, `nadaraya-watson` and `local-linear`."""

from functools import partial

import numpy as np

from penalize_cli.data.arrays import Array, thinned_range
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.data.progress import track
from penalize_cli.data.text import plural
from penalize_cli.losses.base import gcv
from penalize_cli.models.curves import Pieces
from penalize_cli.models.function import Function
from penalize_cli.models.path import ModelPath
from penalize_cli.models.predictors import Local, Neighbours
from penalize_cli.regression.families.candidates import SPARE_ROWS, smoothers_path
from penalize_cli.regression.solvers.local import LocalSmoother
from penalize_cli.regression.solvers.nodes import pooled_nodes, standardised_nodes
from penalize_cli.regression.solvers.paths import Step
from penalize_cli.selection.family import WHOLE_LIST, Family, FamilyOptions
from penalize_cli.terms.neighbourhoods import nearest_means

KNN_ROWS = 20_000
REACHES = (250, 2000, np.inf)  # the largest k of each try, with thousands of rows
LOCAL_ROWS = 5000  # with several predictors; one is pooled instead
LOCAL_PREDICTORS = 20
STEP = 1.12  # between bandwidths: the risk is flat enough near its least that half a step costs under 1%
NONE = np.empty(0)  # of coefficients: a step is known by its k or its bandwidth
PER_BANDWIDTH = 30  # points of a saved curve: its chords then stray by about 10⁻⁴ of a wiggle


def knn(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """The mean of the k nearest rows, in standardised units. Rows that share their x come in together."""
    nodes = standardised_nodes(data, KNN_ROWS, "knn")
    every = thinned_range(1, data.size, dense=40)[::-1]
    for most in REACHES if data.size > 10 * REACHES[0] else [np.inf]:
        ks = every[every <= most]
        around = partial(nearest_means, nodes=nodes.x, values=nodes.y, weights=nodes.weight, counts=nodes.counts, ks=ks)
        trace = np.zeros(len(ks))
        rss = np.full(len(ks), nodes.within)
        for i, (weights, means) in enumerate(track(around(nodes.x), len(nodes.x), "rows")):
            trace += nodes.weight[i] / weights
            rss += nodes.weight[i] * (nodes.y[i] - means) ** 2
        # Larger neighbourhoods cost more to find, and are left out once they are plainly too smooth.
        best = np.argmin(gcv(rss, trace, data.size))
        if len(ks) == len(every) or (3 * trace[0] < trace[best] and trace[0] < (options.max_dim or np.inf) / 3):
            break

    def sweep(steps: list[Step], x: Array) -> Array:
        places = np.isin(ks, [step.strength for step in steps])
        return np.array([means[places] for _, means in around(nodes.coding(x))]).T + nodes.centre

    return smoothers_path(
        data,
        [Step.of_least_squares(NONE, rss[i], data.size, trace[i], strength=k) for i, k in enumerate(ks.tolist())],
        options.max_dim,
        lambda step: plural(int(step.strength), "neighbour"),
        lambda step: {"n_neighbors": step.strength},
        lambda step: Neighbours(
            nodes.coding, nodes.x, nodes.y + nodes.centre, nodes.weight, nodes.counts, int(step.strength)
        ),
        sweep=sweep,
        doubts=nodes.doubts,
    )


def local_curve(smoother: LocalSmoother, h: float) -> Pieces:
    """The fit to one predictor, exact at the nodes and drawn finely between them."""
    nodes = smoother.nodes
    u = np.union1d(nodes.x[:, 0], np.linspace(0, 1, int(np.clip(PER_BANDWIDTH / h, 50, 5000))))
    return Pieces.through(nodes.coding.means[0], nodes.scales[0], u, smoother.at(h, u[:, None]) + nodes.centre)


def local_variance(smoother: LocalSmoother, h: float) -> Pieces:
    """Of the fit to one predictor, over σ². The diagonal of A exceeds that of AAᵀ by about the squared bias."""
    nodes = smoother.nodes
    return Pieces.through(nodes.coding.means[0], nodes.scales[0], nodes.x[:, 0], smoother.leverage(h) / nodes.weight)


def local(degree: int, data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """A Gaussian kernel's local mean or local plane. Several predictors share a standardised bandwidth."""
    if data.is_curve:
        nodes = pooled_nodes(data, max(size, 1000) // 2)
    else:
        nodes = standardised_nodes(data, LOCAL_ROWS, "with several predictors, a local smoother")
    if nodes.x.shape[1] > LOCAL_PREDICTORS:
        raise InputError(f"a local smoother takes at most {LOCAL_PREDICTORS} predictors; try `family=ridge`")
    smoother = LocalSmoother(nodes, degree)
    widest = 2 * np.ptp(nodes.x, axis=0).max()
    narrowest = 0.3 * nodes.spacing()
    widths = np.geomspace(widest, narrowest, min(150, int(np.log(widest / narrowest) / np.log(STEP)) + 2))
    fits = {h: smoother.smooth(h) for h in track(widths, len(widths), "bandwidths")}

    def model(step: Step) -> Function:
        if data.is_curve:
            return local_curve(smoother, step.strength)
        return Local(nodes.coding, nodes.x, nodes.y + nodes.centre, nodes.weight, step.strength, degree)

    unit, suffix = (nodes.scales[0], "") if len(nodes.scales) == 1 else (1, " sd")
    return smoothers_path(
        data,
        [Step.of_least_squares(NONE, fit.rss, data.size, fit.trace, fit.square, h) for h, fit in fits.items()],
        options.max_dim,
        lambda step: f"h = {step.strength * unit:.4g}{suffix}",
        lambda step: {"bandwidth": step.strength * nodes.scales},
        model,
        (lambda step: local_variance(smoother, step.strength)) if data.is_curve else None,
        lambda steps, x: np.array([smoother.at(step.strength, nodes.place(x)) for step in steps]) + nodes.centre,
        reaches_rows=len(nodes.x) < SPARE_ROWS,
        doubts=nodes.doubts,
    )


FAMILIES = {
    "knn": Family(knn, "predictors", **WHOLE_LIST),
    "nadaraya-watson": Family(partial(local, 0), "predictors", start=1000, cap=2000, rows_each=1),
    "local-linear": Family(partial(local, 1), "predictors", start=1000, cap=2000, rows_each=1),
}
