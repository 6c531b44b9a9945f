import copy

import numpy as np
import pytest

from penalize_cli import pco, slope
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.frequencies import BinnedSample
from penalize_cli.data.ties import distinct, point_mass_warnings, without_heaps
from penalize_cli.density.histograms import Tabulated, histogram
from penalize_cli.density.kde import observations
from penalize_cli.selection.family import FamilyOptions


@pytest.mark.parametrize("d", [1, 2])
def test_merged_parts_hold_each_row_at_its_nearest_lattice_point(random, d):
    x, w = random.standard_cauchy((3000, d)), random.random(3000)
    data = Data(Data.of_arrays(x).x, weights=Column("w", w))
    first = BinnedSample(data.take(np.arange(300)))
    second = copy.deepcopy(first)
    first.update(data.take(np.arange(1000)))
    second.update(data.take(np.arange(1000, 2000)))
    second.update(data.take(np.arange(2000, 3000)))
    first.merge(second)
    table = first.table()
    cells, index = np.unique(np.rint((x - first.origin.T) / table.spacing), axis=0, return_inverse=True)
    expected = (first.origin.T + cells * table.spacing).clip(x.min(axis=0), x.max(axis=0))
    assert first.far_cells.size > 0
    assert pytest.approx(expected) == table.x.T
    for power, sums in enumerate([table.counts, table.mass, table.square]):
        assert sums == pytest.approx(np.bincount(index, w**power))


SAMPLES = {
    "plain": lambda x: x,
    "rounded": lambda x: x.round(1),
    "finely rounded": lambda x: x.round(5),
    "heaped": lambda x: np.r_[x, np.zeros_like(x[:5000])],
    "repeated": lambda x: np.r_[x, x[::3]],
    "far apart": lambda x: x + 1e7 * (np.arange(len(x)) % 2)[:, None],
}


@pytest.mark.parametrize(("name", "d"), [*((name, 1) for name in SAMPLES), ("repeated", 2)])
def test_binning_first_gives_the_answer_of_sorting(random, monkeypatch, codes, name, d):
    x = SAMPLES[name](random.standard_normal((20_000, d)))
    exact = pco(x, stabilize=True)
    monkeypatch.setattr(observations, "MOST_SORTED", 1000)
    binned = pco(x, stabilize=True)
    assert binned["selected"]["bandwidth"] == pytest.approx(exact["selected"]["bandwidth"], rel=0.02)
    assert codes(binned) - {"rounded"} == codes(exact) - {"rounded"}
    assert ("rounded" in codes(binned)) == (name == "rounded")


def test_a_histogram_from_the_binned_sample_counts_the_rows_between_its_edges(random):
    x = random.standard_normal(20_000)
    binned = BinnedSample(data := Data.of_arrays(x[:, None]))
    binned.update(data)
    model = histogram(Tabulated(data.x, table=binned.table()), 40, FamilyOptions()).model(29)
    assert model.heights * np.diff(model.edges) * 20_000 == pytest.approx(np.histogram(x, model.edges)[0], abs=2.1)


@pytest.mark.parametrize("d", [2, 3])
def test_rows_logged_twice_on_a_fine_lattice(random, codes, d):
    x = np.round(random.normal(5e6, 200, (250, d)))
    once, twice = pco(x), pco(np.r_[x, x[::5]])
    assert "repeats" in codes(twice) - codes(once)
    assert twice["calibration"]["effective_n"] == pytest.approx(300**2 / (200 + 4 * 50), rel=0.03)
    assert twice["selected"]["bandwidth"] == pytest.approx(once["selected"]["bandwidth"], rel=0.35)


@pytest.mark.parametrize("counts", [(601, 250, 400, 1000, 2750), (1500, 750, 200, 100, 201, 750, 1500)])
def test_ratings_tie_by_chance_and_are_no_copies(codes, counts):
    x = np.repeat(np.arange(len(counts), dtype=float), counts)
    assert "repeats" not in codes(record := pco(x))
    assert record["selected"]["bandwidth"] == pytest.approx([0.6], rel=0.05)
    assert slope(x, family="irregular-histogram")["selected"]["bins"] == len(counts)


def test_a_spike_or_a_thin_ridge_on_a_lattice_is_no_sign_of_copies(random, codes):
    x = random.normal(0, 20, 5000)
    assert "repeats" not in codes(pco(np.c_[x, x + random.normal(0, 0.7, 5000)].round()))
    assert "repeats" not in codes(pco(random.gamma(0.3, 50, 5000).round()))


def test_a_small_heap_does_not_raise_the_price_of_every_bin(random):
    x = np.r_[random.standard_normal(5000), np.full(200, 0.3)]
    assert slope(x, family="irregular-histogram")["lambda_hat"] < 1 / len(x)


@pytest.mark.parametrize("family", ["histogram", "irregular-histogram"])
def test_each_of_two_values_has_a_bin_of_one_step(family):
    model = slope(np.repeat([0.0, 1.0], [900, 100]), family=family).model
    assert model.predict(np.array([0.0, 1.0])) == pytest.approx([0.9, 0.1])


def test_chance_makes_no_heap_among_thousands_of_rounded_values(random):
    for _ in range(5):
        counts = distinct(random.standard_normal(100_000).round(3))[1]
        assert np.array_equal(without_heaps(counts), counts)


def test_a_cluster_narrower_than_the_step_is_no_point_mass(random):
    wide, narrow = random.normal(0, 3, 1000), random.normal(20, 0.3, 500)
    assert point_mass_warnings("x", *distinct(np.r_[wide, narrow].round()), 1) == []
    (doubt,) = point_mass_warnings("x", *distinct(np.r_[wide, np.full(2000, 2)].round()), 1)
    assert doubt.values["value"] == 2
