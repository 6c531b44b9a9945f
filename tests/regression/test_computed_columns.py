"""A column computed from rounded ones has float error in its ties, which must change nothing."""

import numpy as np
import pytest

import penalize_cli
from penalize_cli.data.ties import as_rounded


def computed(values, random, precision=float):
    before = random.normal(70, 10, len(values)).round(1)
    return ((before + values).round(1).astype(precision) - before.astype(precision)).astype(float)


@pytest.mark.parametrize("precision", [np.float64, np.float32])
@pytest.mark.parametrize("method", [penalize_cli.pco, penalize_cli.slope])
def test_a_density_of_differences(random, method, precision):
    gains = random.standard_normal(3000).round(1)
    clean, ragged = method(gains), method(computed(gains, random, precision))
    assert ragged["selected"]["complexity"] == pytest.approx(clean["selected"]["complexity"], rel=0.01)
    assert [note["code"] for note in ragged["notes"]] == ["rounded"]


def test_rounded_differences_are_no_copies(random):
    x = random.integers(100, size=3000) / 100
    y = computed((np.sin(6 * x) + 0.3 * random.standard_normal(3000)).round(1), random)
    noise = penalize_cli.slope(x, y, shape="D")["noise"]
    assert (noise["copies"], noise["sd"]) == (0, pytest.approx(0.3, rel=0.05))


def test_a_series_of_differences(random):
    y = (1 + 0.03 * random.standard_normal(400) + 0.3 * (np.arange(400) > 250)).round(1)
    clean, ragged = (penalize_cli.slope(y=v, family="changepoints") for v in (y, computed(y, random)))
    assert ragged["selected"]["breaks"] == clean["selected"]["breaks"]


def test_distant_values_do_not_merge_the_rest(random):
    bulk = random.standard_normal(200).round(0)
    for values in np.r_[bulk, 1e6 * np.arange(1, 9)], np.r_[bulk, bulk + 1e6, bulk + 2e6]:
        assert as_rounded(values).tolist() == values.tolist()


@pytest.mark.parametrize("unit", [1, 10_000])
def test_a_small_change_among_distant_levels_is_real(random, unit):
    sizes = np.repeat([0, 20_000, 50_000, 50_006, 90_000, 140_000], 60) + random.integers(-1, 2, 360)
    assert penalize_cli.slope(y=sizes / unit, family="changepoints")["selected"]["breaks"] == [60, 120, 180, 240, 300]
