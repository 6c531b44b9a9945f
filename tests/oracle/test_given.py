import pytest

from penalize_cli import InputError, oracle_check

TABLE = {"contrast": [1.0, 0.5, 0.45, 0.44], "epsilon": [0.01, 0.02, 0.03, 0.04]}


def test_a_users_table():
    record = oracle_check(**TABLE, risk=[1.0, 0.52, 0.5, 0.51])
    assert [row["penalty"] for row in record["table"]] == pytest.approx([0.035, 0.07, 0.105, 0.14])
    assert record["selected"]["complexity"] == 3
    assert record["inequality"] == pytest.approx(
        {"risk": 0.5, "bound": 0.7, "slack": 0.2, "holds": True, "exact": False}
    )
    assert oracle_check(**TABLE, risk=[1.0, 0.52, 0.9, 1.0])["failures"]


def test_an_epsilon_that_falls():
    falling = TABLE | {"epsilon": [0.01, 0.03, 0.02, 0.04]}
    with pytest.raises(InputError, match="Theorem 4 needs it to rise"):
        oracle_check(**falling)
    assert oracle_check(**falling, rules="uniform")["selected"]["complexity"] == 3


def test_the_theorems_own_bound_can_fail_where_the_weaker_one_holds(run, save, codes):
    name = save(**TABLE, risk=[1.0, 0.52, 0.69, 1.0], least=[1.0, 0.5, 0.5, 0.5])
    weaker = run(f"oracle-check {name} --epsilon epsilon --format json")
    own = run(f"oracle-check {name} --epsilon epsilon --best-risk-column least --format json")
    assert (weaker.code, weaker.record["inequality"]["bound"]) == (0, pytest.approx(0.52 + 9 * 0.02))
    assert (own.code, own.record["inequality"]["bound"]) == (3, pytest.approx(0.5 + 9 * 0.02))
    assert codes(weaker.record) - codes(own.record) == {"weaker-bound"}


def test_least_risks_need_fitted_risks_above_them():
    with pytest.raises(InputError, match="which column is which"):
        oracle_check(**TABLE, risk=[1, 0.5, 0.5, 0.5], best_risk=[1, 0.6, 0.5, 0.5])
    with pytest.raises(InputError, match="only the bound"):
        oracle_check(**TABLE, best_risk=[1, 0.6, 0.5, 0.5])


def test_a_larger_model_that_fits_worse_was_not_minimised(codes):
    assert codes(oracle_check(**TABLE | {"contrast": [1.0, 0.5, 0.6, 0.44]})) == {"worse-fits"}
