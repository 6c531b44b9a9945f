import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from penalize_cli.selection.path import exact_path, first_below, largest_jumps, steepest_window

POINTS = st.lists(st.tuples(st.integers(0, 30), st.integers(-50, 50)), min_size=1, max_size=25)


@given(POINTS, st.floats(-60, 60))
def test_the_path_selects_what_a_direct_minimisation_selects(points, constant):
    shape, contrast = np.array(points, float).T
    criterion = contrast + constant * shape
    assert criterion[exact_path(shape, contrast).at(constant)] <= criterion.min() + 1e-9


def test_each_estimate_finds_the_kink_of_a_broken_line():
    d = np.arange(1.0, 41)
    path = exact_path(d, np.maximum(50 - 10 * d, 7.5 - 1.5 * d))
    assert largest_jumps(path, d).tolist() == [1.5]
    assert first_below(path, d, 0.5) == 1.5
    assert np.isclose(steepest_window(path, d), 1.5)
