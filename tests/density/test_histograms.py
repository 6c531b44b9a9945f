from itertools import combinations

import numpy as np
import pytest

from penalize_cli import slope


@pytest.mark.parametrize("fit", ["likelihood", "least-squares"])
def test_histogram_contrasts_against_numpy(random, fit):
    x = random.standard_normal(400)
    for row in slope(x, fit=fit)["table"][:30]:
        heights, edges = np.histogram(x, row["complexity"], density=True)
        at_rows = heights[np.digitize(x, edges[1:-1])]
        expected = -np.log(at_rows).mean() if fit == "likelihood" else heights**2 @ np.diff(edges) - 2 * at_rows.mean()
        assert row["contrast"] == pytest.approx(expected)


@pytest.mark.parametrize(("family", "expected"), [("histogram", 0.5), ("cosine-density", 1)])
def test_the_constant_is_that_of_the_theory(random, family, expected):
    constants = [5000 * slope(random.random(5000), family=family)["lambda_hat"] for _ in range(10)]
    assert np.mean(constants) == pytest.approx(expected, rel=0.15)


def test_rounding_is_not_mistaken_for_detail(random, codes):
    record = slope(np.round(random.standard_normal(2000), 1))
    assert 10 <= record["selected"]["bins"] <= 45
    assert codes(record) == {"rounded"}


def test_a_point_mass_is_doubted(random, codes):
    assert "point-mass" in codes(slope(np.r_[np.zeros(300), random.exponential(size=700)]))


def test_the_irregular_histogram_against_every_partition(random):
    x = np.sort(random.exponential(size=12))
    cuts = (x[1:] + x[:-1]) / 2
    for row in slope(x, family="irregular-histogram", max_dim=6)["table"]:
        fits = (np.histogram(x, [x[0], *inner, x[-1]]) for inner in combinations(cuts, row["complexity"] - 1))
        best = max(counts @ np.log(counts / 12 / np.diff(edges)) for counts, edges in fits)
        assert row["contrast"] == pytest.approx(-best / 12)


@pytest.mark.parametrize("decimals", [2, 12])
def test_the_irregular_histogram_finds_the_steps_of_a_density(random, decimals):
    x = np.r_[random.uniform(0, 10, 2000), random.uniform(2, 2.5, 1000)].round(decimals)
    record = slope(x, family="irregular-histogram")
    assert record["selected"]["edges"] == pytest.approx([0, 2, 2.5, 10], abs=0.03)
    moved = slope(1e6 + 60 * x, family="irregular-histogram")
    assert moved["selected"]["edges"] == pytest.approx(1e6 + 60 * np.array(record["selected"]["edges"]), abs=1e-3)


@pytest.mark.parametrize("copies", [1, 3])
def test_sparse_rounded_or_repeated_values_get_no_bins_of_their_own(random, copies):
    record = slope(np.tile(random.exponential(300, 150).round(), copies), family="irregular-histogram")
    assert (record["selected"]["bins"] <= 7, record["verdict"]) == (True, "ok")


def test_an_irregular_histogram_never_pays_less_than_chance_gains(random):
    """Its largest partitions gain little, so their slope alone would cut a Gaussian into spikes."""
    records = [slope(random.standard_normal(1000), family="irregular-histogram") for _ in range(2)]
    assert min(record["lambda_hat"] for record in records) >= 0.899 / 2000


@pytest.mark.parametrize("family", ["histogram", "cosine-density"])
def test_a_range_that_one_far_value_stretches_is_doubted(random, family):
    x = random.standard_normal(400)
    assert slope(np.repeat(x, 3), family=family)["verdict"] == "ok"
    x[0] = 1e5
    assert "too coarse" in str(slope(x, family=family)["warnings"])
