"""JSON Lines: one object a line. Values go on as text, since a key may hold a number here and a word there."""

import json
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from penalize_cli.data.errors import InputError
from penalize_cli.io.arrow import Cells, strings
from penalize_cli.io.options import ReadOptions
from penalize_cli.io.source import Source
from penalize_cli.io.text import LineTable


class JsonTable(LineTable):
    def __init__(self, source: Source, encoding: str, options: ReadOptions) -> None:
        self.source, self.encoding = source, encoding
        keys = dict.fromkeys(key for row in next(self._objects()) for key in row)
        if not keys:
            raise InputError(f"{source.name} is empty: its objects have no keys")
        super().__init__(source.name, list(keys), options)

    def _objects(self) -> Iterator[list[dict[str, Any]]]:
        number = 0
        for block, _ in self.source.blocks(self.encoding):
            rows = []
            for line in block.splitlines():
                number += 1
                try:
                    rows += [{**json.loads(line.decode())}] if line.strip() else []
                except (ValueError, TypeError, RecursionError):
                    advice = "mend it, or save the table as JSON Lines, with one object a line"
                    raise InputError(
                        f"{self.source.name}: line {number} is not a whole JSON object; {advice}"
                    ) from None
            yield rows

    def cells(self, positions: Sequence[int], numeric: Collection[int] = ()) -> Iterator[list[Cells]]:
        for rows in self._objects():
            yield [strings([_text(row.get(self.headers[i])) for row in rows]) for i in positions]


def _text(value: Any) -> str:
    if type(value) in (str, float, int):
        return str(value)
    return "" if value is None else json.dumps(value, ensure_ascii=False)
