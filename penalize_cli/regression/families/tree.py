"""`tree`: a regression tree and its prunings by cost and complexity."""

from functools import cache
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.data.errors import InputError
from penalize_cli.losses import ExponentialFamily
from penalize_cli.losses.response import Response
from penalize_cli.models.path import FROM_RESIDUALS, Mallows, ModelPath, Shapes, Slope
from penalize_cli.models.predictors import Tree
from penalize_cli.regression.solvers.trees import LEAF_ROWS, Grower, Node, Prunings
from penalize_cli.selection.family import Family, FamilyOptions
from penalize_cli.terms.coding import DERIVED, ModelMatrix
from penalize_cli.terms.shapes import Shape

SHAPE = "D*(2+log(n/D))"
FEWEST_LEAVES = 12  # from which a slope can be read


def tree(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    n = data.size
    loss = data.loss
    matrix = ModelMatrix(data)
    origin, response = Response.of(data).without_offset().centred()
    nodes = Grower(list(np.ascontiguousarray(matrix.rows().T)), response).grow(2 * size)
    if len(nodes) == 1 and np.ptp(response.y):
        raise InputError(f"no split leaves {LEAF_ROWS} rows on each side; a tree needs more rows")
    weights, totals, deviances = np.array([(node.weight, node.total, node.deviance) for node in nodes]).T
    means, pure = response.cell_means(totals, weights)
    softening = weights * loss.deviance(np.clip(totals / weights, *loss.support), means)
    # The last splits of a tree are those left over, and gain less than the shape supposes.
    grown = (len(nodes) + 1) // 2
    prunings = Prunings(nodes, deviances + softening, min(size, max(grown // 2, min(grown, FEWEST_LEAVES))))
    deviance = np.maximum(prunings.errors, 0)

    def pruned(i: int, values: Array) -> Tree:
        kept = prunings.kept(i + 1)
        place = {index: k for k, index in enumerate(kept)}
        splits = [
            (nodes[k].column, nodes[k].threshold, *map(place.get, nodes[k].children)) if split else (0, 0.0, -1, -1)
            for k, split in kept.items()
        ]
        feature, threshold, left, right = map(np.array, zip(*splits, strict=True))
        return Tree(matrix.coding, feature, threshold, left, right, values[list(kept)])

    def model(i: int) -> Tree:
        return pruned(i, origin + loss.link(means))

    def parameters(i: int) -> dict[str, Any]:
        used = np.array([nodes[k].column for k, split in prunings.kept(i + 1).items() if split], int)
        fields = {"leaves": i + 1, "variables": matrix.variables(used)}
        fields["leaf_table"] = [
            {"where": where, "rows": round(nodes[k].count), "fitted": origin + means[k]}
            for k, where in _leaves(nodes, prunings.kept(i + 1), matrix).items()
        ]
        return fields | {"dispersion": dispersion(i)} if loss.has_link else fields

    @cache
    def dispersion(i: int) -> float:
        """The slope is no estimate of it here, since it also pays for the search."""
        return response.dispersion(loss.mean(model(i)(data.matrix)), i + 1)

    def doubts_of(i: int) -> list[Doubt]:
        has_pure_leaf = any(pure[k] and not split for k, split in prunings.kept(i + 1).items())
        return [note("separation.softened")] if has_pure_leaf else []

    leaves = np.arange(1, len(deviance) + 1)
    residual = max(deviance[-1] / (n - leaves[-1]), loss.dispersion_range[0] * response.event)
    is_short = loss.ends and len(leaves) < FEWEST_LEAVES  # pure leaves have ended the list before it has a slope
    return ModelPath(
        [f"{count} leaves" if count > 1 else "1 leaf" for count in leaves],
        leaves,
        deviance / n,
        Shapes.of(SHAPE, Shape.parse(SHAPE).evaluate({"D": leaves, "n": n})),
        n,
        parameters,
        model,
        lambda i: pruned(i, 1 / (weights * loss.information(means, means))),
        criteria=loss.criteria(deviance, leaves, n, residual if response.has_dispersion else 1),
        calibration=Mallows(dispersion(len(leaves) - 1) / n) if is_short else Slope(),
        ending="complete" if is_short else "exhausted" if grown < 2 * size else "open",
        resolution=None if loss.ends else FROM_RESIDUALS,
        doubts=matrix.doubts,
        doubts_of=doubts_of,
    )


def _leaves(nodes: list[Node], kept: dict[int, bool], matrix: ModelMatrix) -> dict[int, str]:
    """The condition that leads to each leaf, from left to right."""
    coding = matrix.coding
    leaves = {}
    stack = [(0, dict[tuple[int, int], str]())]
    while stack:
        index, conditions = stack.pop()
        if not kept[index]:
            leaves[index] = " and ".join(conditions.values()) or "every row"
            continue
        k = nodes[index].column
        cut = coding.means[k] + coding.scales[k] * nodes[index].threshold
        for side in 1, 0:  # a later cut on the same side replaces an earlier one
            stack.append((nodes[index].children[side], conditions | {(k, side): _condition(matrix, k, cut, side)}))
    return leaves


def _condition(matrix: ModelMatrix, k: int, cut: float, side: int) -> str:
    column = matrix.data.x[matrix.coding.owners[k]]
    level = matrix.coding.levels[k]
    if column.marks:
        return f"{column.marks} is {('known', 'missing')[side]}"
    if level >= 0:
        return f"{column.name} {'≠='[side]} {column.levels[level]}"
    if level <= DERIVED:
        return f"{matrix.names[k]} {'≤>'[side]} {cut:.3g}"
    (text,) = column.holding(np.array([cut if column.is_date else float(f"{cut:.7g}")])).as_text()
    return f"{column.name} {'≤>'[side]} {text}"


FAMILIES = {"tree": Family(tree, "predictors", start=100, cap=800, least_rows=20, losses=ExponentialFamily)}
