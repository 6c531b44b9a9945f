"""Open a file by what it holds, whatever its name."""

import os
import re

from penalize_cli.data.errors import InputError
from penalize_cli.io.options import ReadOptions
from penalize_cli.io.source import Source, reading
from penalize_cli.io.table import Table
from penalize_cli.io.text import TextTable, decoded

WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
UNREAD_FORMATS = {
    rb"\xfd7zXZ": "compressed with xz; unpack it, or use gzip, bzip2 or zstd",
    rb"(?s).{257}ustar[\0 ]": "a tar archive; unpack it",
    rb"PAR1\x15": "a compressed Parquet file; unpack it",
    rb"ARROW1": "a Feather file; save it as CSV or Parquet",
    rb"%PDF": "a PDF document; save its table as CSV",
}


def open_table(path: str, options: ReadOptions) -> Table:
    with reading(path):
        source = None if path != "-" and os.path.isdir(path) else Source.at(path)
        start = source.raw().read(8) if source else b""
        if source and start.startswith(WORKBOOKS):
            from penalize_cli.io.workbook import open_sheet

            return open_sheet(source, options)
        if source is None or start.startswith(b"PAR1\x15"):
            from penalize_cli.io.parquet import ParquetTable

            if source is None:
                return ParquetTable.of_folder(path, options)
            return ParquetTable(source.name, [(source, {})], options)
        head = source.head()
        for magic, what in UNREAD_FORMATS.items():
            if re.match(magic, head):
                raise InputError(f"{source.name} is {what}")
        text, encoding = decoded(source, head, options.encoding)
        if re.match(r'\s*\{\s*["}]', text) and options.delimiter is None:
            from penalize_cli.io.jsonl import JsonTable

            return JsonTable(source, encoding, options)
        return TextTable(source, text, encoding, options)
