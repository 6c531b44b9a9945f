"""Bytes from a path or a pipe, with gzip undone."""

import sys
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from penalize_cli.data.errors import InputError

MAX_BYTES = 8 << 30
GZIP = b"\x1f\x8b"


@dataclass(frozen=True)
class Source:
    """A file that can be read more than once; a pipe is held in memory for that."""

    name: str
    content: Path | bytes

    @classmethod
    def at(cls, path: str) -> "Source":
        if path == "-":
            if sys.stdin.isatty():
                print("Reading from the terminal: end the data with Ctrl-D.", file=sys.stderr)
            return cls("standard input", sys.stdin.buffer.read())
        file = Path(path)
        try:
            if not file.is_file():
                return cls(path, file.read_bytes())
            if file.stat().st_size > MAX_BYTES:
                raise InputError(f"{path} is over the limit of {MAX_BYTES >> 30} GB; sample its rows first")
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None
        return cls(path, file)

    def raw(self) -> pa.NativeFile:
        if isinstance(self.content, bytes):
            return pa.BufferReader(self.content)
        return pa.OSFile(bytes(self.content))

    def stream(self) -> pa.NativeFile:
        raw = self.raw()
        compressed = raw.read(2) == GZIP
        raw.seek(0)
        return pa.CompressedInputStream(raw, "gzip") if compressed else raw
