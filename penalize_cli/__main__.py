"""The entry point of the `penalize` command."""

import gc
import os
import sys

from penalize_cli.data.errors import INTERRUPTED


def main() -> None:
    # One BLAS thread: sums are then rounded alike in this process and in any worker.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage. Searching them for it, now or at exit, takes much of a short run.
    gc.set_threshold(200_000)
    try:
        from penalize_cli.commands.app import app
        from penalize_cli.report.console import guard_streams

        guard_streams()
        app(prog_name="penalize")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
