import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from penalize_cli import InputError
from penalize_cli.terms.shapes import Shape


def value(text, d=4.0):
    return Shape.parse(text).evaluate({"D": np.array([d]), "n": 100})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("D*(2+log(n/D))", 4 * (2 + math.log(25))),
        ("2*D^2", 32),
        ("-D**2", -16),
        ("sqrt(d) + ln(exp(N))", 102),
        ("lchoose(n-1, D-1)", math.log(math.comb(99, 3))),
        ("9**9**9", math.inf),
    ],
)
def test_values(text, expected):
    assert value(text) == pytest.approx(expected)


def test_the_empty_model_costs_nothing():
    assert value("D*log(n/D)", d=0.0) == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("open(1)", "open"),
        ("D.real", "only numbers"),
        ("__import__('os').getcwd()", "only numbers"),
        ("D +", "not arithmetic"),
        ("log(D, 2)", "2 arguments"),
        ("Q", "unknown name"),
        ("(" * 5000 + "D" + ")" * 5000, "limit"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        value(text)


TREES = st.recursive(
    st.sampled_from([("D", 4.0), ("n", 100.0), ("1.5", 1.5)]),
    lambda inner: st.one_of(
        st.tuples(inner, inner).map(lambda p: (f"({p[0][0]}+{p[1][0]})", p[0][1] + p[1][1])),
        st.tuples(inner, inner).map(lambda p: (f"({p[0][0]}/{p[1][0]})", p[0][1] / p[1][1])),
        inner.map(lambda p: (f"sqrt({p[0]})", math.sqrt(p[1]))),
    ),
    max_leaves=8,
)


@given(TREES)
def test_generated_expressions_have_their_value(tree):
    assert value(tree[0]) == pytest.approx(tree[1])


@given(st.text("Dn0129.e+-*/^(), logsqrt_'[]\0\n", max_size=30))
def test_any_text_gives_numbers_or_a_message(text):
    try:
        outcome = value(text).dtype.name
    except InputError as error:
        outcome = str(error)
    assert outcome.startswith(("float64", "`shape`"))
