"""How people write numbers, dates and missing values. The patterns suit both `re` and pyarrow."""

import re
from dataclasses import dataclass

# Missing in any column. "None" or "-" may be a true category, so they are missing among numbers only.
MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "NaT")
MISSING_NUMBER = (
    *MISSING,
    *("na", "Na", "N/a", "NAN", "None", "none", "Null", "missing", ".", "-", "--", "–", "—", "?", "\\N"),
    *("#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "#NV"),
)

_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_INFINITY = r"(?i:inf|infinity|nan)"


def plain_number(decimal: str) -> str:
    return rf"^[+-]?(?:(?:[0-9]+[{decimal}]?[0-9]*|[{decimal}][0-9]+){_EXPONENT}|{_INFINITY})$"


def grouping_marks(decimal: str) -> str:
    return "[, '’]" if decimal == "." else "[. '’]"


def any_number(decimal: str) -> str:
    """A plain number, or one with its thousands (or lakhs) grouped."""
    mark = grouping_marks(decimal)
    grouped = rf"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
    return rf"{plain_number(decimal)}|^[+-]?(?:{grouped})(?:[{decimal}][0-9]*)?$"


_DAY = r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}|[0-9]{4}[-/][0-9]{2}"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*"
_NAMED_DAY = rf"(?:[0-9]{{1,2}}[- ])?{_MONTH}[- ](?:[0-9]{{1,2}},? )?[0-9]{{2,4}}"
_TIME = r"[0-9]{1,2}:[0-9]{2}[0-9:.]*(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|[+-][0-9:]{2,5}))?"
DATE = rf"^(?:(?:{_DAY}|{_NAMED_DAY})(?:,?[ T]{_TIME})?|{_TIME})$"

NUMBER = {decimal: re.compile(any_number(decimal)) for decimal in ".,"}
_DECORATED = re.compile(r"^[-+−(]?[$€£¥]? ?[-+−]?[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?[-)]?(?:\s?[%$€£¥])?$")
_DATE = re.compile(DATE)


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date, in any locale."""
    return bool(_DECORATED.match(cell) or NUMBER["."].match(cell) or _DATE.match(cell))


@dataclass(frozen=True)
class Spelling:
    decimal: str | None  # None when nothing in the file tells
    decimal_given: bool = False
    date_format: str | None = None
