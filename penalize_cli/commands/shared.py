"""The options of every command that selects."""

from collections.abc import Sequence
from dataclasses import field

from penalize_cli.batch.workers import Workers
from penalize_cli.data.datatype import datatype
from penalize_cli.data.options import Options, option
from penalize_cli.io.choose import Roles
from penalize_cli.io.table import ReadOptions
from penalize_cli.report.formats import FORMATS

OUTPUT = "Output"


@datatype
class Shared(Options):
    files: Sequence[str] = option((), "CSV, TSV, JSON Lines, .xlsx or Parquet; - for standard input.", "FILE")
    roles: Roles = field(default_factory=Roles)
    format: str = option("table", "The form of standard output.", "F", choices=FORMATS, panel=OUTPUT)
    all_rows: bool = option(False, "Show every row of the report's tables.", panel=OUTPUT)
    output: str | None = option(None, "Write the estimate as CSV or Parquet.", "FILE", panel=OUTPUT)
    save: str | None = option(None, "Write the selected model as JSON, for predict.", "FILE", panel=OUTPUT)
    effects: str | None = option(None, "Write each predictor's effect and its band.", "FILE", panel=OUTPUT)
    plot: str | None = option(None, "Draw the figure as PNG, SVG or PDF.", "FILE", panel=OUTPUT)
    strict: bool = option(False, "Exit 3 when the verdict is doubtful.", panel=OUTPUT)
    workers: Workers = field(default_factory=Workers)
    reading: ReadOptions = field(default_factory=ReadOptions)

    @property
    def is_batch(self) -> bool:
        return bool(self.roles.by) or len(self.files) > 1
