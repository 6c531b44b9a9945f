import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from penalize_cli import InputError, slope
from penalize_cli.density.em import EM, free_parameters

FORMS = ["full", "tied", "diag", "spherical"]


@pytest.fixture
def three(random):
    return np.array([[0, 0], [6, 12], [12, 6]])[np.arange(450) % 3] + random.standard_normal((450, 2))


@pytest.mark.parametrize("form", FORMS)
def test_the_count_of_parameters_is_the_one_in_scikit_learns_aic(three, form):
    model = GaussianMixture(4, covariance_type=form, random_state=0).fit(three)
    assert free_parameters(form, np.array([4]), 2)[0] == pytest.approx(model.aic(three) / 2 + 450 * model.score(three))


@pytest.mark.parametrize("form", FORMS)
def test_three_components_are_found_and_the_likelihood_rises(three, form):
    record = slope(three * [1000, 0.01], family="mixture", covariance=form, max_dim=12)
    assert record["selected"]["components"] == 3
    assert record["baselines"]["bic"] == record["baselines"]["icl"] == {"model": "3 components"}
    assert np.diff([row["contrast"] for row in record["table"]]).max() < 1e-3


@pytest.mark.parametrize("form", FORMS)
def test_em_reaches_scikit_learns_maximum(random, form):
    x = random.standard_normal((400, 3)) * [1, 2, 0.5] + 3 * random.integers(2, size=(400, 1))
    theirs = GaussianMixture(2, covariance_type=form, reg_covar=0.01, tol=1e-8, random_state=0).fit(x)
    em = EM(x.T, np.full(3, 0.1), form)
    fit = em.run(em.moments(np.array([x[:, 2] > 1, x[:, 2] <= 1])), 200)
    assert fit.nll == pytest.approx(-theirs.score(x), abs=1e-3)


@pytest.mark.parametrize("form", FORMS)
def test_the_model_has_the_likelihood_of_the_list(three, form):
    record = slope(x := three * [1000, 0.01] + 50, family="mixture", covariance=form, max_dim=5)
    (row,) = (row for row in record["table"] if row["selected"])
    assert -record.model.log_density(x).mean() == pytest.approx(row["contrast"])


def test_too_many_rows_are_refused_with_the_limit():
    with pytest.raises(InputError, match="limited to 5,824 rows of 100 columns"):
        slope(np.arange(600_000.0).reshape(-1, 100), family="mixture")
    with pytest.raises(InputError, match="limited to 200,000 rows of 2 columns"):
        slope(np.arange(400_002.0).reshape(-1, 2), family="mixture")


def test_no_component_sits_on_a_rounded_value(random):
    x = np.round(np.r_[random.normal(10, 1.5, 500), random.normal(20, 2, 500)])
    assert slope(x, family="mixture")["selected"]["components"] == 2


def test_the_output_has_labels_and_probabilities(run, save, three):
    run(f"slope {save(a=three[:, 0], b=three[:, 1])} --family mixture --max-dim 10 --output out.csv")
    out = np.loadtxt("out.csv", delimiter=",", skiprows=1)
    assert out[:, 2:].sum(axis=1) == pytest.approx(1)
    assert np.mean(out[:, 1] == np.tile(out[:3, 1], 150)) > 0.97


def test_too_few_rows_for_the_list(random):
    with pytest.raises(InputError, match="`covariance`"):
        slope(random.random((30, 8)), family="mixture")


def test_light_clusters_are_found_beside_heavy_ones():
    random = np.random.default_rng(6)
    centres = 7 * random.standard_normal((12, 5))
    x = centres[random.choice(12, 800, p=[0.3, 0.25, *[0.045] * 10])] + random.standard_normal((800, 5))
    assert slope(x, family="mixture", covariance="tied")["selected"]["components"] == 12
