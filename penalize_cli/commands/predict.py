"""`penalize predict`."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

from penalize_cli.batch.predict import NewRows, predicted
from penalize_cli.commands.flags import Without, as_flags
from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError
from penalize_cli.data.options import Options, option
from penalize_cli.io import destination
from penalize_cli.io.options import ReadOptions
from penalize_cli.io.read import open_table
from penalize_cli.io.write import OUTPUT_SUFFIXES, csv_blocks, is_text, write_tables
from penalize_cli.models.file import read_models
from penalize_cli.report.console import is_unread, visible
from penalize_cli.report.wording import sentence

EXAMPLE = "penalize predict model.json new_rows.csv --interval 0.95"


@datatype
class PredictOptions(Options):
    files: Sequence[str] = option((), "What --save wrote, and the new rows; - for standard input.", "MODEL FILE")
    interval: float | None = option(None, "Add a band for the mean and one for a new row, as in 0.95.", "P")
    output: str | None = option(None, "Write CSV or Parquet here, not to standard output.", "FILE")


def command(options: PredictOptions, reading: Annotated[ReadOptions, Without("text")]) -> None:
    """Apply a saved model to new rows, and print them as CSV with its columns added."""
    if len(options.files) != 2:
        raise InputError("predict takes a MODEL, which `save` wrote, and then one FILE, or - for standard input")
    if options.interval is not None and not 0 < options.interval < 1:
        raise InputError(f"`interval` is a level between 0 and 1, such as 0.95, not {options.interval:g}")
    output = None
    if options.output is not None:
        output = destination.checked("output", options.output, OUTPUT_SUFFIXES, options.files)
    models = read_models(Path(options.files[0]))
    rows = NewRows(models, open_table(options.files[1], reading), {})
    blocks = predicted(models, rows, options.interval, typed=bool(output and not is_text(output)))
    if output:
        destination.write_whole("output", output, partial(write_tables, tables=blocks))
    else:
        for lines in csv_blocks(blocks):
            if sys.stdout.isatty():
                sys.stdout.write(bytes(lines).decode(errors="replace"))
            else:
                sys.stdout.buffer.write(lines)
            if is_unread():
                return
        sys.stdout.flush()
    for doubt in rows.doubts():
        print(f"Note: {visible(sentence(doubt, as_flags))}", file=sys.stderr)
