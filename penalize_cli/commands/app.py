"""The `penalize` command. Numerical packages load only once a subcommand runs."""

import io
import os
import sys
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from penalize_cli import __version__
from penalize_cli.commands import lepski, oracle_check, pco, slope
from penalize_cli.commands.shared import with_shared
from penalize_cli.errors import BAD_INPUT, InputError
from penalize_cli.report.console import complain

app = typer.Typer(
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
        if isinstance(sys.stdout, io.TextIOWrapper):
            # The report suits the terminal; data for programs are UTF-8 in any locale.
            sys.stdout.reconfigure(encoding=None if options["format"] == "table" else "utf-8", errors="replace")
        try:
            try:
                command(**options)
            finally:
                sys.stdout.flush()
        except BrokenPipeError:  # the reader has seen enough, as `head` does
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (InputError, MemoryError, OSError) as error:
            complain("out of memory; use fewer rows or columns" if isinstance(error, MemoryError) else str(error))
            raise typer.Exit(BAD_INPUT) from None

    return wrapper


for name, module in {"slope": slope, "pco": pco, "lepski": lepski, "oracle-check": oracle_check}.items():
    app.command(name, epilog=f"Example: {module.EXAMPLE}")(_reporting_errors(with_shared(module.command)))
