"""What every kind of file offers: its column names, and the columns asked for."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa

from penalize_cli.data.columns import Column
from penalize_cli.data.doubts import Message
from penalize_cli.data.errors import InputError
from penalize_cli.data.options import Options, option
from penalize_cli.data.text import listing, suggestion
from penalize_cli.io.spelling import Spelling

READING = "Reading text files"
ROW_NAME_HEADERS = ("", "Unnamed: 0", "__index_level_0__")


@dataclass(frozen=True)
class ReadOptions(Options):
    """What the user says about a text file; None leaves it to be recognised."""

    delimiter: str | None = option(None, 'A character, "tab" or "space".', "C", panel=READING)
    decimal: str | None = option(None, 'The decimal mark: "." or ",".', "C", panel=READING)
    encoding: str | None = option(None, "Such as utf-8 or cp1252.", "NAME", panel=READING)
    skip_rows: int | None = option(None, "Lines above the table.", "N", between=(0, 100_000), panel=READING)
    header: bool | None = option(None, "Is there a row of names?", panel=READING)
    date_format: str | None = option(None, "Such as %d/%m/%Y.", "FORM", panel=READING)


def fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn the failures of a damaged file into a message."""
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"{name} is not in the encoding that was tried ({error}); pass `encoding`") from None
    except PermissionError:
        raise InputError(f"cannot read {name}: permission denied") from None
    except (pa.ArrowException, OSError) as error:
        if "invalid UTF8" in str(error):
            raise InputError(f"{name} has text that is not UTF-8; pass `encoding`, such as cp1252") from None
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"cannot read {name}, which may be truncated or damaged: {cause}") from None


class Table(ABC):
    spelling: Spelling

    def __init__(self, name: str, headers: Sequence[str], notes: Sequence[Message] = ()) -> None:
        self.name = name
        self.names = [header or f"column {i + 1}" for i, header in enumerate(headers)]
        self.notes = list(notes)
        # R and pandas write row names under an empty header; pandas puts them last in Parquet.
        self.row_names = [
            i for i, header in enumerate(headers) if header in ROW_NAME_HEADERS[bool(i) :] and len(headers) > 1
        ]

    @abstractmethod
    def read(self, positions: Sequence[int], as_text: Collection[int] = ()) -> dict[int, Column]:
        """The columns at the 0-based positions. Those in `as_text` are kept as they are written."""

    @property
    def variables(self) -> list[int]:
        return [i for i in range(len(self.names)) if i not in self.row_names]

    def matches(self, name: str) -> list[int]:
        exact = [i for i, known in enumerate(self.names) if known == name]
        return exact or [i for i, known in enumerate(self.names) if fold(known) == fold(name)]

    def find(self, name: str) -> int:
        """The position of a column given by name in any letter case or, failing that, counted from 1."""
        found = self.matches(name)
        if len(found) > 1:
            raise InputError(
                f'{self.name} has several columns named "{name}"; '
                f"give a position instead: {listing(i + 1 for i in found)}"
            )
        if found:
            return found[0]
        if name in map(str, range(1, len(self.names) + 1)):
            return int(name) - 1
        raise InputError(f'no column "{name}" in {self.name}; {suggestion(name, self.names)}')

    def find_all(self, names: Sequence[str]) -> list[int]:
        """As `find`, where an item may list several columns with commas."""
        parts = [part for name in names for part in ([name] if self.matches(name) else name.split(","))]
        return [self.find(part.strip()) for part in parts]
