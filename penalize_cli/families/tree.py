"""`tree`: a regression tree and its prunings by cost and complexity."""

from dataclasses import replace
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, snap
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.families.options import SlopeOptions
from penalize_cli.families.regression import least_squares
from penalize_cli.models.path import ModelPath
from penalize_cli.solvers.least_squares import Predictors
from penalize_cli.terms.shapes import Shape

LEAF_ROWS = 5
SHAPE = "D*(2+log(n/D))"


def tree(data: Data, size: int, options: SlopeOptions) -> ModelPath:
    from sklearn.tree import DecisionTreeRegressor

    predictors, y = Predictors(data), data.y[0].values
    # scikit-learn splits single-precision numbers; ranks lose nothing there, whatever the units.
    x = predictors.standardised()
    levels = [np.unique(column) for column in x.T]

    def ranks(x: Array) -> Array:
        return np.column_stack([np.interp(c, v, np.arange(len(v))) for c, v in zip(x.T, levels, strict=True)])

    model = DecisionTreeRegressor(min_samples_leaf=LEAF_ROWS, max_leaf_nodes=2 * size, random_state=options.seed)
    grown = model.fit(ranks(x), snap((y - y.mean()) / y.std())).tree_
    if grown.n_leaves < 2:
        raise InputError(f"no split leaves {LEAF_ROWS} rows on each side; a tree needs more rows")
    means = y.mean() + y.std() * grown.value[:, 0, 0]
    errors = y.var() * grown.impurity * grown.n_node_samples
    # The last splits of a tree are those left over, and gain less than the shape supposes.
    most = min(size, max(grown.n_leaves // 2, min(grown.n_leaves, 12)))
    rss, owners = _best_prunings(grown.children_left, grown.children_right, errors, most)

    def predict(points: Array | None, which: Array) -> Array:
        leaves = model.apply(ranks(predictors.standardised(points)))
        return np.array([means[owners[i][leaves]] for i in which])

    def describe(i: int) -> dict[str, Any]:
        inner = np.flatnonzero(owners[i] < 0)
        return {"leaves": i + 1, "variables": predictors.variables(grown.feature[inner])}

    leaves = np.arange(1, len(rss) + 1)
    labels = [f"{count} leaves" if count > 1 else "1 leaf" for count in leaves]
    found = least_squares(data, labels, leaves, rss, predict, describe)
    shape = Shape.parse(SHAPE).evaluate({"D": leaves, "n": data.n})
    return replace(found, shape=shape, shape_name=SHAPE, residual=None, notes=predictors.notes)


def _best_prunings(left: Array, right: Array, errors: Array, most: int) -> tuple[Array, list[Array]]:
    """The least error with 1, 2, … leaves, and for each, the leaf that absorbs each node (−1 above them).

    These include the prunings of CART's weakest-link sequence, which are their lower convex hull.
    Children are numbered after their parents.
    """
    least, to_left = dict[int, Array](), dict[int, Array]()
    for node in range(len(errors) - 1, -1, -1):
        least[node] = errors[node : node + 1]
        if left[node] >= 0:
            a, b = least.pop(left[node]), least.pop(right[node])
            table = np.full((len(a), len(a) + len(b) - 1), np.inf)
            for i, error in enumerate(a):
                table[i, i : i + len(b)] = error + b
            least[node] = np.r_[errors[node], table.min(axis=0)][:most]
            to_left[node] = np.r_[0, table.argmin(axis=0) + 1]

    owners = np.full((len(errors), len(least[0])), -1)
    budget = np.zeros_like(owners)  # the leaves at or below each node, in each pruning
    budget[0] = np.arange(1, len(least[0]) + 1)
    for node in range(len(errors)):
        owners[node, budget[node] == 1] = node
        if left[node] >= 0:
            split = budget[node] > 1
            budget[left[node], split] = to_left[node][budget[node, split] - 1]
            budget[right[node], split] = budget[node, split] - budget[left[node], split]
            owners[left[node]] = owners[right[node]] = owners[node]
    return least[0], list(owners.T)
