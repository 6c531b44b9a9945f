from datetime import UTC, datetime

import numpy as np
import pytest

from penalize_cli.data.columns import Column
from penalize_cli.terms.calendar import Cycle
from penalize_cli.terms.factor import Factor
from penalize_cli.terms.line import Line
from penalize_cli.terms.periodic import Harmonics
from penalize_cli.terms.splines import Spline


def test_the_calendar_is_pythons(random):
    seconds = random.integers(-(10**9), 2 * 10**9, 300).astype(float)
    times = [datetime.fromtimestamp(second, UTC) for second in seconds]
    found = np.floor([Cycle(name)(seconds) for name in ("hour", "weekday", "day", "month")]).T
    assert found.tolist() == [[time.hour, time.weekday(), time.day - 1, time.month - 1] for time in times]


@pytest.mark.parametrize(
    ("values", "kind", "names"),
    [
        (np.arange(800.0), "days", ["weekday", "month"]),
        (7 * np.arange(100.0), "days", ["month"]),
        (3600 * np.arange(100.0), "seconds", ["hour"]),
        (3600 * np.arange(20.0), "clock", ["hour"]),
        (np.arange(800.0), "number", []),
    ],
)
def test_a_date_has_the_cycles_that_it_goes_round(values, kind, names):
    assert [cycle.name for cycle in Cycle.each_of(Column("t", values, kind))] == names


def test_a_term_times_its_coefficients_is_the_sum_of_its_functions(random):
    values = np.sort(random.integers(0, 9, 50).astype(float))
    line = Line.of(0, values)
    x = np.array([[-1.0], [3.0]])
    for term in line, Spline.of(line, values, 6), Factor(0, 9), Harmonics(0, Cycle("month", 86400), 3):
        coefficients = random.standard_normal(len(term))
        assert term.times(coefficients, x) == pytest.approx(coefficients @ term(x))
