"""Smoothing that varies, wraps around or serves another loss, against densities that are known."""

import numpy as np
import pytest
from scipy import stats

from penalize_cli import InputError, lepski, pco
from penalize_cli.density.kde import adaptive


def error(record, points, truth, power=2):
    return np.mean(np.abs(record.model.predict(points) - truth) ** power)


@pytest.fixture
def spiky(random):
    x = np.r_[random.normal(0, 0.05, 1000), random.normal(2, 1, 1000)]
    points = np.linspace(-3, 7, 4001)
    return x, points, (stats.norm(0, 0.05).pdf(points) + stats.norm(2, 1).pdf(points)) / 2


@pytest.mark.parametrize(("method", "options"), [(pco, {"adaptive": True}), (lepski, {"loss": "pointwise"})])
def test_a_spike_beside_a_hill_is_better_than_with_one_bandwidth(spiky, codes, method, options):
    x, points, truth = spiky
    single, varying = pco(x, stabilize=True), method(x, **options)
    assert error(varying, points, truth) < 0.8 * error(single, points, truth)
    assert np.trapezoid(varying.model.predict(points), points) == pytest.approx(1, abs=2e-3)
    assert "uneven-density" in codes(single) - codes(varying)


@pytest.mark.parametrize("side", [1, -1])
def test_a_skewed_law_with_a_bound(random, side):
    law, points = stats.invgauss(1), np.linspace(0, 15, 3000)
    x, bound = side * law.rvs(1000, random_state=random), {"lower" if side > 0 else "upper": 0}
    errors = [
        error(pco(x, **bound, **{name: True}), side * points, law.pdf(points)) for name in ("adaptive", "stabilize")
    ]
    assert errors[0] < 0.6 * errors[1]


def test_two_dimensions_with_weights_and_a_bound(random):
    x = np.column_stack([np.abs(random.standard_normal(3000)), 1.5 * random.standard_normal(3000)])
    options = {"weights": stats.norm.pdf(x[:, 1]) / stats.norm(0, 1.5).pdf(x[:, 1]), "lower": [0, -np.inf]}
    points = random.uniform([0, -4], [4, 4], (20_000, 2))
    truth, varying = 2 * stats.norm.pdf(points).prod(axis=1), pco(x, adaptive=True, **options)
    assert error(varying, points, truth) < error(pco(x, stabilize=True, **options), points, truth)
    assert 32 * varying.model.predict(points).mean() == pytest.approx(1, abs=0.03)
    assert varying.model.predict([[-0.1, 0]]) == 0


def test_units_and_a_distant_outlier_change_nothing(spiky):
    x, points, _ = spiky
    plain = pco(x, adaptive=True).model.predict(points)
    assert pco(1e9 + 3600 * x, adaptive=True).model.predict(1e9 + 3600 * points) * 3600 == pytest.approx(
        plain, abs=2e-3
    )
    assert pco(np.r_[x, 1e9], adaptive=True).model.predict(points) == pytest.approx(plain, abs=0.03 * plain.max())


def test_tails_too_long_for_the_grid_are_drawn_in_and_a_core_too_long_is_named(random, monkeypatch, codes):
    x, points = random.standard_cauchy(5000), np.linspace(-100, 100, 20_001)
    monkeypatch.setitem(adaptive.MOST_CELLS, 1, 4096)
    density = pco(x, adaptive=True).model.predict(points)
    assert density == pytest.approx(stats.cauchy.pdf(points), abs=0.03)
    assert np.trapezoid(density * (np.abs(points) > 20), points) == pytest.approx(0.0254, abs=0.006)
    monkeypatch.setitem(adaptive.MOST_CELLS, 1, 256)
    assert "not-adapted" in codes(pco(x, adaptive=True))


class TestPeriod:
    @pytest.fixture
    def angles(self, random):
        return np.degrees(random.vonmises(0, 2, 400)) % 360

    def test_the_bandwidth_minimises_the_exact_criterion_on_the_circle(self, angles):
        k, widths = np.arange(1, 3000), np.geomspace(3, 40, 600)
        power = np.abs(np.exp(1j * np.outer(k, np.radians(angles))).mean(axis=1)) ** 2 - 1 / 400
        kernels = np.exp(-0.5 * np.outer(np.radians(widths), k) ** 2)
        best = widths[np.argmin((kernels - 1) ** 2 @ power + (kernels**2).sum(axis=1) / 400)]
        assert pco(angles, period=360)["selected"]["bandwidth"] == pytest.approx([best], rel=0.02)

    @pytest.mark.parametrize(
        ("method", "options"), [(pco, {}), (pco, {"adaptive": True}), (lepski, {"loss": "pointwise"})]
    )
    def test_the_ends_meet_wherever_north_is(self, angles, method, options):
        points = np.linspace(0, 360, 721)
        density = method(angles, period=360, **options).model.predict(points)
        assert density[0] == pytest.approx(density[-1], rel=1e-3)
        assert density[0] == pytest.approx(np.radians(stats.vonmises(2).pdf(0)), rel=0.2)
        assert np.trapezoid(density, points) == pytest.approx(1, abs=1e-3)
        turned = method(angles + 1000, period=360, **options).model.predict(points + 1000)
        assert turned == pytest.approx(density, abs=0.01 * density.max())

    def test_a_note_names_it_for_angles_and_hours_only(self, angles, random, codes):
        for x in (angles, np.floor(angles / 15), np.radians(angles) - np.pi):
            assert "periodic" in codes(pco(x))
        assert codes(pco(angles, period=360)) == codes(pco(random.normal(12, 3, 400))) == set()

    @pytest.mark.parametrize("method", [pco, lepski])
    def test_a_regression_closes(self, random, method):
        hours, points = random.uniform(0, 72, 300), np.linspace(-24, 24, 97)
        model = method(hours, np.sin(np.pi * hours / 12) + random.normal(0, 0.2, 300), period=24).model
        assert model.predict(points) == pytest.approx(np.sin(np.pi * points / 12), abs=0.2)
        assert model.predict([23.9999]) == pytest.approx(model.predict([0]), abs=1e-3)

    def test_it_excludes_bounds(self, angles):
        with pytest.raises(InputError, match="circle"):
            pco(angles, period=360, lower=0)


@pytest.mark.parametrize(("loss", "power"), [("l1", 0.5), ("hellinger", 1)])
def test_another_loss_against_its_direct_sum(random, loss, power):
    x, grid = random.laplace(size=200), np.linspace(-25, 25, 5001)
    record, h = pco(x, loss=loss), pco(x)["selected"]["bandwidth"][0]

    def kernels(width):
        return stats.norm(x, width).pdf(grid[:, None])

    weight = (kernels(h).mean(axis=1) + 1 / (np.sqrt(4 * np.pi) * h * 200)) ** -power
    rows, direct = record["table"][8::5], []
    for row in rows:
        apart, own = kernels(row["bandwidth"]) - kernels(h / 4), kernels(row["bandwidth"])
        direct.append(weight @ (apart.mean(axis=1) ** 2 + (own**2 - apart**2).mean(axis=1) / 200))
    ratios = np.array([row["criterion"] for row in rows]) / direct
    assert ratios == pytest.approx(ratios.mean(), rel=0.03)


def test_heavy_tails_want_a_wider_kernel_under_hellinger_loss(random):
    x = random.standard_t(2, 3000)
    l2, hellinger = (pco(x, loss=loss, stabilize=True)["selected"]["bandwidth"][0] for loss in ("l2", "hellinger"))
    assert hellinger > 1.3 * l2
