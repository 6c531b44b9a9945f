"""How people write numbers, dates and missing values. The patterns suit both `re` and pyarrow."""

import re
from dataclasses import dataclass
from typing import Literal

from penalize_cli.data.columns import Kind

# Missing in any column. "None" or "-" may be a true category, so they are missing among numbers only.
MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "NaT")
SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "#NV")
MISSING_NUMBER = (
    *MISSING,
    *("na", "Na", "N/a", "NAN", "None", "none", "Null", "missing", ".", "-", "--", "–", "—", "?", "\\N"),
    *SPREADSHEET_ERRORS,
)

PLAIN = {m: rf"^[+-]?(?:(?:\d+[{m}]?\d*|[{m}]\d+)(?:[eE][+-]?\d+)?|(?i:inf|infinity|nan))$" for m in ".,"}
GROUPING = {".": "[, '’]", ",": "[. '’]"}
NUMBER = {  # plain, or with thousands or lakhs grouped
    m: rf"{PLAIN[m]}|^[+-]?(?:[1-9]\d{{0,2}}(?:{GROUPING[m]}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})(?:[{m}]\d*)?$"
    for m in ".,"
}
_DECORATED = r"^[-+−(]?[$€£¥]? ?[-+−]?[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?[-)]?(?:\s?[%$€£¥])?$"

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*"
DAY = rf"\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d{{4}}[-/]\d\d|(?:\d\d?[- ])?{_MONTH}[- ](?:\d\d?,? )?\d{{2,4}}"
TIME = r"(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?(?: ?([AaPp])[Mm])?(?: ?(?:Z|UTC|GMT|([+-]\d\d):?(\d\d)?))?"
DATE = rf"^(?:(?:{DAY})(?:,?[ T]{TIME})?|{TIME})$"

_VALUE = re.compile("|".join([_DECORATED, NUMBER["."], DATE]))


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date, in any locale."""
    return bool(_VALUE.match(cell))


@dataclass(frozen=True)
class Spelling:
    """How a column is written. What is None is learnt from its cells, and then holds for all later ones."""

    decimal: str | None = None
    decimal_fixed: bool = False  # otherwise the mark is that of the other columns, and only breaks a tie
    date_format: str | None = None
    kind: Kind | Literal["label"] | None = None  # a label is kept as it is written, even if that is "NA"
    unit: str | None = None
