"""The labels of rows that sum up a table. Some are names too, as "Total Recall" is, or a model called "mean"."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.csv as pcsv

from penalize_cli.data.arrays import Array
from penalize_cli.io.arrow import Cells, binary, floats
from penalize_cli.io.layout import Layout, Row
from penalize_cli.io.source import arrow_reader
from penalize_cli.io.spelling import PLAIN

_TOTAL = r"((grand|sub|overall)[ -]?)?tota(l[se]?|al|lt)\b"
PLAIN_TOTAL = re.compile(
    rf"(?i)[-*=_ ]*({_TOTAL}|summ[ea]|somme|gesamt\w*|insgesamt|razem|celkem|yhteensä|toplam|итого|всего"
    r"|[合总總][計计]|합계)\W*(\(.*)?"
)
TOTAL = re.compile(rf"{PLAIN_TOTAL.pattern}|{_TOTAL}.*|.* total|sum( of .*|\W*)")
AVERAGE = re.compile(  # only as a row's first word: elsewhere it is a rating
    r"(?i)(((grand|overall|weighted) )?(mean|median|average|avg)( of .*)?|all|overall|st(an)?d(ard)?\.? ?(dev\w*)?"
    r"|minimum|maximum|mittelwert|durchschnitt|moyenne|promedio)\W*"
)
BRIEF = re.compile(r"(?i)(s\.?d|s\.?e\.?m?|var(iance)?|min|max|range|n|count|rows|records)\W*")  # Max, South Dakota
COLUMNS_EXAMINED = 10
ROUNDING = 0.05  # of a sum or a standard deviation: two digits of it, or a few rows more or less


def label_of(row: Row) -> str | None:
    """The cell that may mark a row as a summary."""
    first = next(filter(None, row), "")
    return first if AVERAGE.fullmatch(first) or BRIEF.fullmatch(first) else next(filter(TOTAL.fullmatch, row), None)


def leads(label: str, row: Row, layout: Layout) -> bool:
    """Whether nothing but a row's number stands before a label. Further right, `total` may be a level."""
    return label == next((cell for cell, name in zip(row, layout.headers) if cell and name), None) or label == row[0]  # noqa: B905


def sums_up(label: str, row: Row, above: Iterable[bytes], layout: Layout) -> bool:
    """Whether at least half of a row's numbers are the sums of their columns, or the statistic that it names."""
    mark, examined = layout.decimal or ".", layout.valued[:COLUMNS_EXAMINED]
    values = _numbers(binary([row[j] for j in examined]), mark)
    last_digit = 0.5 * 0.1 ** np.array([len(re.sub(r"\D", "", row[j].partition(mark)[2])) for j in examined])
    sums, least, most = np.zeros((5, len(values))), np.full(len(values), np.inf), np.full(len(values), -np.inf)
    with np.errstate(all="ignore"):
        for block in filter(bytes.strip, above):
            gaps = _columns(block, examined, layout) - values  # about the row's own, so that 0 is agreement
            terms = np.isfinite(gaps), gaps, gaps**2, gaps < -last_digit, gaps > last_digit
            sums += [np.nansum(term, axis=0) for term in terms]
            least = np.fmin(least, np.fmin.reduce(gaps, initial=np.inf))
            most = np.fmax(most, np.fmax.reduce(gaps, initial=-np.inf))
        n, total, squares, lower, higher = sums
        sd = np.sqrt(np.maximum(squares - total**2 / n, 0) / (n - 1))
        halves = np.where(np.maximum(lower, higher) <= (0.5 + ROUNDING / 2) * n, 0, np.inf)
        errors = {"med": halves, "min": least, "max": most, "n": n - values, "cou": n - values}
        errors |= dict.fromkeys(("sd", "s.d", "std", "sta"), sd - values)
        slack = last_digit + ROUNDING * sd
        if not leads(label, row, layout):  # then a mean must match to a digit that a rating would not
            slack = last_digit * (last_digit < np.fmax(ROUNDING * sd, 0.5))
        agree = abs(errors.get(label[:3].lower(), total / n)) <= slack
        agree |= np.isclose(values, total + n * values, ROUNDING, np.nan_to_num(slack))
    telling = (n > 1) & ((least != 0) | (most != 0))  # any row has the mean of a constant column
    return bool(2 * agree[telling].sum() >= telling.sum())


def _columns(block: bytes, positions: list[int], layout: Layout) -> Array:
    """The numbers in the regular rows of a block, read loosely."""
    names = list(map(str, positions))
    with suppress(pa.ArrowInvalid):
        table = pcsv.read_csv(
            arrow_reader(block if block.isascii() else block.decode(errors="replace").encode()),
            pcsv.ReadOptions(column_names=list(map(str, range(len(layout.headers)))), use_threads=False),
            pcsv.ParseOptions(delimiter=layout.delimiter, invalid_row_handler=lambda _: "skip"),
            pcsv.ConvertOptions(include_columns=names, column_types=dict.fromkeys(names, pa.string())),
        )
        return np.transpose([_numbers(cells, layout.decimal or ".") for cells in table.columns])
    return np.empty((0, len(names)))


def _numbers(cells: Cells, mark: str) -> Array:
    import pyarrow.compute as pc

    cells = cells.cast(pa.string())
    with suppress(pa.ArrowInvalid):
        if mark == ".":
            return floats(cells)
    for pattern, replacement in (("^ *[(−]", "-"), (rf"[^-\deE{mark}]", ""), (",", ".")):
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return floats(pc.if_else(pc.match_substring_regex(cells, PLAIN["."]), cells, pa.nulls(1)[0]))
