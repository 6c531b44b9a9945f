"""Standard errors against their formulas, and against the spread of the estimates."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import norm, poisson, t

from penalize_cli import slope


def terms_of(x, y, **options):
    return {term["name"]: term for term in slope(x, y, family="nested", **options)["selected"]["terms"]}


@pytest.mark.parametrize("n", [15, 200])
def test_errors_are_the_larger_of_the_classical_and_hc2(random, n):
    x = random.standard_normal((n, 2)) * [1, 1000] + 5
    y = x @ [9, 0.009] + np.abs(x[:, 0] - 5) * random.standard_normal(n)
    terms = terms_of(x, y, noise="constant").values()
    design = np.c_[np.ones(n), x]
    weights = np.linalg.pinv(design)
    squares = (y - design @ weights @ y) ** 2
    sandwich = weights**2 @ (squares / (1 - np.diag(design @ weights)))
    errors = np.sqrt(np.maximum(sandwich, np.sum(weights**2, axis=1) * squares.sum() / (n - 3)))
    assert [term["se"] for term in terms] == pytest.approx(errors)
    assert [term["high"] for term in terms] == pytest.approx(weights @ y + t.ppf(0.975, n - 3) * errors)


def test_an_odds_ratio_has_woolfs_interval():
    exposed, ill = np.repeat([0, 0, 1, 1], [300, 100, 200, 200]), np.repeat([0, 1, 0, 1], [300, 100, 200, 200])
    term = terms_of(exposed, ill, noise="constant")["x"]
    error = np.sqrt(1 / 300 + 1 / 100 + 2 / 200)
    assert (term["ratio"], term["ratio_low"]) == pytest.approx((3, 3 * np.exp(-1.96 * error)), rel=0.005)


def test_dependent_noise_widens_the_error_of_a_smooth_predictor_only(random):
    noise = random.standard_normal(2000)
    for i in range(1, 2000):
        noise[i] += 0.6 * noise[i - 1]
    x = np.c_[np.linspace(-1, 1, 2000) * np.sqrt(3), random.standard_normal(2000)]
    terms = terms_of(x, x.sum(axis=1) + noise)
    assert terms["x1"]["se"] == pytest.approx(1 / 0.4 / np.sqrt(2000), rel=0.15)
    assert terms["x2"]["se"] == pytest.approx(1 / 0.8 / np.sqrt(2000), rel=0.15)


def test_a_predictor_of_groups_has_the_error_of_their_means(random):
    group = np.arange(1000) // 10
    x = np.c_[random.standard_normal(100)[group], random.standard_normal(1000)]
    terms = terms_of(x, x.sum(axis=1) + random.standard_normal(100)[group] + random.standard_normal(1000), groups=group)
    assert terms["x1"]["se"] == pytest.approx(np.sqrt(1.1 / 100), rel=0.25)
    assert terms["x2"]["se"] == pytest.approx(np.sqrt(1 / 900), rel=0.15)


def test_a_search_says_what_its_intervals_leave_out(random):
    x = random.standard_normal((100, 5))
    chosen = slope(x, x[:, 3] + random.standard_normal(100), family="stepwise")["selected"]
    assert "do not allow for the search" in chosen["terms_note"]
    assert {term["name"]: term["estimate"] for term in chosen["terms"][1:]} == pytest.approx(chosen["coefficients"])


def test_the_intercept_of_grouped_rows_has_the_error_of_the_groups_mean(random):
    group = np.arange(1000) // 10
    x = random.standard_normal((1000, 2))
    terms = terms_of(x, x.sum(axis=1) + random.standard_normal(100)[group] + random.standard_normal(1000), groups=group)
    assert terms["(intercept)"]["se"] == pytest.approx(np.sqrt(1.1 / 100), rel=0.2)


@pytest.mark.parametrize("steepness", [1, 2])
def test_dependence_shows_through_a_link(random, steepness):
    noise = lfilter([0.8], [1, -0.6], random.standard_normal(1000))
    x = np.c_[np.linspace(-1.7, 1.7, 1000), random.standard_normal(1000)]
    y = poisson.ppf(norm.cdf(noise), np.exp(steepness * (1 + x.sum(axis=1))))
    record = slope(x, y, family="nested", likelihood="poisson")
    assert record["noise"]["rho"] == pytest.approx(0.55, abs=0.12)  # rounding to counts loses a little of the 0.6


def test_unequal_noise_leaves_the_error_between_groups_that_of_their_effects(random):
    group = np.arange(1000) // 10
    x = np.c_[random.standard_normal(100)[group], random.standard_normal(1000)]
    y = x.sum(axis=1) + 10 * random.standard_normal(100)[group] + np.exp(x[:, 1] / 2) * random.standard_normal(1000)
    between = list(terms_of(x, y, groups=group).values())[:2]
    assert [term["se"] for term in between] == pytest.approx([1, 1], rel=0.35)
