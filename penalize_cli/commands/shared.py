"""The options of every command, declared once."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from typing import Annotated, Any, get_type_hints

from typer import Argument, Option

COLUMNS, OUTPUT, READING, BATCHES = "Columns", "Output", "Reading text files", "Batches"


def option(name: str, metavar: str | None, text: str, panel: str | None = None) -> Any:
    return Option(name, metavar=metavar, help=text, rich_help_panel=panel)


Names = list[str] | None
Text = str | None
Count = int | None
Number = float | None


@dataclass(frozen=True)
class Shared:
    files: Annotated[
        Names, Argument(metavar="FILE...", help="CSV, TSV or spaced text (also gzipped), Parquet, or - for stdin.")
    ] = None
    x: Annotated[Names, option("--x", "COL", "Variables or predictors; repeat, or use commas.", COLUMNS)] = None
    y: Annotated[Names, option("--y", "COL", "The response.", COLUMNS)] = None
    by: Annotated[Text, option("--by", "COL", "One run for each group of rows.", COLUMNS)] = None
    format: Annotated[str, option("--format", "F", "table, json or csv.", OUTPUT)] = "table"
    all_rows: Annotated[bool, option("--all", None, "Show every row of the report's tables.", OUTPUT)] = False
    output: Annotated[Text, option("--output", "FILE", "Write the estimate as CSV or Parquet.", OUTPUT)] = None
    plot: Annotated[Text, option("--plot", "FILE", "Draw the figure as PNG, SVG or PDF.", OUTPUT)] = None
    strict: Annotated[bool, option("--strict", None, "Exit 3 when the verdict is doubtful.", OUTPUT)] = False
    seed: Annotated[int, option("--seed", "N", "Seed of any random step.")] = 0
    jobs: Annotated[int, option("--jobs", "N", "Processes to use; -1 for every core.", BATCHES)] = 1
    scheduler: Annotated[Text, option("--scheduler", "ADDRESS", "Use this Dask cluster.", BATCHES)] = None
    delimiter: Annotated[Text, option("--delimiter", "C", 'A character, "tab" or "space".', READING)] = None
    decimal: Annotated[Text, option("--decimal", "C", 'The decimal mark: "." or ",".', READING)] = None
    encoding: Annotated[Text, option("--encoding", "NAME", "Such as utf-8 or cp1252.", READING)] = None
    skip_rows: Annotated[Count, option("--skip-rows", "N", "Lines above the table.", READING)] = None
    header: Annotated[bool | None, option("--header/--no-header", None, "Is there a row of names?", READING)] = None
    date_format: Annotated[Text, option("--date-format", "FORM", "Such as %d/%m/%Y.", READING)] = None

    @property
    def is_batch(self) -> bool:
        return self.by is not None or len(self.files or ()) > 1


def with_shared(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of `Shared` as options, and hand them to the command as its first argument."""
    hints, keyword = get_type_hints(Shared, include_extras=True), inspect.Parameter.KEYWORD_ONLY
    common = [inspect.Parameter(f.name, keyword, default=f.default, annotation=hints[f.name]) for f in fields(Shared)]
    own = [parameter.replace(kind=keyword) for parameter in inspect.signature(command).parameters.values()][1:]

    @wraps(command)
    def wrapper(**given: Any) -> None:
        command(Shared(**{name: given.pop(name) for name in hints}), **given)

    wrapper.__signature__ = inspect.Signature([*own, *common])  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *common]}
    return wrapper
