import numpy as np
import pytest

from penalize_cli import InputError, lepski, pco

LOSSES = ["l2", "l1", "sup", "hellinger"]
GRID = np.linspace(-16, 16, 16_001)
DIRECT = {
    "l2": lambda f, g: np.trapezoid((f - g) ** 2, GRID),
    "l1": lambda f, g: np.trapezoid(np.abs(f - g), GRID),
    "sup": lambda f, g: np.abs(f - g).max(),
    "hellinger": lambda f, g: np.sqrt(np.trapezoid((np.sqrt(f) - np.sqrt(g)) ** 2, GRID) / 2),
}


def kde(x, h, at=GRID):
    return np.exp(-0.5 * ((at[:, None] - x) / h) ** 2).mean(axis=1) / (h * np.sqrt(2 * np.pi))


def bandwidth(*data, **options):
    return np.array(lepski(*data, **options)["selected"]["bandwidth"])


@pytest.fixture
def bimodal(random):
    return np.r_[random.standard_normal(500), 4 + random.standard_normal(500)]


@pytest.mark.parametrize("loss", LOSSES)
def test_b_against_a_direct_computation(random, loss):
    x = random.uniform(size=100)
    x = (x - x.mean()) / x.std()  # then standard units are the data's
    record = lepski(x, loss=loss)
    rows, constant = record["table"], record["lambda_used"]
    estimates = [kde(x, row["bandwidth"]) for row in rows]
    for m in range(8, len(rows), 6):
        excess = [DIRECT[loss](estimates[m], estimates[k]) - constant * rows[k]["shape"] for k in range(m, len(rows))]
        assert rows[m]["contrast"] == pytest.approx(max(*excess, 0), abs=0.01 * rows[-1]["penalty"])


@pytest.mark.parametrize("loss", LOSSES)
def test_the_explosion_below_the_critical_constant(bimodal, loss):
    record = lepski(bimodal, loss=loss)
    assert record["verdict"] == "ok"
    assert 0.15 < record["selected"]["bandwidth"][0] < 0.7
    assert bandwidth(bimodal, loss=loss, constant=0.5 * record["lambda_hat"]) < record["selected"]["bandwidth"][0] / 4


@pytest.mark.parametrize("loss", [*LOSSES, "pointwise"])
def test_units_and_origin_change_nothing(bimodal, loss):
    x = np.round(bimodal, 1)
    assert bandwidth(1e-6 * (x + 500), loss=loss) == pytest.approx(1e-6 * bandwidth(x, loss=loss))


def test_ties_outliers_and_the_users_grid_hardly_matter(bimodal):
    clean = bandwidth(bimodal)
    for x in (np.round(bimodal * 3) / 3, np.r_[bimodal, 1e9], np.r_[bimodal, np.zeros(400)]):
        assert bandwidth(x) == pytest.approx(clean, rel=0.25)
    for first in (0.001, 0.1):
        assert bandwidth(bimodal, grid=np.geomspace(first, 2, 50)) == pytest.approx(clean, rel=0.25)


def test_a_grid_below_the_rough_end_is_trimmed(bimodal, codes):
    record = lepski(bimodal, grid=[0.001, 0.1, 0.3, 1])
    assert (codes(record), len(record["table"])) == ({"grid-trimmed"}, 3)


def test_the_pointwise_bandwidth_is_narrow_at_a_spike(random):
    x = np.r_[random.normal(0, 0.03, 1500), random.normal(3, 1, 1500)]
    spike, hill = lepski(x, at=[0, 3])["selected"]["pointwise"]
    assert spike["bandwidth"] < hill["bandwidth"] / 3
    assert spike["density"] == pytest.approx(kde(x, spike["bandwidth"], np.zeros(1))[0], rel=0.02)


def test_signal_in_the_roughest_fit_leaves_no_clear_explosion(random, codes):
    x = random.random(60)
    assert "no-explosion" in codes(lepski(x, np.sin(25 * x) + 0.2 * random.standard_normal(60)))


def test_a_replicated_design_is_not_taken_for_a_line(random):
    times = np.array([0.25, 0.5, 0.75, 1, 1.25, 2, 3, 4, 5, 6, 7, 8])
    x = np.tile(times, 10)
    model = lepski(x, 2 * np.exp(-1.5 * x) + 0.05 * random.standard_normal(120)).model
    assert model.predict(times) == pytest.approx(2 * np.exp(-1.5 * times), abs=0.25)


def test_two_dimensions(random):
    found = bandwidth(random.standard_normal((2000, 2)) * [1, 100])
    assert found == pytest.approx(2000 ** (-1 / 6) * np.array([1, 100]), rel=0.35)


def test_a_function_as_the_loss(bimodal):
    own = lepski(bimodal, loss=lambda f, g: np.abs(f - g).sum(), factor=1.25)
    assert own["selected"]["bandwidth"] == pytest.approx(bandwidth(bimodal, loss="l1"), rel=0.3)


@pytest.mark.parametrize("method", [pco, lepski])
@pytest.mark.parametrize("n", [300, 20_000])
def test_regression_finds_the_bandwidth_of_the_theory(random, method, n):
    x = random.random(n)
    record = method(50 * x + 1e6, np.sin(2 * np.pi * x) + 0.3 * random.standard_normal(n))
    best = 50 * (0.09 / np.sqrt(4 * np.pi) / (n * 8 * np.pi**4)) ** 0.2
    assert 0.55 * best < record["selected"]["bandwidth"][0] < 1.6 * best
    assert record["selected"]["noise_variance"] == pytest.approx(0.09, rel=0.2)


class TestGivenEstimators:
    widths = np.geomspace(2, 0.02, 25)

    @pytest.fixture
    def given(self, bimodal):
        at = np.linspace(-5, 9, 2000)
        return at, np.column_stack([kde(bimodal, h, at) for h in self.widths])

    def test_they_give_the_answer_of_our_own(self, bimodal, given):
        chosen = lepski(given[0], estimates=given[1], complexity=1 / self.widths)["selected"]
        assert 1 / chosen["complexity"] == pytest.approx(bandwidth(bimodal)[0], rel=0.25)

    def test_a_list_with_no_rough_end_is_doubted(self, given, codes):
        assert "short-list" in codes(lepski(given[0], estimates=given[1][:, :9], complexity=1 / self.widths[:9]))

    def test_the_wrong_order_is_refused(self, given):
        with pytest.raises(InputError, match="wrong order"):
            lepski(given[0], estimates=given[1][:, ::-1], complexity=1 / self.widths)
        with pytest.raises(InputError, match="smooth to rough"):
            lepski(given[0], estimates=given[1][:, ::-1], complexity=1 / self.widths[::-1])

    def test_unequal_lengths_are_refused(self, given):
        given[1][-5:, 3] = np.nan
        with pytest.raises(InputError, match='unequal length: "y4"'):
            lepski(given[0], estimates=given[1], variance=1 / self.widths)


def test_a_comb_finer_than_any_pointwise_bandwidth_is_doubted(random):
    x = np.repeat(np.arange(400), 20) + 0.002 * random.standard_normal(8000)
    assert [doubt["code"] for doubt in lepski(x, loss="pointwise")["warnings"]] == ["at-edge"]
