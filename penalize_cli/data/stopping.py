"""Ctrl-C and SIGTERM end the command at once, even inside compiled code, and leave nothing behind.

Python runs a signal's handler only between the main thread's bytecodes. So a second thread waits for the signal, which
it can do wherever compiled code has released the interpreter's lock.
"""

import io
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_cleanups: list[Callable[[], object]] = []


@contextmanager
def on_stop(cleanup: Callable[[], object]) -> Iterator[None]:
    """Run `cleanup` if a signal ends the process meanwhile."""
    _cleanups.append(cleanup)
    try:
        yield
    finally:
        _cleanups.remove(cleanup)


def stop_on_signals() -> None:
    names = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [number for number in names if signal.getsignal(number) != signal.SIG_IGN]  # as under nohup
    bell, ringer = socket.socketpair()
    ringer.setblocking(False)
    signal.set_wakeup_fd(ringer.detach())
    for number in numbers:
        signal.signal(number, lambda number, _: _stop(number))

    def listen() -> None:
        while (number := bell.recv(1)[0]) not in numbers:
            pass
        _stop(number)

    threading.Thread(target=listen, daemon=True).start()


def _stop(number: int) -> None:
    sys.stdout = sys.stderr = io.StringIO()  # the main thread may yet notice that its files and workers are gone
    if process := sys.modules.get("multiprocessing.process"):
        for child in process.active_children():
            child.terminate()
    for cleanup in _cleanups[::-1]:
        with suppress(Exception):
            cleanup()
    os._exit(128 + number)
