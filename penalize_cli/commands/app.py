"""The `penalize` command. Only the subcommand that runs is loaded, since start-up counts in a pipeline."""

import io
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from penalize_cli import __version__
from penalize_cli.commands.flags import as_flags, with_flags
from penalize_cli.data.errors import BAD_INPUT, InputError
from penalize_cli.report.console import SPELT, complain
from penalize_cli.report.progress import showing_progress

SUBCOMMANDS = ("slope", "pco", "lepski", "oracle-check", "changes", "predict", "score")


class Subcommands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(SUBCOMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        for name in [cmd_name] if cmd_name in SUBCOMMANDS else SUBCOMMANDS:  # a slip is compared with them all
            module = import_module(f"{__package__}.{name.replace('-', '_')}")
            alone = typer.Typer(add_completion=False)
            alone.command(name, epilog=f"Example: {module.EXAMPLE}")(_reporting_errors(with_flags(module.command)))
            self.commands[name] = typer.main.get_command(alone)
        return self.commands.get(cmd_name)


app = typer.Typer(
    cls=Subcommands,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Example: penalize slope sample_data/mcycle.csv",
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"penalize {__version__}")
        raise typer.Exit


@app.callback()
def penalize(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Pick a model or a bandwidth with no constant to tune, and learn when not to trust the answer."""


def _reporting_errors(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def wrapper(**options: Any) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper) and options.get("format") != "table":
            sys.stdout.reconfigure(encoding="utf-8", errors=SPELT)  # data for programs, in any locale
        is_typed = "-" in (options.get("files") or ()) and sys.stdin is not None and sys.stdin.isatty()
        try:
            try:
                with showing_progress(not is_typed):
                    command(**options)
            finally:
                sys.stdout.flush()
        except (InputError, MemoryError, OSError) as error:
            text = "out of memory; use fewer rows or columns" if isinstance(error, MemoryError) else str(error)
            complain(as_flags(text))
            raise typer.Exit(BAD_INPUT) from None

    return wrapper
