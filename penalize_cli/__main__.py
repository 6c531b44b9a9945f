"""The entry point of the `penalize` command."""

import gc
import os
import sys

from penalize_cli.data.errors import BAD_INPUT
from penalize_cli.data.stopping import stop_on_signals


def main() -> None:
    # One BLAS thread: sums are then rounded alike in this process and in any worker.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ["PENALIZE_COMMAND"] = "1"  # no other program shares this process, or its workers
    # Imports make many objects and no garbage. Searching them for it, now or at exit, takes much of a short run.
    gc.set_threshold(200_000)
    # Once it has freed a block so large, glibc reuses the memory of long columns, and need not fault it in each time.
    bytes(31 << 20)
    # Figures go to files in a style of their own, so settings for a notebook or a screen can only do harm.
    os.environ.pop("MPLBACKEND", None)
    os.environ["MATPLOTLIBRC"] = os.devnull
    if cache := os.environ.get("MPLCONFIGDIR"):  # matplotlib is imported from another folder
        os.environ["MPLCONFIGDIR"] = os.path.abspath(cache)
    # A standard stream that was closed would be closed in the workers too, or be taken by the next file to open.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) < 3:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    stop_on_signals()
    from penalize_cli.commands.app import app
    from penalize_cli.report.console import complain, guard_streams

    guard_streams()
    try:
        try:
            app(prog_name="penalize")
        finally:
            gc.freeze()
            sys.stdout.flush()
    except OSError as error:  # the help or the version went to a full disk
        complain(str(error))
        sys.exit(BAD_INPUT)


if __name__ == "__main__":
    main()
