"""Bytes from a path or a pipe, with any compression undone."""

import bz2
import codecs
import csv
import glob
import gzip
import io
import lzma
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from charset_normalizer import from_bytes

from penalize_cli.data.errors import InputError

NOTHING = io.BytesIO()
ZIP = b"PK\x03\x04"
HEAD_BYTES = 1 << 20  # enough to recognise a file by
BLOCK_BYTES = 1 << 22  # a few of pyarrow's own blocks, so that its threads have work
TAIL_BYTES = 1 << 14  # the last block has at least these, and so the whole of a footer
LONGEST_LINE = 1 << 26
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
COMPRESSIONS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd|.\x2a\x4d\x18": lambda raw: pa.input_stream(raw, "zstd"),
}
DAMAGE = (pa.ArrowException, OSError, EOFError, csv.Error, lzma.LZMAError, zipfile.BadZipFile, zlib.error, RuntimeError)


def as_text(content: bytes) -> tuple[str, str]:
    """And its encoding. A table has too few words to tell code pages apart by, so the library judges none of them."""
    found = from_bytes(
        content, steps=1, chunk_size=1, threshold=1e9, cp_isolation=ENCODINGS, preemptive_behaviour=False
    )
    first = min(found, key=lambda match: ENCODINGS.index(match.encoding))
    return str(first), first.encoding


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn the failures of a damaged file into a message."""
    try:
        yield
    except UnicodeError:
        raise InputError(f"{name} is not in the encoding that was tried; pass another in `encoding`") from None
    except MemoryError:
        raise
    except DAMAGE as error:
        if isinstance(error, OSError) and error.errno:
            raise InputError(f"cannot read {name}: {os.strerror(error.errno)}; check the path") from None
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"cannot read {name}, which may be truncated or damaged: {cause}") from None


def contents(folder: str) -> list[str]:
    """Its files and folders, in the order of the numbers in their paths. Each comes once, whatever links lead to it."""
    found = glob.glob(os.path.join(glob.escape(folder), "**", "*"), recursive=True)
    plainest_last = sorted(filter(os.path.exists, found), key=lambda path: (-path.count("="), len(path)), reverse=True)
    distinct = {os.path.realpath(path): path for path in plainest_last}
    return sorted(distinct.values(), key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), path))


def arrow_reader(content: bytes) -> pa.BufferReader:
    """Of a copy that Arrow owns.

    Its threads may release a buffer after the call has returned. Releasing one of Python's takes the interpreter's
    lock, and to ask for that during exit aborts the process.
    """
    buffer = pa.allocate_buffer(len(content))
    pa.FixedSizeBufferWriter(buffer).write(content)
    return pa.BufferReader(buffer)


@dataclass
class Source:
    """A file that can be read more than once: one on disk, or a `copy` that is kept of what comes down a `pipe`."""

    name: str
    path: Path | None = None
    copy: IO[bytes] = NOTHING
    pipe: IO[bytes] = NOTHING
    encoding: str = "utf-8"
    copying: bool = True  # until the last reading starts
    expanded: int = 0  # how many bytes the present reading has given
    done: float = 0  # and what share of the file they are, where that is known

    @classmethod
    def at(cls, path: str) -> "Source":
        if path != "-" and os.path.isfile(path):
            return cls(path, Path(path).absolute())
        if path == "-" and sys.stdin is None:
            raise InputError("standard input is closed; name a file")
        pipe = sys.stdin.buffer if path == "-" else open(path, "rb")  # noqa: SIM115
        if pipe.isatty():
            print("Reading from the terminal: end the data with Ctrl-D.", file=sys.stderr)
            return cls("standard input", copy=io.BytesIO(pipe.read()))
        copy = tempfile.SpooledTemporaryFile(4 * BLOCK_BYTES)  # noqa: SIM115
        return cls("standard input" if path == "-" else path, copy=copy, pipe=pipe)

    def raw(self) -> Any:
        return pa.OSFile(bytes(self.path)) if self.path else _Replay(self)

    def seekable(self) -> Any:
        """The whole file, for the formats that keep their index at the end."""
        if self.path:
            return self.raw()
        self.copy.seek(0, io.SEEK_END)
        shutil.copyfileobj(self.pipe, self.copy)
        self.copy.seek(0)
        return self.copy

    def lone_member(self) -> str | None:
        """The name of the one file in a zip archive, which a workbook never is."""
        with zipfile.ZipFile(self.seekable()) as archive:
            names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX/)", name)]
        return names[0] if len(names) == 1 else None

    def _expanding(self, raw: Any) -> Any:
        start = self.raw().read(10)
        if start.startswith(ZIP):
            archive = zipfile.ZipFile(raw if self.path else self.seekable())
            return archive.open(self.lone_member() or "")
        return next((expand(raw) for magic, expand in COMPRESSIONS.items() if re.match(magic, start)), raw)

    def head(self) -> bytes:
        """The first lines: a megabyte, or in a very wide table enough for a header and some rows."""
        stream = self._expanding(self.raw())
        head = b""
        while len(more := stream.read(max(HEAD_BYTES, len(head)))) >= HEAD_BYTES:
            head += more
            end = max(head.rfind(b"\n"), head.rfind(b"\r"))
            self._require_short(len(head) - end)
            if max(head.count(b"\n"), head.count(b"\r")) > 3 or b"\0" in head:
                unit = 4 if head.startswith(b"\0\0") else 2 if b"\0" in head else 1  # of UTF-32, UTF-16 and the rest
                return head[: end - end % unit]
        return head + more

    def decoded(self, head: bytes, given: str | None) -> str:
        """The `head` as text. It settles the encoding."""
        text, self.encoding = (codecs.getincrementaldecoder(given)().decode(head), given) if given else as_text(head)
        if len(re.findall(r"[\0-\x08\x0e-\x19]", text[:10_000])) > len(text[:10_000]) / 20:  # fixed widths leave a few
            raise InputError(f"{self.name} is a binary file, or needs an `encoding` such as utf-16-le; save it as CSV")
        return text.removeprefix("\ufeff")

    def _require_short(self, line: int) -> None:
        if line > LONGEST_LINE:
            raise InputError(f"{self.name} has a line over the limit of {LONGEST_LINE >> 20} MB, so it is no table")

    def blocks(self, size: int = BLOCK_BYTES) -> Iterator[tuple[bytes, bool]]:
        """Whole lines as UTF-8, about `size` bytes at a time, and whether they are the last."""
        raw = self.raw()
        stream = pa.transcoding_input_stream(pa.input_stream(self._expanding(raw), None), self.encoding, "utf-8")
        rest = b""
        held = stream.read(size).removeprefix(b"\xef\xbb\xbf")
        self.expanded = len(held)
        self.done = 0
        while more := stream.read(size):
            self.expanded += len(more)
            self.done = raw.tell() / raw.size() if self.path else 0
            if cut := held.rfind(b"\n", 0, -TAIL_BYTES) + 1 or held.rfind(b"\r", 0, -TAIL_BYTES - 1) + 1:
                yield rest + memoryview(held)[:cut], False
                rest = b""
            rest += held[cut:]
            held = more
            self._require_short(len(rest))
        yield rest + held, True


class _Replay(io.RawIOBase):
    def __init__(self, source: Source) -> None:
        self.source = source
        self.offset = 0

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        self.source.copy.seek(self.offset)
        known = self.source.copy.read(size)
        fresh = self.source.pipe.read(size - len(known))
        if fresh and self.source.copying:
            self.source.copy.write(fresh)
        self.offset += len(known) + len(fresh)
        return known + fresh
