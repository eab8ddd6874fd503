"""A Dask cluster as a pool. Each Dask worker hands its jobs to a local pool, which contains their faults."""

import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from vcot_lift.dataset.workers import Pool, open_pool, result_of
from vcot_lift.errors import BadInput, ToolFailure

try:
    from distributed import Client, KilledWorker, Worker, WorkerPlugin, get_worker
except ImportError:
    raise ToolFailure("--scheduler needs Dask: pip install distributed") from None

_CONNECT_SECONDS = 10


class _LocalPool(WorkerPlugin):
    name, idempotent = "vcot-lift", True

    def setup(self, worker: Worker) -> None:
        multiprocessing.current_process().daemon = False  # or it may start no process
        self._resources = ExitStack()
        self.pool = self._resources.enter_context(open_pool(worker.state.nthreads))

    def teardown(self, worker: Worker) -> None:
        self._resources.close()


@contextmanager
def open_cluster(address: str) -> Iterator[Pool]:
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise BadInput(f"{address} is not the address of a Dask scheduler: {error}") from None
    except OSError:
        raise ToolFailure(f"no Dask scheduler answers at {address}") from None

    def width() -> int:
        with suppress(OSError):  # the scheduler may be gone before the client has noticed
            if client.status == "running":
                return max(1, sum(client.nthreads().values()))
        raise CancelledError

    with client:
        try:
            client.register_plugin(_LocalPool())
            yield Pool(
                partial(client.get_executor(pure=False).submit, _call), width, (KilledWorker, BrokenExecutor)
            )
        except CancelledError:
            raise ToolFailure(f"lost the scheduler at {address}. The same command will resume") from None


def _call(work: Callable[[Any], Any], job: Any, seconds: float) -> Any:
    plugin: Any = get_worker().plugins[_LocalPool.name]
    return result_of(plugin.pool.submit(work, job, seconds), seconds)
