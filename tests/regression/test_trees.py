"""The tree grower against scikit-learn's, and its prunings against exhaustive search."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from penalize_cli.losses import BINOMIAL, GAUSSIAN, POISSON
from penalize_cli.losses.response import Response
from penalize_cli.regression.solvers import trees


def grown(x, y, likelihood, weights, leaves):
    return trees.Grower(list(x.T), Response(likelihood, y * 1.0, weights, np.ones(len(y)))).grow(leaves)


@pytest.mark.parametrize("likelihood", [GAUSSIAN, BINOMIAL, POISSON])
def test_leaves_are_those_of_sklearn(likelihood):
    rng = np.random.default_rng(0)
    x, weights = rng.random((400, 3)).round(3), rng.uniform(0.5, 2, 400)
    y = 1 + rng.poisson(3 * x[:, 0] + 2 * (x[:, 1] > 0.5))
    y, limits = y > 3 if likelihood is BINOMIAL else y, {"min_samples_leaf": 5, "max_leaf_nodes": 12}
    peer = {
        GAUSSIAN: DecisionTreeRegressor(**limits),
        BINOMIAL: DecisionTreeClassifier(criterion="log_loss", **limits),
        POISSON: DecisionTreeRegressor(criterion="poisson", **limits),
    }[likelihood].fit(x, y, sample_weight=weights)
    ours = [node.weight for node in grown(x, y, likelihood, weights, 12) if not node.children]
    assert sorted(ours) == pytest.approx(sorted(peer.tree_.weighted_n_node_samples[peer.tree_.children_left < 0]))


def test_histograms_by_subtraction_give_each_node_the_sums_of_its_rows(monkeypatch):
    monkeypatch.setattr(trees, "BINS", 8)
    rng = np.random.default_rng(2)
    x, weights = rng.random((3000, 2)), rng.uniform(0.5, 2, 3000)
    y = np.sin(6 * x[:, 0]) * x[:, 1] + 0.1 * rng.standard_normal(3000)
    nodes, inside = grown(x, y, GAUSSIAN, weights, 40), {0: np.ones(3000, bool)}
    for index, node in enumerate(nodes):
        rows = inside[index]
        assert (node.weight, node.total) == pytest.approx((weights[rows].sum(), weights[rows] @ y[rows]))
        if node.children:
            left = x[:, node.column] <= node.threshold
            inside.update(zip(node.children, (rows & left, rows & ~left), strict=True))
            gain = sum(nodes[k].total ** 2 / nodes[k].weight for k in node.children) - node.total**2 / node.weight
            assert node.gain == pytest.approx(gain)
    assert len(nodes) == 79


def test_a_step_inside_a_bin_is_found_exactly(monkeypatch):
    monkeypatch.setattr(trees, "BINS", 16)
    x = np.arange(1000.0)[:, None]
    assert grown(x, x[:, 0] > 333, GAUSSIAN, np.ones(1000), 5)[0].threshold == 333.5


def test_prunings_are_the_best_of_all_subtrees():
    rng = np.random.default_rng(1)
    nodes = grown(rng.random((200, 2)), rng.standard_normal(200), GAUSSIAN, np.ones(200), 12)
    errors = np.array([-(node.total**2) / node.weight for node in nodes])

    def subtrees(index):
        left, right = map(subtrees, nodes[index].children) if nodes[index].children else ([], [])
        return [[index], *(a + b for a in left for b in right)]

    prunings = trees.Prunings(nodes, errors, 12)
    for size in range(1, 13):
        least = min(errors[leaves].sum() for leaves in subtrees(0) if len(leaves) == size)
        leaves = [index for index, split in prunings.kept(size).items() if not split]
        assert (len(leaves), errors[leaves].sum(), prunings.errors[size - 1]) == pytest.approx((size, least, least))
