"""The distinct cells of a column of text, which are parsed once each."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from penalize_cli.data.arrays import Array
from penalize_cli.data.errors import InputError
from penalize_cli.io.arrow import Cells, flags, floats, strings
from penalize_cli.io.spelling import MISSING_NUMBER


class CellError(InputError):
    """Cells that are not what most of their column is: a number, or a date. `strays` are the first of them."""

    def __init__(self, message: str, expected: str = "", strays: Sequence[str] = (), share: float = 0) -> None:
        super().__init__(message)
        self.expected = expected
        self.strays = strays
        self.share = share


class AmbiguousError(CellError):
    """Cells that read two ways, which others further down may settle."""


def matching(cells: Cells, pattern: str) -> Array:
    return flags(pc.match_substring_regex(cells, pattern))


class Levels:
    def __init__(self, cells: Cells, first_row: int = 0, missing: Sequence[str] = ()) -> None:
        trimmed = pc.utf8_trim_whitespace(pc.coalesce(cells, strings([""])[0]))
        encoded = pa.chunked_array(trimmed).cast(pa.large_string()).combine_chunks().dictionary_encode()
        self.codes = floats(encoded.indices).astype(int)
        self.first_row = first_row
        self.written = pc.replace_substring_regex(encoded.dictionary, '^"(.*)"$', r"\1")
        has_superscript = pc.match_substring_regex(self.written, r"\p{No}")  # which NFKC would make a digit
        self.cells = pc.if_else(has_superscript, self.written, pc.utf8_normalize(self.written, "NFKC"))
        self.missing = flags(pc.is_in(self.cells, strings([*MISSING_NUMBER, *missing])))
        self.rows = np.bincount(self.codes, minlength=len(self.cells)) * ~self.missing

    def share(self, chosen: Array) -> float:
        """The share of the filled rows whose level is among the chosen."""
        return float(self.rows[chosen].sum() / self.rows.sum()) if self.rows.any() else 1.0

    def cite(self, chosen: Array) -> str:
        """Name the first filled cell whose level is among the chosen."""
        row = int(np.argmax((chosen & ~self.missing)[self.codes]))
        return f'row {self.first_row + row + 1} is "{self.written[int(self.codes[row])].as_py()[:60]}"'

    def require_all(self, parsed: Array, what: str) -> None:
        if self.share(parsed) < 1:
            stray = ~(parsed | self.missing)
            advice = "mend that cell, or name it in `na`, or the column in `text`"
            if not self.first_row and stray[self.codes[:3]].any():
                advice += "; if the table starts further down, pass `skip_rows`"
            strays = [self.cells[int(code)].as_py() for code in self.codes[stray[self.codes]][:100]]
            message = f"{self.cite(stray)}, which is not {what} like the rest; {advice}"
            raise CellError(message, "number" if what == "a number" else "date", strays, self.share(stray))

    def spread(self, values: Array) -> Array:
        """A value for each row, from one for each level."""
        return np.where(self.missing, np.nan, values)[self.codes]
