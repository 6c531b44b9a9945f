"""Open a file by what it holds, whatever its name."""

import os
import re

from penalize_cli.data.errors import InputError
from penalize_cli.io.options import ReadOptions
from penalize_cli.io.source import ZIP, Source, reading
from penalize_cli.io.table import Table
from penalize_cli.io.text import TextTable

OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
UNREAD_FORMATS = {
    rb"(?s).{257}ustar[\0 ]": "a tar archive; unpack it",
    rb"PAR1\x15|ARROW1|PK\x03\x04": "a compressed Parquet file, Feather file or workbook; unpack it",
    rb"%PDF": "a PDF document; save its table as CSV",
}


def open_table(path: str, options: ReadOptions) -> Table:
    with reading(path):
        source = None if path != "-" and os.path.isdir(path) else Source.at(path)
        start = source.raw().read(8) if source else b""
        if source is None or start.startswith((b"PAR1\x15", b"ARROW1")):
            from penalize_cli.io.parquet import ParquetTable, from_feather

            if source is None:
                return ParquetTable.of_folder(path, options)
            return ParquetTable(source.name, [(source if b"PAR1" in start else from_feather(source), {})], options)
        if start.startswith(OLD_WORKBOOK) or (start.startswith(ZIP) and not source.lone_member()):
            from penalize_cli.io.workbook import open_sheet

            return open_sheet(source, options)
        head = source.head()
        for magic, what in UNREAD_FORMATS.items():
            if re.match(magic, head):
                raise InputError(f"{source.name} is {what}")
        text = source.decoded(head, options.encoding)
        if (json := re.match(r'\s*(\[\s*)?\{\s*["}]', text)) and options.delimiter is None:
            from penalize_cli.io.jsonl import JsonTable

            return JsonTable(source, options, is_array=bool(json[1]))
        return TextTable(source, text, options)
