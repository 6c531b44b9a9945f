"""JSON objects, one a line or in an array. Values go on as text, since a key may hold numbers and words."""

import json
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, count
from typing import Any

from penalize_cli.data.doubts import note
from penalize_cli.data.errors import InputError
from penalize_cli.data.levels import fold
from penalize_cli.io.arrow import Cells, strings
from penalize_cli.io.options import ReadOptions
from penalize_cli.io.source import LONGEST_LINE, Source, reading
from penalize_cli.io.table import Table

ROWS_SEARCHED = 100  # for nested keys, before one is asked for
DEEPEST = 10

Keys = tuple[str, ...]  # the way to a value, through nested objects


class JsonTable(Table):
    """The columns are the keys of the first block. A nested or later key becomes one when it is asked for."""

    def __init__(self, source: Source, options: ReadOptions, is_array: bool) -> None:
        self.sources = [source]
        self.array = self._array(source) if is_array else None
        rows = next(self._objects())
        self.keys: list[Keys] = [(key,) for key in dict.fromkeys(chain.from_iterable(rows))]
        if not self.keys:
            raise InputError(f"{source.name} is empty: its objects have no keys")
        super().__init__(source.name, [_text(key) for (key,) in self.keys], options)
        self.nested = {fold(".".join(keys)): keys for row in rows[:ROWS_SEARCHED] for keys in _leaves(row) if keys[1:]}
        if len(rows) == 1 and not is_array:  # as pandas writes a whole table, unless it is told otherwise
            self.advice = "It is one JSON object, and so one row; save it as JSON Lines, with one object for each row"
        elif self.nested:
            self.advice = f'A nested key is named like "{_text(".".join(next(iter(self.nested.values()))))}"'

    def matches(self, name: str) -> list[int]:
        if not super().matches(name) and fold(name) in self.nested:
            self.keys.append(self.nested[fold(name)])
            self.headers.append(name)
            self.names.append(name)
            del self._by_folded_name
        return super().matches(name)

    def find(self, name: str) -> int:
        if not self.matches(name) and not name.isdigit():
            with reading(self.name):
                for rows in self._objects():
                    self.require_within_limits(0)
                    self.nested |= {fold(".".join(keys)): keys for keys in set(chain(*map(_leaves, rows)))}
                    if self.matches(name):
                        break
        return super().find(name)

    def _array(self, source: Source) -> list[dict[str, Any]]:
        content = bytearray()
        for block, _ in source.blocks():
            content += block
            if len(content) > LONGEST_LINE:
                raise InputError(f"{source.name} is over {LONGEST_LINE >> 20} MB as one array; use JSON Lines")
        try:
            return [{**row} for row in json.loads(content)]
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(f"{source.name} is not a whole JSON array of objects: {error}") from None

    def _objects(self) -> Iterator[list[dict[str, Any]]]:
        if self.array is not None:
            yield self.array
            return
        numbers = count(1)
        for block, _ in self.sources[0].blocks():
            lines = zip(block.splitlines(), numbers, strict=False)
            yield [self._object(line, number) for line, number in lines if line.strip()]

    def _object(self, line: bytes, number: int) -> dict[str, Any]:
        try:
            return {**json.loads(line.decode())}
        except (ValueError, TypeError, RecursionError):
            advice = "mend it, or save the table as JSON Lines, with one object a line"
            raise InputError(f"{self.sources[0].name}: line {number} is not a whole JSON object; {advice}") from None

    def cells(self, positions: Sequence[int], numeric: Collection[int] = ()) -> Iterator[list[Cells]]:
        seen = dict[str, None]()
        for rows in self._objects():
            seen |= dict.fromkeys(chain.from_iterable(rows))
            yield [strings([_text(value) for value in _values(rows, self.keys[i])]) for i in positions]
        known = {keys[0] for keys in self.keys}
        if late := [_text(key) for key in seen if key not in known]:
            self.remark(note("columns-ignored.late", columns=late))


def _leaves(row: dict[str, Any], above: Keys = ()) -> Iterator[Keys]:
    for key, value in row.items():
        yield from _leaves(value, (*above, key)) if type(value) is dict and len(above) < DEEPEST else [(*above, key)]


def _values(values: list[Any], keys: Keys) -> list[Any]:
    for key in keys:
        values = [value.get(key) if type(value) is dict else None for value in values]
    return values


def _text(value: Any) -> str:
    if type(value) in (float, int):
        return str(value)
    text = value if type(value) is str else "" if value is None else json.dumps(value, ensure_ascii=False)
    return text if text.isascii() else text.encode(errors="replace").decode()  # an emoji may be cut in half
