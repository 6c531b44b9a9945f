"""Run independent tasks here, on several cores, or on a Dask cluster. The results never differ."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from itertools import islice
from typing import Any

from penalize_cli import __version__
from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError, require_extra, require_range
from penalize_cli.data.options import Options, option
from penalize_cli.data.progress import Map, on_threads

START_SECONDS = 0.5  # for a worker to import numpy and this package
CONNECT_SECONDS = 5
FIRST_WORKER_SECONDS = 30  # a cluster that scales up from nothing needs a while
RESTART_SECONDS = 10  # enough for a nanny to replace a worker
CHUNK = 16  # the most tasks sent to a cluster in one message

Share = Callable[[Any], float]  # of a message, that a large or long task fills


@datatype
class Workers(Options):
    jobs: int | None = option(None, "Processes to use; by default every core, once that pays.", "N", panel="Batches")
    scheduler: str | None = option(None, "Use this Dask cluster.", "ADDRESS", panel="Batches")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.jobs != -1:
            require_range("jobs", self.jobs, 1, 256)
        if self.scheduler is not None:
            require_extra("distributed", "cluster", "`scheduler`")

    def map(self, function: Callable[[Any], Any], items: Iterable[Any], share: Share = lambda _: 0) -> Iterator[Any]:
        """The results in the order of the items, few of which are held at once."""
        if self.scheduler is not None:
            return _on_cluster(self.scheduler, function, _chunks(items, share))
        if self.jobs is None:
            return _here_then_on_cores(function, iter(items), share)
        return map(function, items) if self.jobs == 1 else _on_cores(self.jobs, function, iter(items), share)

    @property
    def map_folds(self) -> Map:
        """For a few long tasks that run in compiled code. Threads share them out, where processes would start late."""
        if self.scheduler is not None:
            return partial(self.map, share=lambda _: 1)
        return map if self.jobs == 1 else partial(on_threads, jobs=self.jobs or 0)


def _here_then_on_cores(function: Callable[[Any], Any], items: Iterator[Any], share: Share) -> Iterator[Any]:
    """Workers start once the work ahead, at the pace so far, would take twice as long as starting them does."""
    start = time.monotonic()
    for done, item in enumerate(items, 1):
        yield function(item)
        elapsed = time.monotonic() - start
        if elapsed > START_SECONDS / (1 if done < 10 else 5):  # the first few pay for imports
            enough = 2 + int(2 * START_SECONDS * done / elapsed)
            ahead = deque(islice(items, enough))
            run = _here_then_on_cores if len(ahead) < enough else partial(_on_cores, -1)
            yield from run(function, _before(ahead, items), share)


def _before(first: deque[Any], rest: Iterator[Any]) -> Iterator[Any]:
    """As `chain`, which would keep the first items to the end."""
    while first:
        yield first.popleft()
    yield from rest


def _on_cores(jobs: int, function: Callable[[Any], Any], items: Iterator[Any], share: Share) -> Iterator[Any]:
    import warnings

    from joblib import Parallel, delayed

    first = deque(islice(items, 1))
    ahead = "n_jobs" if first and share(first[0]) > 1 else "4*n_jobs"  # large tasks would fill the memory
    parallel = Parallel(
        jobs, return_as="generator", pre_dispatch=ahead, max_nbytes=None, initializer=_end_with, initargs=(os.getpid(),)
    )
    try:
        with _quiet_children():
            results = parallel(map(delayed(function), _before(first, items)))
        try:
            for result in results:  # noqa: UP028
                yield result
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib warns of results that were not collected
                results.close()
    except BrokenExecutor:
        raise InputError("a worker process was killed, most often for want of memory; pass fewer `jobs`") from None


def _end_with(parent: int) -> None:
    """A parent that is killed outright cannot end its workers, which would hold a pipeline open for minutes."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _quiet_children() -> Iterator[None]:
    """Processes that start within do not hear the terminal's Ctrl-C. Their parent ends them, with no traceback."""
    if os.name != "posix":
        yield
        return
    filters = os.environ.get("PYTHONWARNINGS", "")
    os.environ["PYTHONWARNINGS"] = f"{filters},ignore:resource_tracker".lstrip(",")  # it tells of tidying up
    for package in ("multiprocessing", "joblib.externals.loky.backend"):
        import_module(f"{package}.resource_tracker").ensure_running()  # first, since starting one unblocks signals
    os.environ["PYTHONWARNINGS"] = filters
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _chunks(items: Iterable[Any], share: Share) -> Iterator[list[Any]]:
    chunk = list[Any]()
    filled = 0.0
    for item in items:
        chunk.append(item)
        if (filled := filled + max(share(item), 1 / CHUNK)) >= 1:
            yield chunk
            chunk = []
            filled = 0
    if chunk:
        yield chunk


def _each(function: Callable[[Any], Any], chunk: list[Any]) -> list[Any]:
    return [function(item) for item in chunk]


def _on_cluster(address: str, function: Callable[[Any], Any], chunks: Iterator[list[Any]]) -> Iterator[Any]:
    from distributed import KilledWorker

    with _client(address) as client:
        try:
            client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
            _require_same_version(client, address)
            ahead = 4 * max(sum(client.nthreads().values()), 1)
            pending = deque[Any]()
            while True:
                while len(pending) < ahead and (chunk := next(chunks, None)):
                    pending.append(client.submit(_each, function, chunk, pure=False))
                if not pending:
                    return
                yield from _result(client, pending.popleft())
        except (InputError, MemoryError):
            raise
        except Exception as error:
            lost = isinstance(error, OSError | ImportError | RuntimeError | CancelledError | KilledWorker)
            if not lost and client.status == "running":
                _require_same_version(client, address)  # such a worker may have joined since
                raise
            cause = "its scheduler was lost" if client.status != "running" else str(error).partition("\n")[0][:200]
            raise InputError(f"the cluster at {address} could not run the tasks ({cause}); see its logs") from None


@contextmanager
def _client(address: str) -> Iterator[Any]:
    """A connection whose failures are exceptions, and not also pages of log."""
    import logging
    import warnings

    from distributed import Client

    disabled = logging.root.manager.disable
    logging.disable()
    warnings.filterwarnings("ignore", "Sending large graph")  # a group's rows are meant to travel
    try:
        try:
            with warnings.catch_warnings(action="ignore"):  # of versions that differ in other packages
                client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot reach a Dask scheduler at {address} ({error}); check the address, as in tcp://host:8786"
            ) from None
        try:
            yield client
        finally:
            with suppress(Exception):
                client.close(timeout=CONNECT_SECONDS)
    finally:
        logging.disable(disabled)


def _require_same_version(client: Any, address: str) -> None:
    def version() -> str:  # local, so that it is sent whole and runs where penalize is absent
        try:
            return "version " + __import__("penalize_cli").__version__
        except ImportError:
            return "no copy"

    for found in client.run(version, on_error="ignore").values():
        if found != f"version {__version__}":
            raise InputError(f"a worker at {address} has {found} of penalize; install {__version__} on every worker")


def _result(client: Any, future: Any) -> list[Any]:
    """Dask gives a dead worker's tasks to others, and would wait for ever if none is left."""
    staffed = time.monotonic()
    while True:
        try:
            return future.result(timeout=1)
        except TimeoutError:
            if client.sync(client.scheduler.ncores, callback_timeout=FIRST_WORKER_SECONDS):
                staffed = time.monotonic()
            elif time.monotonic() - staffed > RESTART_SECONDS:
                raise RuntimeError("it has no worker left") from None
