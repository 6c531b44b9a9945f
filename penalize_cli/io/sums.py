"""Last rows that only their numbers betray as the sums or the means of the others."""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.doubts import Doubt, note, warning

FEWEST_ROWS = 5
COLUMNS_EXAMINED = 10
DESIGN_LEVELS = 4  # of a factor beside its centre, as in a central composite design
ROUNDED, EXACT = 1e-3, 1e-6  # the relative error of a sum
# How likely a row of data is to be the mean, to the digits written, at the most:
SKIPPED = 0.05  # for one that lacks its label to be skipped
DOUBTED = 0.2  # or else to raise a warning
DOUBTED_IF_LABELLED = 1e-5


def last_rows(columns: Sequence[Array], unlabelled: bool) -> tuple[int, Doubt | None]:
    """How many rows at the end are summaries to skip, and what to say. Sums may be followed by means."""
    if not columns or len(columns[0]) <= FEWEST_ROWS:
        return 0, None
    columns = [values for values in columns if np.isfinite(values[-1])][:COLUMNS_EXAMINED]
    if unlabelled:
        for rows in (2, 1):
            if all(_chance(columns, rows, row) < SKIPPED for row in range(-rows, 0)):
                return rows, note("lines-skipped.sums", rows=rows)
    if _chance(columns, 1, -1) >= (DOUBTED if unlabelled else DOUBTED_IF_LABELLED):
        return 0, None
    if not unlabelled and _chance([v for v in columns if not _is_usual(v[-1], v[:-1])], 1, -1) >= DOUBTED_IF_LABELLED:
        return 0, None
    filled = [values for values in columns if values[-1]]
    if len(filled) > 1 and all(_is_sum(values[-1], values[:-1], EXACT) for values in filled):
        return 1, note("lines-skipped.sums", rows=1)
    return 0, warning("last-row-sum")


def _chance(columns: Sequence[Array], rows: int, row: int) -> float:
    """That one of the last `rows` sums up those above them by accident: 1 unless it does so in most columns."""
    chances = []
    with np.errstate(all="ignore"):
        for values in columns:
            value, above = float(values[row]), values[:-rows]
            above = above if np.isfinite(above).all() else above[np.isfinite(above)]
            if len(above) >= FEWEST_ROWS and np.isfinite(value):
                chances.append(0 if _is_sum(value, above, ROUNDED) else _chance_of_mean(value, above))
    return float(np.prod(chances)) if 2 * sum(chance < 1 for chance in chances) > len(chances) else 1


def _is_usual(value: float, above: Array) -> bool:
    """Whether rows of data hold the mean too: where gaps were filled with it, or at the centre of a design's levels."""
    levels = np.unique(above[np.isfinite(above)])
    is_design = 1 < len(levels) <= min(DESIGN_LEVELS, len(above) / 2)
    return value in levels or bool(is_design and np.isclose(value, (levels[0] + levels[-1]) / 2))


def _is_sum(value: float, above: Array, rounding: float) -> bool:
    if np.any(abs(value) / 2 <= abs(above[-100:])):  # which settles most files at once
        return False
    return bool(np.isclose(np.nansum(above), value, rounding, 0) and abs(value) / 2 > np.nanmax(abs(above)))


def _chance_of_mean(value: float, above: Array) -> float:
    """Its last digit over the spread of the column, if the value is the mean to that digit."""
    digit = max(10.0 ** min(int(Decimal(repr(value)).normalize().as_tuple().exponent), 0), 1e-12 * abs(value))
    return float(np.fmin(1, digit / above.std())) if abs(above.mean() - value) <= 0.501 * digit else 1
