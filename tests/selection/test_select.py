"""What holds for every family."""

import numpy as np
import pytest

from penalize_cli import InputError, slope
from penalize_cli.data.dataset import Data
from penalize_cli.selection.catalogue import FAMILIES
from penalize_cli.selection.slope_options import SlopeOptions

REGRESSIONS = [name for name, family in FAMILIES.items() if family.kind in ("curve", "predictors")]


def data(family, random, n=200):
    kind = FAMILIES[family].kind
    x = random.random((n, 3 if kind == "predictors" else 1))
    y = np.sin(5 * x[:, 0]) + 0.3 * random.standard_normal(n)
    if kind == "series":
        return None, y[np.argsort(x[:, 0] > 0.6, kind="stable")]
    return (y, None) if kind in ("density", "clusters") else (x, y)


@pytest.mark.parametrize("family", [name for name in FAMILIES if name != "table"])
def test_units_and_origin_change_nothing(family, random):
    x, y = data(family, random)
    moved = (None if v is None else (v + 1000) * scale for v, scale in ((x, 3e7), (y, 2e-9)))
    before, after = slope(x, y, family=family), slope(*moved, family=family)
    assert after["selected"]["complexity"] == pytest.approx(before["selected"]["complexity"], rel=1e-4)


# auto has no list of its own, and the contrasts of wavelet and boosting are means over the fits that they average.
@pytest.mark.parametrize("family", sorted(set(REGRESSIONS) - {"auto", "wavelet", "boosting"}))
def test_each_contrast_is_the_error_of_the_fit_that_is_written(family, random):
    x, y = data(family, random)
    candidates = FAMILIES[family].build(Data.of_arrays(x, y), 30, SlopeOptions(family=family))
    swept = candidates.values(x)
    for i in range(0, len(candidates.labels), 3):
        for fitted in (swept[i], candidates.model(i)(x)):
            assert np.mean((fitted - y) ** 2) == pytest.approx(candidates.contrast[i], rel=1e-4, abs=1e-7)


@pytest.mark.parametrize("family", sorted(set(REGRESSIONS) - {"tree"}))
def test_the_minimal_constant_is_the_noise_variance_over_n(family, random):
    x = random.random(600)
    f = x if family in ("nested", "stepwise", "best-subset", "lasso", "ridge") else np.sin(2 * np.pi * x)
    scales = [600 * slope(x, f + 0.5 * random.standard_normal(600), family=family)["lambda_hat"] for _ in range(5)]
    assert np.mean(scales) == pytest.approx(0.25, rel=0.15)


@pytest.mark.parametrize(("columns", "family"), [(1, "histogram"), (2, "polynomial"), (4, "nested")])
def test_the_family_is_guessed_from_the_columns(random, columns, family):
    assert slope(random.random((100, columns)), shape="D")["family"] == family
    assert slope(random.random((100, columns)))["family"] == ("auto" if columns > 1 else family)


def test_a_list_that_is_too_short_grows_unless_it_is_fixed(random):
    x = np.linspace(0, 1, 3000)
    y = np.sin(350 * x) + 0.3 * random.standard_normal(3000)
    grown, fixed = slope(x, y, shape="D"), slope(x, y, max_dim=100, shape="D")
    assert (grown["verdict"], fixed["verdict"]) == ("ok", "doubtful")
    assert grown["selected"]["degree"] > 175


def test_false_alarms_are_rare(random):
    x = np.linspace(-1, 1, 500)
    verdicts = [slope(x, np.sin(6 * x) + random.standard_normal(500), shape="D")["verdict"] for _ in range(60)]
    assert verdicts.count("doubtful") <= 6


def test_a_multiple_of_the_default_shape_rescales_the_constant_only(random):
    x, y = data("polynomial", random)
    plain, scaled = slope(x, y, shape="D"), slope(x, y, shape="D/n")
    assert scaled["selected"] == plain["selected"]
    assert scaled["lambda_hat"] == pytest.approx(200 * plain["lambda_hat"])


def test_without_noise_the_smallest_exact_model_is_selected(codes):
    x = np.linspace(0, 1, 50)
    record = slope(x, x**3 - x, shape="D")
    assert (record["selected"]["degree"], codes(record)) == (3, {"exact-fit"})


@pytest.mark.parametrize(("family", "n"), [("kernel-ridge", 60_000), ("knn", 30_000)])
def test_a_method_of_pairs_refuses_past_its_limit(random, family, n):
    with pytest.raises(InputError, match=r"limited to [25]0,000"):
        slope(random.random(n), random.random(n), family=family)
