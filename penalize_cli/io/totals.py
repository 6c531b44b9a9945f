"""The labels of rows that sum up a table. Some are names too, as "Total Recall" is, or a model called "mean"."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from penalize_cli.io.layout import Layout, Row

_TOTAL = r"((grand|sub|overall)[ -]?)?tota(l[se]?|al|lt)\b"
PLAIN_TOTAL = re.compile(
    rf"(?i)({_TOTAL}|summ[ea]|somme|gesamt\w*|insgesamt|razem|celkem|yhteensä|toplam|итого|всего|[合总總][計计]|합계)"
    r"\W*(\(.*)?"
)
TOTAL = re.compile(rf"{PLAIN_TOTAL.pattern}|{_TOTAL}.*|.* total|sum\W*")
AVERAGE = re.compile(  # only as a row's first word: elsewhere it is a rating
    r"(?i)(mean|median|average|avg|std\.? ?(dev\w*)?|minimum|maximum|mittelwert|moyenne|promedio)\W*"
)
STATISTICS: dict[str, Callable[..., Any]] = {
    "med": np.median,
    "min": np.min,
    "max": np.max,
    "std": partial(np.std, ddof=1),
}
COLUMNS_EXAMINED = 10
ROUNDING = 0.05  # of a sum or a standard deviation: two digits of it, or a few rows more or less


def labels_of(row: Row) -> list[str]:
    """The cells near the start of a row that may mark it as a summary."""
    start = next((j for j, cell in enumerate(row) if cell), 0)
    return [*filter(TOTAL.fullmatch, row[: start + 3]), *filter(AVERAGE.fullmatch, row[start : start + 1])]


def sums_up(label: str, row: Row, above: Sequence[Row], layout: Layout) -> bool:
    """Whether at least half of a row's numbers are the sums of their columns, or the statistic that it names."""
    statistic, agree = STATISTICS.get(label[:3].lower(), np.mean), list[bool]()
    rows = [other for other in above if len(other) == len(row) and not labels_of(other)]
    for j in layout.valued[:COLUMNS_EXAMINED]:
        value, values = _number(row[j], layout), np.array([_number(other[j], layout) for other in rows])
        if np.isfinite(value) and len(values := values[np.isfinite(values)]) > 1:
            places = len(re.sub(r"\D", "", row[j].partition(layout.decimal or ".")[2]))
            slack = 0.5 * 10.0**-places + ROUNDING * values.std()
            is_sum = np.isclose(value, values.sum(), ROUNDING, slack)
            agree.append(is_sum or abs(value - statistic(values)) <= slack)
    return 2 * sum(agree) >= len(agree)


def _number(cell: str, layout: Layout) -> float:
    mark = layout.decimal or "."
    try:
        return float(re.sub(rf"[^-\deE{mark}]", "", re.sub("^[(−]", "-", cell)).replace(mark, "."))
    except ValueError:
        return np.nan
