"""The distinct cells of a text column, which are parsed once each."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.errors import InputError
from penalize_cli.io.spelling import MISSING_NUMBER


def matching(cells: pa.Array, pattern: str) -> Array:
    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)


class Levels:
    def __init__(self, text: Column) -> None:
        self.text, self.codes = text, text.values.astype(int)
        self.cells = pc.utf8_normalize(pa.array(text.levels, pa.string()), "NFKC")
        self.missing = pc.is_in(self.cells, pa.array(MISSING_NUMBER)).to_numpy(zero_copy_only=False)
        self.rows = np.bincount(self.codes, minlength=len(self.cells)) * ~self.missing

    def share(self, chosen: Array) -> float:
        """The share of the filled rows whose level is among the chosen."""
        return float(self.rows[chosen].sum() / self.rows.sum()) if self.rows.any() else 1.0

    def cite(self, chosen: Array) -> str:
        """Name the first filled cell whose level is among the chosen."""
        row = int(np.argmax((chosen & ~self.missing)[self.codes]))
        return f'row {row + 1} is "{self.text.levels[self.codes[row]][:60]}"'

    def require_all(self, parsed: Array, what: str) -> None:
        if self.share(parsed) < 1:
            advice = "mend or blank that cell"
            if not (parsed | self.missing)[self.codes[:3]].all():
                advice += "; delete a row of units; pass `skip_rows` if the header is further down"
            raise InputError(f"{self.cite(~parsed)}, which is not {what} like the rest; {advice}")

    def spread(self, values: Array) -> Array:
        """A value for each row, from one for each level."""
        return np.where(self.missing, np.nan, values)[self.codes]
