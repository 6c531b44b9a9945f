"""What stands below a table: totals, sources and remarks. A row is a total by its label, never by its numbers alone."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.io.layout import SPACES, Layout, Row, legible, split
from penalize_cli.io.spelling import MISSING, MISSING_NUMBER, is_value

FOOTER_LINES = 30
_TOTAL = r"((grand|sub|overall)[ -]?)?tota(l[se]?|al|lt)\b"
TOTAL = (
    rf"(?i)[-*=_ ]*({_TOTAL}|summ[ea]|somme|gesamt\w*|insgesamt|razem|celkem|yhteensä|toplam|итого|всего"
    r"|[合总總][計计]|합계)\W*(\(.*)?"
)
SUMMARY = (  # these are names too, as of "Total Recall", of Max, or of a model called "mean"
    rf"(?i){_TOTAL}.*|.* total|(((grand|overall|weighted) )?(sum|mean|median|average|avg)( of .*)?|all|overall"
    r"|st(an)?d(ard)?\.? ?(dev\w*)?|s\.?d|min(imum)?|max(imum)?|n|count|rows|mittelwert|durchschnitt|moyenne)\W*"
)
INNER_TOTAL = rb'(?i)(?<![^\n\r\t,;|"])(sub-?|grand )?total:?(?![^\n\r\t,;|"])'
PROSE = r"(?i)(sources?|notes?|quelle|copyright|generated|exported|printed|downloaded)[: ]|[*©†]|[^:]*[^\W\d]: "


def inner_total(block: bytes) -> Doubt | None:
    """Within a table "Total" may be a level like any other, as in official statistics, but "Subtotal" is not."""
    at = max(block.rfind(b"otal"), block.rfind(b"OTAL"))
    found = re.compile(INNER_TOTAL).search(block, max(at - 1000, 0)) if at >= 0 else None
    return found and (warning if found[1] else note)("inner-totals", label=found[0].decode())


class Line(NamedTuple):
    start: int  # in its block
    text: str
    row: Row  # empty if the line ends a cell of several
    after_gap: bool


class Ending(NamedTuple):
    size: int  # in bytes, of what follows the table
    skipped: list[str]
    label: str | None  # of the last row, if it may mark a summary; empty if that row alone has none


def ending_of(block: bytes, layout: Layout, every_row: bool) -> Ending:
    """Of a file's last block. With `every_row`, a row of empty cells keeps its place."""
    blank = (layout.delimiter * (len(layout.headers) - 1) or '""').encode()
    if every_row and block.rstrip(b"\r\n").endswith((b"\n" + blank, b"\r" + blank)):
        return Ending(len(block) - len(block.rstrip(b"\r\n")), [], None)
    footer = list[Line]()
    last = _last_line(block, layout)
    while last and last.start and last.row and len(footer) < FOOTER_LINES:
        if not (_is_prose(last, layout, every_row) or _label(last.row)):
            break
        footer.insert(0, last)
        last = _last_line(block[: last.start], layout)
    table = block[: footer[0].start] if footer else block
    while footer and not _starts_footer(footer, table, layout, every_row):
        last = footer.pop(0)
    if last is None:
        return Ending(len(block), [], None)
    label = _label(last.row)
    if label is None and any(cell in MISSING for j, cell in enumerate(last.row) if j in layout.labels):
        label = ""
    size = len(block) - last.start - len(last.text.encode(errors="surrogateescape"))
    is_level = label and _is_cell(label, block[: last.start])
    return Ending(size, [legible(line.text) for line in footer], None if is_level else label)


def _last_line(block: bytes, layout: Layout) -> Line | None:
    """The last that holds a cell."""
    while filled := len(block.rstrip(b" \t\r\n\x1a,;|")):
        start = max(block.rfind(b"\n", 0, filled), block.rfind(b"\r", 0, filled)) + 1
        text = re.split(rb"[\r\n]", block[start:], maxsplit=1)[0].decode(errors="surrogateescape")
        row = split([text], layout.delimiter)[1]
        block = block[:start]
        if text.count('"') % 2 and block.count(b'"') % 2:
            return Line(start, text, [], False)
        if any(row) and not text.startswith("```"):
            filled_above = [bool(line.strip(b" \t,;|")) for line in block[-2000:].splitlines()[-3:]]
            return Line(start, text, row, len(layout.headers) > 1 and filled_above == [True, True, False])
    return None


def _label(row: Row) -> str | None:
    words = [cell for cell in row if cell and not is_value(cell)]
    is_summary = words and words[0] == next(filter(None, row)) and re.fullmatch(SUMMARY, words[0])
    return words[0] if is_summary else next((cell for cell in words if re.fullmatch(TOTAL, cell)), None)


def _is_row(row: Row, layout: Layout) -> bool:
    """It may lack last cells of text, if it has two numbers or more: "Source: ONS, 2020" has one."""
    lacks_only_text = len(layout.valued) > 1 and len(row) > layout.valued[-1]
    return layout.is_row(row + [""] * (len(layout.headers) - len(row)) if lacks_only_text else row)


def _is_prose(line: Line, layout: Layout, every_row: bool) -> bool:
    """Whether a line has words where a row has its numbers."""
    row = line.row
    width = len(layout.headers)
    valued = layout.valued
    label = next(filter(None, row))
    if layout.is_comment(line.text.lstrip(" ")) or re.fullmatch(r"[-=_*+]{5,}", "".join(row)):
        return True
    if not valued or is_value(label) or label in MISSING_NUMBER or not re.search(r"[^\W\d]{2}", label):
        return False
    if every_row and len(row) == width and row.index(label) not in valued and not line.after_gap:
        return False  # a name, whose values are missing
    if re.match(PROSE, label) or (layout.delimiter == SPACES and len(row) != width and 0 in valued):
        return not _is_row(row, layout)
    alone = sum(map(bool, row)) == 1 and (len(row) < width or " " in label)
    sentence = label.count(" ") > 1 and (len(row) != width or 0 in valued)  # cut at its commas
    is_quoted_row = line.text.startswith('"') and line.text.count('"') % 2
    has_value = is_quoted_row or any(is_value(row[j]) for j in valued if j < len(row))
    return (alone or sentence or line.after_gap) and not has_value


def _starts_footer(lines: list[Line], table: bytes, layout: Layout, every_row: bool) -> bool:
    """Whether the first of them does. What may be a name must stand apart, or among numbers, or over another."""
    first = lines[0]
    label = _label(first.row)
    if label is None or _is_prose(first, layout, every_row):
        return True
    if _is_cell(label, table):
        return False
    named = (cell for cell, name in zip(first.row, layout.headers, strict=False) if cell and name)
    leads = label in (first.row[0], next(named, None))  # further right, `total` may be a level
    following = _label(lines[1].row) if lines[1:] else None
    if first.after_gap or (layout.valued and not _is_row(first.row, layout)):
        return True
    if re.fullmatch(TOTAL, label):
        return leads
    return bool(following and "total" not in f"{label} {following}".lower())


def _is_cell(label: str, lines: bytes) -> bool:
    text = label.encode(errors="surrogateescape")
    cell = rb'(?:^|[\t,;|" \r])%b *(?:$|[\t,;|"\r]| [-\d])' % re.escape(text)
    return text in lines and bool(re.search(cell, lines, re.MULTILINE))


def last_row_doubt(columns: Iterable[Array], label: str | None) -> Doubt | None:
    """A note if its numbers show a labelled row to be a summary. Without a label they only raise a warning."""
    numbers = list(islice((values for values in columns if np.isfinite(values[-1])), 10))
    if not _sums_up(numbers, or_means=label is not None):
        return None
    is_summary = label or (label == "" and _sums_up(numbers, or_means=False))
    return note("lines-skipped.sums") if is_summary else warning("last-row-sum")


def _sums_up(columns: list[Array], or_means: bool) -> bool:
    """Whether in most columns the last number is the sum of those above it, or their mean, but for rounding."""
    agree = []
    with np.errstate(all="ignore"):
        for values in columns:
            last = values[-1]
            if not or_means and np.any(abs(last) <= 2 * abs(values[-100:-1])):  # which settles most files at once
                agree.append(False)
            elif len(above := values[:-1][np.isfinite(values[:-1])]) > 2 and np.ptp(above):
                is_mean = or_means and abs(last - above.mean()) <= 0.05 * above.std()
                agree.append(is_mean or np.isclose(last, above.sum(), 1e-2 if or_means else 1e-3, 0))
    return 2 * sum(agree) > len(agree)
