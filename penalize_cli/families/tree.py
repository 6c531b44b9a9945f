"""`tree`: a regression tree and its prunings by cost and complexity."""

from dataclasses import replace
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, snap
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.families.family import Family, FamilyOptions
from penalize_cli.families.regression import projections
from penalize_cli.models.path import ModelPath, Shapes
from penalize_cli.models.predictors import Tree
from penalize_cli.terms.coding import ModelMatrix
from penalize_cli.terms.shapes import Shape

LEAF_ROWS = 5
SHAPE = "D*(2+log(n/D))"


def tree(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    from sklearn.tree import DecisionTreeRegressor

    matrix, y, n = ModelMatrix(data), data.y[0].values, data.size
    # scikit-learn splits single-precision numbers; ranks lose nothing there, whatever the units.
    levels, ranks = zip(*(np.unique(column, return_inverse=True) for column in matrix.rows().T), strict=True)
    grower = DecisionTreeRegressor(min_samples_leaf=LEAF_ROWS, max_leaf_nodes=2 * size, random_state=options.seed)
    grown = grower.fit(np.column_stack(ranks), snap((y - y.mean()) / y.std()), data.mass).tree_
    if grown.n_leaves < 2:
        raise InputError(f"no split leaves {LEAF_ROWS} rows on each side; a tree needs more rows")
    means, weights = y.mean() + y.std() * grown.value[:, 0, 0], grown.weighted_n_node_samples
    thresholds = np.zeros(len(means))
    for j, values in enumerate(levels):
        thresholds[grown.feature == j] = np.interp(grown.threshold[grown.feature == j], np.arange(len(values)), values)
    # The last splits of a tree are those left over, and gain less than the shape supposes.
    most = min(size, max(grown.n_leaves // 2, min(grown.n_leaves, 12)))
    rss, owners = _best_prunings(grown.children_left, grown.children_right, y.var() * grown.impurity * weights, most)

    def pruned(i: int, values: Array) -> Tree:
        inner = owners[i] < 0
        kept = inner | (owners[i] == np.arange(len(inner)))
        renumbered = np.cumsum(kept) - 1
        left, right = (np.where(inner, renumbered[c], -1)[kept] for c in (grown.children_left, grown.children_right))
        return Tree(matrix.coding, (grown.feature * inner)[kept], (thresholds * inner)[kept], left, right, values[kept])

    def parameters(i: int) -> dict[str, Any]:
        return {"leaves": i + 1, "variables": matrix.variables(grown.feature[owners[i] < 0])}

    leaves = np.arange(1, len(rss) + 1)
    labels = [f"{count} leaves" if count > 1 else "1 leaf" for count in leaves]
    path = projections(n, labels, leaves, rss, parameters, lambda i: pruned(i, means), lambda i: pruned(i, 1 / weights))
    shapes = Shapes.of(SHAPE, Shape.parse(SHAPE).evaluate({"D": leaves, "n": n}))
    return replace(path, shapes=shapes).knowing(*matrix.doubts, residual=None)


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


FAMILIES = {"tree": Family(tree, "predictors", start=100, cap=800, least_rows=20)}
