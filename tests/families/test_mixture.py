import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from penalize_cli import InputError, slope
from penalize_cli.solvers.em import free_parameters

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
