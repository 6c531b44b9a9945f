"""What the user can say about a file."""

import re
from collections.abc import Sequence

from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError
from penalize_cli.data.options import Options, option

READING = "Reading files"
DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " "}


@datatype
class ReadOptions(Options):
    """None leaves a thing to be recognised."""

    text: Sequence[str] = option((), "A column of levels that look like numbers; repeatable.", "COL", panel="Columns")
    na: Sequence[str] = option((), "A cell that means missing, such as -999; repeatable.", "VALUE", panel="Columns")
    delimiter: str | None = option(None, 'A character, "tab" or "space".', "C", panel=READING)
    decimal: str | None = option(None, 'The decimal mark: "." or ",".', "C", panel=READING)
    encoding: str | None = option(None, "Such as utf-8 or cp1252.", "NAME", panel=READING)
    skip_rows: int | None = option(None, "Lines above the table.", "N", between=(0, 100_000), panel=READING)
    header: bool | None = option(None, "Is there a row of names?", panel=READING)
    date_format: str | None = option(None, "Such as %d/%m/%Y.", "FORM", panel=READING)
    sheet: str | None = option(None, "A workbook's sheet, by name or position.", "NAME", panel=READING)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.delimiter not in (None, *DELIMITER_NAMES) and not re.fullmatch(r"[\t -!#-~]", self.delimiter or ""):
            raise InputError(f'`delimiter` must be one character, "tab" or "space", not "{self.delimiter}"')
        if self.decimal not in (None, ".", ","):
            raise InputError(f'`decimal` must be "." or ",", not "{self.decimal}"')
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(f'`encoding` "{self.encoding}" is unknown; try utf-8, utf-16 or cp1252') from None
