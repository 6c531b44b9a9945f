"""How people write numbers, dates and missing values. The patterns suit both `re` and pyarrow."""

import re
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from penalize_cli.data.columns import Column, Kind, Notation
from penalize_cli.data.datatype import datatype
from penalize_cli.models.schema import Variable

# Missing in any column. "None" or "-" may be a true category, so they are missing among numbers only.
MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "NaT")
SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "#NV")
MISSING_NUMBER = (
    *MISSING,
    *("na", "Na", "N/a", "NAN", "None", "none", "Null", "missing", ".", "-", "--", "–", "—", "?", "\\N"),
    *SPREADSHEET_ERRORS,
)

PLAIN = {m: rf"^[+-]?(?:(?:\d+[{m}]?\d*|[{m}]\d+)(?:[eE][+-]?\d{{1,3}})?|(?i:inf|infinity|nan))$" for m in ".,"}
GROUPING = {".": "[, '’]", ",": "[. '’]"}
NUMBER = {  # plain, or with thousands or lakhs grouped
    m: rf"{PLAIN[m]}|^[+-]?(?:[1-9]\d{{0,2}}(?:{GROUPING[m]}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})(?:[{m}]\d*)?$"
    for m in ".,"
}
_DECORATED = r"^[-+−(]?[$€£¥]? ?[-+−]?[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d{1,3})?[-)]?(?:\s?[%$€£¥])?$"

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*"
_YEAR = r"(?:1[89]|20)\d\d"
WEEKDAY = "(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
QUARTER = rf"({_YEAR})[-/ ]?[Qq]([1-4])|[Qq]([1-4])[-/ ]({_YEAR})"
DAY = (
    rf"\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d{{4}}[-/M]\d\d|\d\d?[-/]{_YEAR}|{QUARTER}"
    rf"|(?:\d\d?[- ])?{_MONTH}[- ]+(?:\d\d?,? )?\d{{1,4}}"
)
ZONE = r"(?:Z|UTC|GMT)?[+-]\d\d(?::?\d\d)?|Z|UTC|GMT"
TIME = (  # git puts the year between the clock and the zone, and `date` after both
    r"(?P<clock>\d\d?:\d\d)(?::(?P<second>[0-6]\d(?:\.\d+)?))?(?: ?(?P<half>[AaPp][Mm]))?"
    rf"(?P<year> {_YEAR})?(?: ?(?P<zone>{ZONE}))?(?P<late> {_YEAR})?"
)
DATE = rf"^(?:{WEEKDAY})?(?:{DAY})$|^(?:(?:{WEEKDAY})?(?:{DAY}),?[ T])?{TIME}$"

_VALUE = "|".join([_DECORATED, NUMBER["."], DATE])
_is_plain = re.compile(PLAIN["."]).match


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date, in any locale. A plain file compiles no long pattern."""
    return bool(_is_plain(cell) or (any(map(str.isdigit, cell)) and re.match(_VALUE, cell)))


@datatype
class Spelling:
    """How to read a column. What is None is learnt from its cells, and then holds for all later ones."""

    kind: Kind | Literal["label"] | None = None  # a label is kept as it is written, even if it is blank
    literal: bool = False  # the file stores it as text, so 02134 is no number and NA is a level
    missing: tuple[str, ...] = ()  # further cells that mean missing
    decimal: str | None = None
    decimal_fixed: bool = False  # otherwise the mark is that of the other columns, and only breaks a tie
    may_group: bool = False  # whether a point may group thousands, as where semicolons part the cells
    unit: str | None = None
    date_format: str | None = None
    first_year: int | None = None  # of the century in which years of two digits lie
    zone: str | None = None

    @property
    def may_be_digits(self) -> bool:
        """Whether a date may look like a number, as in the format %Y%m%d."""
        return self.kind in (None, "days", "seconds") and bool(re.fullmatch(r"(%\w){2,}", self.date_format or ""))

    @cached_property
    def notation(self) -> Notation:
        decimal = self.decimal if self.decimal_fixed else None
        return Notation(self.unit or "", decimal, self.date_format, self.zone or "", self.missing)

    def as_fitted(self, variable: Variable) -> "Spelling":
        """For new rows: what their own file leaves open is as it was in the fitted one.

        Where the two files differ in their decimal mark, the new column must show its own.
        """
        spelling = replace(self, kind=variable.kind, literal=not set(MISSING).isdisjoint(variable.levels))
        if (fitted := variable.notation) is None:
            return replace(spelling, first_year=1969)
        first_year = None
        marks = {self.decimal, None if self.decimal_fixed else fitted.decimal} - {None}
        if variable.kind in ("days", "seconds"):
            middle = Column("", np.array((variable.low + variable.high) / 2), variable.kind).as_datetime()
            first_year = 1970 + int(middle.astype("datetime64[Y]").astype(int)) - 50
        return replace(
            spelling,
            missing=self.missing + fitted.missing,
            decimal=next(iter(marks)) if len(marks) == 1 else None,
            may_group=self.may_group or len(marks) > 1,
            date_format=self.date_format or fitted.date_format,
            first_year=first_year,
            zone=fitted.zone,
        )
