"""The rows that pyarrow refuses or would misread: short or long ones, stray quotes, and what stands below a table."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import dropwhile

from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import plural
from penalize_cli.io.layout import SPACES, Layout, Row, is_remark, split
from penalize_cli.io.spelling import MISSING_NUMBER, is_value
from penalize_cli.io.totals import PLAIN_TOTAL, labels_of, sums_up

FOOTER_LINES = 30
INNER_TOTAL = re.compile(rb'(?i)(?<![^\n\r\t,;|"])(sub-?|grand )?total:?(?![^\n\r\t,;|"])')
PROSE = re.compile(r"(?i)(sources?|notes?|quelle|copyright)[: ]|[*©†]|[^:]*[^\W\d]: ")


@dataclass
class Rows:
    """Cuts the lines of one file into rows, block after block."""

    name: str
    layout: Layout
    remark: Callable[[Doubt], None]
    every_row: bool  # whether a row of empty cells keeps its place
    count: int = 0  # the rows so far
    padded: bool = False
    unquoted: bool = False

    def cut(self, block: bytes, last: bool) -> tuple[list[Row], bytes]:
        """Rows of the table's width, and the start of one that the next block must end."""
        raw, rows, i = block.splitlines(keepends=True), list[Row](), 0
        lines = [*(line.decode(errors="surrogateescape") for line in raw), "\n"]
        while i < len(raw):
            row, span = self._quoted(lines, i, last) if '"' in lines[i] else (self._literal(lines[i]), 1)
            if not span:
                break
            if len(row) != len(self.layout.headers):
                row = [] if is_remark(lines[i]) else self._fitted(row, lines[i])
            if "".join(row).strip(" \t\x1a`") or (row and self.every_row) or len(row) == 1:  # in a lone column, a value
                rows.append(row)
                self.count += 1
            i += span
        return rows, b"".join(raw[i:])

    def _literal(self, line: str) -> Row:
        return line.rstrip("\r\n").split(self.layout.delimiter)

    def _is_row(self, row: Row) -> bool:
        cells = [row[j].strip(' "') for j in self.layout.valued] if len(row) == len(self.layout.headers) else []
        return any(map(is_value, cells)) and all(is_value(cell) or cell in MISSING_NUMBER for cell in cells)

    def _alone(self, line: str) -> Row | None:
        """The line as a whole row, with its quotes closed at its end or taken for ditto marks."""
        return next(filter(self._is_row, [split([line], self.layout.delimiter)[1], self._literal(line)]), None)

    def _quoted(self, lines: list[str], i: int, last: bool) -> tuple[Row, int]:
        """The row that starts at a line, and how many lines it takes: none if it runs past the block."""
        rest = map(lines.__getitem__, range(i, len(lines)))
        reader = csv.reader(rest, delimiter=self.layout.delimiter, skipinitialspace=True)
        row, span = next(reader), reader.line_num
        if span == 1 and len(row) == len(self.layout.headers):
            return row, 1
        unclosed = i + span == len(lines)
        swallowed = sum(self._alone(line) is not None for line in lines[i + 1 : i + span][:FOOTER_LINES])
        if (swallowed or span == 1 or (unclosed and last)) and (alone := self._alone(lines[i])):
            if not self.unquoted:
                self.remark(note("ragged-rows.quote", row=self.count + 1))
            self.unquoted = True
            return alone, 1
        if is_remark(lines[i]) and span > 1:
            return [], 1
        if swallowed > 1 or (unclosed and last):  # the last line of a true cell may look like a row
            raise InputError(
                f"{self.name}: row {self.count + 1} opens a quote that is not closed, and would swallow the rows "
                "below it; close or delete the quote"
            )
        return row, 0 if unclosed else span

    def _fitted(self, row: Row, line: str) -> Row:
        """Without empty cells past the table's width, or with those that it lacks at its end."""
        width = len(self.layout.headers)
        # Between spaces an empty cell leaves no trace, so there is no telling which number is the one that is missing.
        shifted = self.layout.delimiter == SPACES and len(row) <= max(self.layout.valued, default=0)
        if shifted or "".join(row[width:]).strip():
            raise InputError(
                f'{self.name}: row {self.count + 1}, "{line.strip()[:60]}", has {plural(len(row), "cell")} '
                f"where the others have {width}; mend or delete it, or pass `delimiter` or `skip_rows`"
            )
        if len(row) < width and not self.padded:
            self.remark(note("ragged-rows.short", row=self.count + 1))
            self.padded = True
        return row[:width] + [""] * (width - len(row))

    def watch_for_totals(self, block: bytes) -> None:
        """Within a table "Total" may be a level like any other, as in official statistics, but "Subtotal" is not."""
        at = max(block.rfind(b"otal"), block.rfind(b"OTAL"))
        if at >= 0 and (found := INNER_TOTAL.search(block, max(at - 1000, 0))):
            self.remark((warning if found[1] else note)("inner-totals", label=found[0].decode()))

    def without_footer(self, block: bytes) -> tuple[bytes, Row]:
        """The last block without the totals, remarks and blank lines at its end, and the row that then ends it."""
        end, skipped, row = len(block), list[str](), Row()
        blank = (self.layout.delimiter * (len(self.layout.headers) - 1) or '""').encode()
        if self.every_row and block.rstrip(b"\r\n").endswith((b"\n" + blank, b"\r" + blank)):
            return block.rstrip(b"\r\n"), row
        while end := _end_of_filled_line(block, end):
            start = max(block.rfind(b"\n", 0, end), block.rfind(b"\r", 0, end)) + 1
            line = block[start:end].decode(errors="replace")
            row = split([line], self.layout.delimiter)[1]
            if not line.startswith("```") and any(row):
                stays = not start or line.count('"') % 2 or len(skipped) == FOOTER_LINES
                if stays or not self._is_footer(row, block[:start]):
                    break
                skipped += [] if is_remark(line) else [line.strip(" \t,;|")[:60]]
            end = start
        if skipped:
            self.remark(note("lines-skipped.below", lines=len(skipped), first=skipped[-1]))
        return block[:end], row

    def _is_footer(self, row: Row, above: bytes) -> bool:
        """A total, by a label that no row above bears; or words where a row has its numbers."""
        label, width, valued = next(filter(None, row)), len(self.layout.headers), self.layout.valued
        if any(self._is_total(total, row, above) for total in labels_of(row)) or (
            len(row) != width and is_remark(label)
        ):
            return True
        if not valued or is_value(label) or label in MISSING_NUMBER or not re.search(r"[^\W\d]{2}", label):
            return False
        after_gap = width > 1 and not b"".join(above[-1000:].splitlines()[-1:]).strip(b" \t,;|")
        if self.every_row and len(row) == width and row.index(label) not in valued and not after_gap:
            return False  # a name, whose values are missing
        if PROSE.match(label) or (self.layout.delimiter == SPACES and len(row) != width and 0 in valued):
            return not self._is_row(row)
        alone = sum(map(bool, row)) == 1 and (len(row) < width or " " in label)
        return (alone or after_gap) and not any(is_value(row[j]) for j in valued if j < len(row))

    def _is_total(self, label: str, row: Row, above: bytes) -> bool:
        """A label that may be a name must be borne out by the numbers, if the rows above are all at hand."""
        if _is_level(label, above):
            return False
        if PLAIN_TOTAL.fullmatch(label) or self.count or not self._is_row(row):
            return True
        rows = list(split(above.decode(errors="replace").splitlines(), self.layout.delimiter).values())
        if not any(rows[-1]) or any(not _is_level(other, above) for other in labels_of(rows[-1])):
            return True  # it stands apart, or among other summaries
        if sums_up(label, row, rows, self.layout):
            return True
        self.remark(note("inner-totals", label=label))
        return False


def _is_level(label: str, above: bytes) -> bool:
    """Whether a label is also a cell of the table, above the lines at its end that all bear it."""
    cell = re.compile(rb'(?:^|[\t,;|" ])%b *(?:$|[\t,;|"]| [-\d])' % re.escape(label.encode()))
    return label.encode() in above and any(map(cell.search, dropwhile(cell.search, reversed(above.splitlines()))))


def _end_of_filled_line(block: bytes, end: int) -> int:
    """Where the last line before `end` that holds anything ends."""
    filled = len(block[:end].rstrip(b" \t\r\n\x1a,;|"))
    return filled and filled + len(re.split(rb"[\r\n]", block[filled:end], maxsplit=1)[0])
