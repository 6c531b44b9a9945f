"""Newton boosting of any loss. XGBoost grows each tree from our gradients, on our bins; the trees become our arrays."""

import json
import os
import sys
from dataclasses import replace
from importlib import import_module
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, blocks, evenly
from penalize_cli.data.dataset import Data
from penalize_cli.losses.response import Response
from penalize_cli.models.trees import MOST_LEAVES, BoostedTrees
from penalize_cli.terms.coding import Coding
from penalize_cli.terms.tree_columns import tree_columns

STRIDE = 5  # rounds between two candidates
PATIENCE = 20  # rounds with no gain on the held-out rows, beside a quarter of those so far, after which a fold stops
NEGLIGIBLE = 0.002  # a gain, as a share of the loss and of the gain so far
MANY_ROWS = 20_000
# A noisy table stops within a hundred rounds, and needs short steps. One that goes on can afford longer ones.
SLOWEST = 0.05
FASTEST = 0.25
DOUBLING = 100  # rounds
SMALL_TREES = {"max_depth": 5, "colsample_bynode": 0.35, "subsample": 0.8, "min_child_weight": 2}
LARGE_TREES = {
    "max_depth": 0,
    "max_leaves": MOST_LEAVES,
    "grow_policy": "lossguide",
    "colsample_bynode": 0.9,
    "min_child_weight": 20,
    "reg_lambda": 20,
}
GRID = 2.0**20  # gradients are multiples of its inverse: their sums are then exact, however threads share them out
_IMPORTING = Lock()


class Boosted(NamedTuple):
    """The trees of one fold, and the deviance of each row before the first and after every stride, on average."""

    trees: BoostedTrees
    fitted: Array
    held_out: Array


def library() -> Any:
    """XGBoost loads scikit-learn for its wrappers, which takes longer than most fits. The command can do without.

    OpenMP's threads spin while they wait, and on a busy machine so keep out the one that they wait for: a fit then
    takes a hundred times as long. The policy is read once, as the library loads.
    """
    with _IMPORTING:
        os.environ.setdefault("OMP_WAIT_POLICY", "passive")
        hides = "PENALIZE_COMMAND" in os.environ and "sklearn" not in sys.modules
        if hides:
            sys.modules["sklearn"] = None  # type: ignore[assignment]
        try:
            return import_module("xgboost")
        finally:
            if hides:
                del sys.modules["sklearn"]


def boost(rows: Data, held: Data, rounds: int, seed: int, threads: int = 1) -> Boosted:
    xgboost = library()
    coding, columns = tree_columns(rows)
    cuts = [_cuts(column) for column in columns.T]
    responses = [Response.of(rows), Response.of(held)]
    response = responses[0]
    loss = response.loss
    seen = xgboost.DMatrix(_binned(cuts, columns), np.zeros((rows.n, loss.width)), nthread=threads)
    del columns  # a fifth of a long run's memory
    coded = np.vstack([_binned(cuts, coding(held.block(some))) for some in blocks(held.n, len(coding))])
    matrices = [seen, xgboost.DMatrix(coded, nthread=threads)]

    # The booster works in single precision, and in units of one row's noise, which on a log scale is capped.
    start = np.asarray(loss.link(np.asarray(response.mean)))
    mean = loss.mean(np.broadcast_to(start, (rows.n, *start.shape)) + response.offset)
    information = np.mean(_information(response, mean))
    dispersion = np.mean(response.scores(mean) ** 2) / information or 1.0
    unit = min(np.sqrt(dispersion / information), 3 if loss.has_link else np.inf)
    settings = {"eta": SLOWEST, "base_score": 0, "max_delta_step": 1 / (unit * SLOWEST) if loss.has_link else 0}
    settings |= LARGE_TREES if rows.n > MANY_ROWS else SMALL_TREES
    booster = xgboost.Booster(settings | {"seed": seed, "seed_per_iteration": True, "nthread": threads}, matrices)

    def means(k: int) -> Array:
        steps = booster.predict(matrices[k], output_margin=True, validate_features=False).astype(float)
        return loss.mean(start + unit * steps + responses[k].offset)

    deviances = list[tuple[float, float]]()
    for done in range(rounds + 1):
        mean = means(0)
        if done % STRIDE == 0:
            deviances.append((response.deviance(mean) / rows.size, responses[1].deviance(means(1)) / held.size))
            held_out = np.array(deviances)[:, 1]
            least = held_out.min()
            best = STRIDE * np.argmax(held_out <= least + NEGLIGIBLE * min(least, held_out[0] - least))
            if done + STRIDE > rounds or done >= 1.25 * best + PATIENCE:
                break
        pace = min(1 + done / DOUBLING, FASTEST / SLOWEST)
        gradient = response.scores(mean) * (-pace * unit / dispersion)
        curvature = _information(response, mean) * (unit**2 / dispersion)
        booster.boost(seen, done, grad=np.rint(gradient * GRID) / GRID, hess=np.rint(curvature * GRID) / GRID)
    trees = _as_arrays(booster, coding, cuts)
    return Boosted(replace(trees, start=start.ravel(), values=unit * trees.values), *np.transpose(deviances))


def _information(response: Response, mean: Array) -> Array:
    """A quantile's is the density of the residuals at zero, which ties in y make so great that no step would move.

    So it is kept to the inverse of their mean size.
    """
    information = response.information(mean)
    if not response.loss.is_smoothed:
        return information
    size = np.average(np.abs(response.y - mean), weights=response.weights)
    return information / max(size * information.sum() / response.weights.sum(), 1)


def _cuts(values: Array) -> Array:
    """Halfway between neighbouring values: between all, or else at quantiles, with ten rows or more in a bin."""
    ordered = np.sort(values)
    distinct = np.unique(ordered)
    most = int(np.clip(len(values) / 10, 32, 255))
    below = np.arange(len(distinct) - 1)
    if len(distinct) > most:
        below = np.intersect1d(below, np.searchsorted(distinct, ordered[evenly(len(values), most)]))
    return (distinct[below] + distinct[below + 1]) / 2


def _binned(cuts: list[Array], columns: Array) -> Array:
    return np.column_stack([np.searchsorted(*pair).astype(np.uint8) for pair in zip(cuts, columns.T, strict=True)])


def _as_arrays(booster: Any, coding: Coding, cuts: list[Array]) -> BoostedTrees:
    """In XGBoost's JSON, a row goes left if its bin is under the node's condition; a leaf's condition is its value."""
    values: list[float] = []
    columns: list[int] = []
    thresholds: list[float] = []
    spans: list[int] = []

    def add(tree: dict[str, Any], node: int) -> int:
        """The leaves and splits under a node, from left to right. Returns the count of the leaves."""
        condition = tree["split_conditions"][node]
        if tree["left_children"][node] < 0:
            values.append(condition)
            return 1
        span = add(tree, tree["left_children"][node])
        spans.append(span)
        columns.append(tree["split_indices"][node])
        thresholds.append(cuts[columns[-1]][int(condition) - 1])
        return span + add(tree, tree["right_children"][node])

    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    sizes = np.array([add(tree, 0) for tree in trees], int)
    splits = np.array(columns, int), np.array(thresholds), np.array(spans, int)
    return BoostedTrees(coding, np.zeros(1), sizes, np.array(values), *splits)
