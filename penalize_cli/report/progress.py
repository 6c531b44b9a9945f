"""A bar on the terminal while a run takes long: that of the loop which is tracked, or else the time so far."""

import io
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from penalize_cli.data.progress import watched_by
from penalize_cli.data.stopping import on_stop

DELAY_SECONDS = 1.0  # a shorter run would only flicker


class _Results(io.TextIOWrapper):
    """Standard output that may end on the bar's own screen, directly or through a pager. The bar makes way for it."""

    make_way: Callable[[], None]

    def write(self, text: str) -> int:
        if text and (self.isatty() or not self.seekable()):
            self.make_way()
        return super().write(text)


@contextmanager
def showing_progress(wanted: bool = True) -> Iterator[None]:
    if not (wanted and sys.stderr.isatty()):
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    console = Console(file=sys.stderr, soft_wrap=True)
    columns = (BarColumn(), "{task.description}", TimeElapsedColumn())
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=5)
    whole = bar.add_task("working", total=None)
    delayed = threading.Timer(DELAY_SECONDS, bar.start)

    def watch(items: Iterable[Any], total: int, label: str) -> Iterator[Any]:
        loop = bar.add_task(label, total=total or None)
        bar.update(whole, visible=False)
        for done, item in enumerate(items):
            bar.update(loop, description=f"{label}: {done:,}" + (f"/{total:,}" if total else ""), completed=done)
            yield item
        bar.remove_task(loop)
        bar.update(whole, visible=True)

    def erase() -> None:
        """At a signal, when the interrupted thread may hold the bar's locks."""
        if bar.live.is_started:
            os.write(2, b"\r\x1b[2K\x1b[?25h")  # the line goes, and the cursor comes back

    def clear() -> None:
        delayed.cancel()
        delayed.join()
        bar.live.stop()

    results = _Results(sys.stdout.buffer, sys.stdout.encoding, sys.stdout.errors, line_buffering=True)
    results.make_way = clear
    delayed.start()
    try:
        with watched_by(watch), on_stop(erase), redirect_stdout(results):
            yield
    finally:
        clear()
        results.detach()
