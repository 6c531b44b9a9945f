"""Run independent tasks here, on several cores, or on a Dask cluster. The results never differ."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from penalize_cli.data.errors import InputError, require_extra, require_range
from penalize_cli.data.options import Options, option

CONNECT_SECONDS = 5
CHUNK = 16  # tasks sent to a cluster in one message


@dataclass(frozen=True)
class Workers(Options):
    jobs: int = option(1, "Processes to use; -1 for every core.", "N", panel="Batches")
    scheduler: str | None = option(None, "Use this Dask cluster.", "ADDRESS", panel="Batches")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.jobs != -1:
            require_range("jobs", self.jobs, 1, 256)
        if self.scheduler is not None:
            require_extra("distributed", "cluster", "`scheduler`")

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """The results in the order of the items, few of which are held at once."""
        if self.scheduler is not None:
            return _on_cluster(self.scheduler, function, iter(items))
        if self.jobs == 1:
            return map(function, items)
        from joblib import Parallel, delayed

        return Parallel(self.jobs, return_as="generator", pre_dispatch="4*n_jobs")(map(delayed(function), items))


def _each(function: Callable[[Any], Any], chunk: list[Any]) -> list[Any]:
    return [function(item) for item in chunk]


def _on_cluster(address: str, function: Callable[[Any], Any], items: Iterator[Any]) -> Iterator[Any]:
    from collections import deque

    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot reach a Dask scheduler at {address} ({error}); check the address, as in tcp://host:8786"
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * CONNECT_SECONDS)
            ahead, pending = 4 * sum(client.nthreads().values()), deque[Any]()
            while True:
                while len(pending) < ahead and (chunk := list(islice(items, CHUNK))):
                    pending.append(client.submit(_each, function, chunk, pure=False))
                if not pending:
                    return
                yield from pending.popleft().result()
        except (OSError, ImportError, RuntimeError, KilledWorker) as error:
            raise InputError(
                f"the cluster at {address} could not run the tasks ({error}); "
                "it needs workers that have this version of penalize installed"
            ) from None
