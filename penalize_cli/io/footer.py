"""What stands below a table: totals, sources and remarks."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain, dropwhile, takewhile
from typing import NamedTuple

from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.io.layout import SPACES, Layout, Row, legible, split
from penalize_cli.io.spelling import MISSING_NUMBER, is_value
from penalize_cli.io.totals import BRIEF, PLAIN_TOTAL, TOTAL, label_of, leads, sums_up

FOOTER_LINES = 30
INNER_TOTAL = re.compile(rb'(?i)(?<![^\n\r\t,;|"])(sub-?|grand )?total:?(?![^\n\r\t,;|"])')
RULE = re.compile(r"[-=_*+]{5,}")
PROSE = re.compile(
    r"(?i)(sources?|notes?|quelle|copyright|generated|exported|printed|downloaded)[: ]|[*©†]|[^:]*[^\W\d]: "
)


def inner_total(block: bytes) -> Doubt | None:
    """Within a table "Total" may be a level like any other, as in official statistics, but "Subtotal" is not."""
    at = max(block.rfind(b"otal"), block.rfind(b"OTAL"))
    found = INNER_TOTAL.search(block, max(at - 1000, 0)) if at >= 0 else None
    return found and (warning if found[1] else note)("inner-totals", label=found[0].decode())


class Line(NamedTuple):
    start: int  # in its block
    text: str
    row: Row


class Ending(NamedTuple):
    size: int  # in bytes, of what follows the table
    row: Row  # the table's last


@dataclass
class Footer:
    layout: Layout
    remark: Callable[[Doubt], None]
    every_row: bool  # whether a row of empty cells keeps its place
    earlier: Callable[[], Iterable[bytes]]  # reads the blocks before the last again, which only a label calls for

    def find(self, block: bytes) -> Ending:
        """Where the totals, remarks and blank lines at the end of the last block start."""
        blank = (self.layout.delimiter * (len(self.layout.headers) - 1) or '""').encode()
        if self.every_row and block.rstrip(b"\r\n").endswith((b"\n" + blank, b"\r" + blank)):
            return Ending(len(block) - len(block.rstrip(b"\r\n")), [])
        suspects, end = list[Line](), len(block)  # the lines at the end that may be no data
        while len(suspects) < FOOTER_LINES and (last := self._last_line(block[:end])):
            end, line, row = last
            ends_a_cell = line.count('"') % 2 and block.count(b'"', 0, end) % 2
            unclosed = line.count('"') % 2 and self.layout.is_row(line.split(self.layout.delimiter))
            if not end or ends_a_cell or unclosed or not (self._is_prose(last, block[:end]) or label_of(row)):
                break
            suspects.insert(0, last)
        table = block[: suspects[0].start] if suspects else block
        footer = list(takewhile(lambda line: not self._is_level(label_of(line.row), table), reversed(suspects)))[::-1]
        while footer and not self._starts_footer(footer, block[: footer[0].start]):
            del footer[0]
        if skipped := [legible(line.text) for line in footer]:
            self.remark(note("lines-skipped.below", lines=len(skipped), first=skipped[0]))
        start, line, row = self._last_line(block[: footer[0].start] if footer else block) or (0, "", [])
        return Ending(len(block) - start - len(line.encode(errors="surrogateescape")), row)

    def _last_line(self, block: bytes) -> Line | None:
        """The last that holds a cell."""
        while filled := len(block.rstrip(b" \t\r\n\x1a,;|")):
            start = max(block.rfind(b"\n", 0, filled), block.rfind(b"\r", 0, filled)) + 1
            line = re.split(rb"[\r\n]", block[start:], maxsplit=1)[0].decode(errors="surrogateescape")
            if any(row := split([line], self.layout.delimiter)[1]) and not line.startswith("```"):
                return Line(start, line, row)
            block = block[:start]
        return None

    def _follows_gap(self, above: bytes) -> bool:
        return len(self.layout.headers) > 1 and not b"".join(above[-1000:].splitlines()[-1:]).strip(b" \t,;|")

    def _is_row(self, row: Row) -> bool:
        """It may lack last cells of text, if it has two numbers or more: "Source: ONS, 2020" has one."""
        valued = self.layout.valued
        lacking = len(self.layout.headers) - len(row) if len(valued) > 1 and len(row) > valued[-1] else 0
        return self.layout.is_row(row + [""] * lacking)

    def _is_prose(self, line: Line, above: bytes) -> bool:
        """Whether a line has words where a row has its numbers."""
        row, width, valued = line.row, len(self.layout.headers), self.layout.valued
        label = next(filter(None, row))
        if self.layout.is_comment(line.text.lstrip(" ")) or RULE.fullmatch("".join(row)):
            return True
        if not valued or is_value(label) or label in MISSING_NUMBER or not re.search(r"[^\W\d]{2}", label):
            return False
        after_gap = self._follows_gap(above)
        if self.every_row and len(row) == width and row.index(label) not in valued and not after_gap:
            return False  # a name, whose values are missing
        if PROSE.match(label) or (self.layout.delimiter == SPACES and len(row) != width and 0 in valued):
            return not self._is_row(row)
        alone = sum(map(bool, row)) == 1 and (len(row) < width or " " in label)
        sentence = label.count(" ") > 1 and (len(row) != width or 0 in valued)  # cut at its commas
        return (alone or sentence or after_gap) and not any(is_value(row[j]) for j in valued if j < len(row))

    def _starts_footer(self, lines: list[Line], above: bytes) -> bool:
        """Whether the first of them does, as prose or a total. What may be a name needs a gap, or numbers to match."""
        row, label = lines[0].row, label_of(lines[0].row)
        if label is None or self._is_prose(lines[0], above):
            return True
        double_spaced = above[-1000:].splitlines()[-3:-2] == [b""]
        apart = self._follows_gap(above) and not double_spaced
        if BRIEF.fullmatch(label) and not apart and row.index(label) not in self.layout.valued:
            following = label_of(lines[1].row) if lines[1:] else None  # Max may be a name, but hardly beside Min
            return bool(following and not TOTAL.fullmatch(following) and self._sums_up(label, row, above))
        early = label in list(dropwhile(lambda cell: not cell, row))[:3]
        if early and (apart or (self.layout.valued and not self._is_row(row))):
            return True
        if (PLAIN_TOTAL.fullmatch(label) and leads(label, row, self.layout)) or self._sums_up(label, row, above):
            return True
        if PLAIN_TOTAL.fullmatch(label):
            self.remark(warning("last-row-sum.label", label=legible(label)))
        else:
            self.remark(note("inner-totals", label=legible(label)))
        return False

    def _sums_up(self, label: str, row: Row, above: bytes) -> bool:
        return self._is_row(row) and sums_up(label, row, chain(self.earlier(), [above]), self.layout)

    def _is_level(self, label: str | None, above: bytes) -> bool:
        """Whether a label is also a cell of the table."""
        if label is None:
            return False
        text = label.encode(errors="surrogateescape")
        cell = re.compile(rb'(?:^|[\t,;|" \r])%b *(?:$|[\t,;|"\r]| [-\d])' % re.escape(text), re.MULTILINE)
        return any(text in block and cell.search(block) for block in chain([above], self.earlier()))
