"""Workbooks. A sheet becomes CSV in memory, since it has the titles, totals and footers that text files have."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from penalize_cli.data.columns import FRACTION
from penalize_cli.data.doubts import note
from penalize_cli.data.errors import InputError
from penalize_cli.data.levels import fold
from penalize_cli.data.text import listing, suggestion
from penalize_cli.io.options import ReadOptions
from penalize_cli.io.source import DAMAGE, HEAD_BYTES, Source
from penalize_cli.io.spelling import is_value
from penalize_cli.io.table import Table
from penalize_cli.io.text import TextTable

# A sheet is held whole, as a rectangle of 32 bytes a cell. A million full rows of 20 columns are within both limits.
MAX_BYTES = 1 << 30
MAX_CELLS = 100_000_000
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
RESULT = re.compile(rb"</f><v ?/?>([^<]*)")


def open_sheet(source: Source, options: ReadOptions) -> Table:
    content = io.BytesIO(source.seekable().read())
    try:
        archive = zipfile.ZipFile(content) if zipfile.is_zipfile(content) else None  # an .xls file is none
        blanked = archive and _without_stand_ins(_within_limits(source.name, archive))
        book = CalamineWorkbook.from_filelike(io.BytesIO(blanked or content.getvalue()))
        names = [s.name for s in sorted(book.sheets_metadata, key=lambda s: s.visible != SheetVisibleEnum.Visible)]
        wanted = names if options.sheet is None else [_find(options.sheet, book.sheet_names, source.name)]
        sheet, rows = _first_with_numbers(map(book.get_sheet_by_name, wanted))
        percentages = _percentages(archive, sheet.name) if archive else set()
        for (top, j), (bottom, _) in sheet.merged_cell_ranges or ():  # as pandas writes a group's name
            for row in rows[top + 1 : bottom + 1]:
                row[j : j + 1] = rows[top][j : j + 1]
    except InputError:
        raise
    except (*DAMAGE, CalamineError, ValueError, LookupError, SyntaxError) as error:
        advice = "unpack it, or save it as .xlsx, CSV or Parquet"
        raise InputError(f"{source.name} is a zip archive, or a damaged Excel workbook ({error}); {advice}") from None
    left = sheet.start[1] if sheet.start else 0
    text = io.StringIO()
    csv.writer(text).writerows([_cell(value, options.decimal or ".") for value in row[left:]] for row in rows)
    lines = text.getvalue()
    options = replace(options, delimiter=",")
    table = TextTable(Source(source.name, copy=io.BytesIO(lines.encode())), lines[:HEAD_BYTES], options)
    table.spelling = replace(table.spelling, decimal=options.decimal or ".")  # whatever the cells of text suggest
    table.units = dict.fromkeys((j - left for j in percentages), FRACTION)
    if options.sheet is None and len(names) > 1:
        table.remark(note("sheet-chosen", sheet=sheet.name, others=[name for name in names if name != sheet.name]))
        table.advice = f'This is the sheet "{sheet.name}"; for another, pass `sheet`: {listing(names)}'
    if blanked:
        table.remark(note("columns-ignored.formulas"))
    return table


def _first_with_numbers(sheets: Iterable[CalamineSheet]) -> tuple[CalamineSheet, list[list[Any]]]:
    """And its rows. A cover or a read-me has none; if no sheet has, the longest."""
    passed = []
    for sheet in sheets:
        rows = sheet.to_python(skip_empty_area=False) if sheet.height else []
        if any(is_value(str(cell)) for row in rows for cell in row):
            return sheet, rows
        passed.append((sheet, rows))
    return max(passed, key=lambda pair: pair[0].height)


def _find(name: str, sheets: list[str], file: str) -> str:
    known = {str(i + 1): sheet for i, sheet in enumerate(sheets)} | {fold(sheet): sheet for sheet in sheets}
    if fold(name) not in known:
        raise InputError(f'no sheet "{name}" in {file}; {suggestion(name, sheets)}')
    return known[fold(name)]


def _cell(value: object, decimal: str) -> object:
    value = value.total_seconds() if isinstance(value, timedelta) else value
    return repr(value).removesuffix(".0").replace(".", decimal) if isinstance(value, float) else value


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**k for k, letter in enumerate(reversed(letters)))


def _percentages(archive: zipfile.ZipFile, sheet: str) -> set[int]:
    """The columns with a number that is shown as a percentage, which calamine does not tell."""
    if "xl/styles.xml" not in archive.namelist():
        return set()
    parts = ("styles.xml", "workbook.xml", "_rels/workbook.xml.rels")
    styles, book, links = (ElementTree.fromstring(archive.read(f"xl/{part}")) for part in parts)
    own = (form for form in styles.iterfind(".//{*}numFmt") if re.search(r"[0#] ?%", form.get("formatCode", "")))
    forms = {"9", "10", *(form.get("numFmtId") for form in own)}
    used = [b"%d" % i for i, style in enumerate(styles.iterfind("{*}cellXfs/*")) if style.get("numFmtId") in forms]
    if not used:
        return set()
    entry = {entry.get("name"): entry for entry in book.iterfind("{*}sheets/*")}[sheet]
    target = {link.get("Id"): link.get("Target", "") for link in links}[entry.get(f"{{{LINKS}}}id")]
    cells = archive.read("xl/" + target.removeprefix("/xl/"))
    found = re.findall(rb'<c r="([A-Z]+)\d+" s="(?:%b)"(?: t="n")?>' % b"|".join(used), cells)
    return {_column_number(letters) - 1 for letters in set(found)}


def _without_stand_ins(archive: zipfile.ZipFile) -> bytes | None:
    """If no formula was ever calculated, the workbook without the zeros that scripts store as their results."""
    names = archive.namelist()
    if "xl/workbook.xml" not in names or b"fullCalcOnLoad" not in archive.read("xl/workbook.xml"):
        return None
    results = {value for name in names for value in RESULT.findall(archive.read(name))}
    if not results or results - {b"", b"0"}:
        return None
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as blanked:
        for name in names:
            blanked.writestr(name, archive.read(name).replace(b"</f><v>0</v>", b"</f>"))
    return copy.getvalue()


def _within_limits(name: str, archive: zipfile.ZipFile) -> zipfile.ZipFile:
    if not any(member.lower().endswith((".xml", ".rels")) for member in archive.namelist()):
        raise InputError(f"{name} is a zip archive of several files; unpack it")
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise InputError(f"{name} expands to over the limit of {MAX_BYTES >> 30} GB; save the sheet as CSV")
    for member in archive.namelist():
        corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', archive.open(member).read(4096))
        if corner and _column_number(corner[1]) * int(corner[2]) > MAX_CELLS:
            raise InputError(
                f"{name} has a sheet that reaches cell {(corner[1] + corner[2]).decode()}, over the limit of "
                f"{MAX_CELLS:,} cells; delete what lies outside the table, or save the sheet as CSV"
            )
    return archive
