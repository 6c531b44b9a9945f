"""Open a file by what it holds, whatever its name."""

from penalize_cli.data.errors import InputError
from penalize_cli.io.source import Source
from penalize_cli.io.table import ReadOptions, Table, reading
from penalize_cli.io.text import TextTable

HEAD_BYTES = 1 << 20
UNREAD_FORMATS = {
    b"PK\x03\x04": "an Excel workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"BZh9": "compressed with bzip2",
    b"ARROW1": "a Feather file",
    b"%PDF": "a PDF document",
}


def open_table(path: str, options: ReadOptions) -> Table:
    source = Source.at(path)
    with reading(source.name):
        with source.stream() as stream:
            head = stream.read(HEAD_BYTES)
        for magic, what in UNREAD_FORMATS.items():
            if head.startswith(magic):
                raise InputError(f"{source.name} is {what}; save it as CSV or Parquet")
        if head.startswith(b"PAR1\x15"):
            from penalize_cli.io.parquet import ParquetTable

            return ParquetTable(source, options)
        if len(head) == HEAD_BYTES:
            end = max(head.rfind(b"\n"), head.rfind(b"\r"))
            head = head[: end + end % 2]  # whole lines, and whole characters of UTF-16
        return TextTable(source, head, options)
