"""A line on the terminal while a run takes long: the bar of the loop that is tracked, or else the time so far."""

import io
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from penalize_cli.data.progress import watched_by
from penalize_cli.data.stopping import on_stop

DELAY_SECONDS = 1.0  # a shorter run would only flicker
REDRAW_SECONDS = 0.2


class Activity:
    def __init__(self) -> None:
        # Here, since beside a busy thread an import takes seconds.
        from rich.console import Console
        from rich.progress_bar import ProgressBar

        self.console, self.bar = Console(file=sys.stderr), ProgressBar
        self.lock, self.ended = threading.RLock(), threading.Event()
        self.started = time.monotonic() - time.process_time()  # the user has waited through start-up too
        self.screen, self.drawn, self.mid_line = sys.stderr, 0, False
        self.label, self.done, self.total = "", 0, 0

    def watch(self, items: Iterable[Any], total: int, label: str) -> Iterator[Any]:
        self.label, self.done, self.total = label, 0, total
        try:
            for item in items:
                yield item
                self.done += 1
        finally:
            self.label = ""

    def show(self) -> None:
        self.ended.wait(self.started + DELAY_SECONDS - time.monotonic())
        while not self.ended.is_set():
            count = f"{self.done:,}/{self.total:,}" if self.total else f"{self.done:,}"
            text = f" {f'{self.label}: {count}' if self.label else 'working'}, {time.monotonic() - self.started:.0f} s"
            width = self.console.width - 1
            with self.console.capture() as line:
                self.console.print(self.bar(self.total if self.label and self.total else None, self.done, width // 3))
            with self.lock:
                if not (self.mid_line or self.ended.is_set()):
                    self.screen.write("\r" + line.get().rstrip("\n") + text.ljust(width)[: width - width // 3])
                    self.screen.flush()
                    self.drawn = width
            self.ended.wait(REDRAW_SECONDS)

    def clear(self) -> None:
        with self.lock:
            if self.drawn:
                self.screen.write("\r" + " " * self.drawn + "\r")
                self.screen.flush()
                self.drawn = 0


class _Shared(io.TextIOWrapper):
    """A stream that may end on the same screen, directly or through a pager. The line makes way for it."""

    activity: Activity

    def write(self, text: str) -> int:
        with self.activity.lock:
            self.activity.clear()
            if text and self.isatty():
                self.activity.mid_line = not text.endswith("\n")
            return super().write(text)


@contextmanager
def showing_progress(wanted: bool = True) -> Iterator[None]:
    if not (wanted and sys.stderr.isatty()):
        yield
        return
    activity, streams = Activity(), (sys.stdout, sys.stderr)
    shared = [_Shared(stream.buffer, stream.encoding, stream.errors, line_buffering=True) for stream in streams]
    for stream in shared:
        stream.activity = activity
    sys.stdout, sys.stderr = shared
    thread = threading.Thread(target=activity.show, daemon=True)
    thread.start()
    try:
        with watched_by(activity.watch), on_stop(activity.clear):
            yield
    finally:
        activity.ended.set()
        thread.join()
        activity.clear()
        sys.stdout, sys.stderr = streams
        for stream in shared:
            stream.detach()
