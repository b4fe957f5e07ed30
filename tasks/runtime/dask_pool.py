"""The same jobs on a Dask cluster. The table goes to each worker once, and nothing needs a shared disk."""

import multiprocessing
import threading
import time
import uuid
import weakref
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

import cloudpickle

from schemas.errors import InputError, RunError, first_line
from tasks.runtime.pool import OUT_OF_TIME, Job, LocalPool, Outcome

_POLL_SECONDS = 2
_PATIENCE_SECONDS = 60  # for a worker to come back, or for one to start
_RESUME = "The same command picks up from the fits that had finished."


class _Table:
    """On a Dask worker: the rows, and a process for each thread, since a thread cannot be stopped.

    The processes end when the worker forgets this object, which it also does once the client has been killed.
    """

    def __init__(self, pickled: bytes) -> None:
        self._pickled, self._pools = pickled, dict[int, LocalPool]()
        weakref.finalize(self, _close_all, self._pools)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Table, (self._pickled,)

    def pool(self) -> LocalPool:
        if (thread := threading.get_ident()) not in self._pools:
            multiprocessing.current_process().daemon = False  # a daemon may not have children
            self._pools[thread] = LocalPool(cloudpickle.loads(self._pickled), 1)
        return self._pools[thread]


def _close_all(pools: dict[int, LocalPool]) -> None:
    for pool in pools.values():
        pool.close()


def _run_job(table: _Table, call: bytes, limit: float) -> bytes:
    function, arguments = cloudpickle.loads(call)
    [(_, outcome)] = table.pool().run([Job(function, arguments, limit)])
    return cloudpickle.dumps(outcome)


class DaskPool:
    def __init__(self, context: Any, address: str, patience: float = _PATIENCE_SECONDS) -> None:
        try:
            from distributed import Client

            self._client = Client(address, timeout=min(10, patience), set_as_default=False)
            self._client.wait_for_workers(1, timeout=patience)
        except ImportError:
            raise InputError('--dask needs an extra. Install it with: pip install ".[dask]"') from None
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler with workers answers at {address}: {error}") from None
        self._address, self._patience, self.size = address, patience, 1
        self._last_worked, self._running = time.monotonic(), dict[Any, Job]()
        self._count_workers()
        # Submitted and not scattered, so that the scheduler can make it again when a worker is lost.
        self._table = self._client.submit(_Table, cloudpickle.dumps(context), key=f"table-{uuid.uuid4().hex}")

    def start(self) -> None:
        """The cluster's workers are already up."""

    def run(self, jobs: Iterable[Job], deadline: float = float("inf")) -> Iterator[tuple[Job, Outcome]]:
        waiting, running = list(jobs), dict[Any, Job]()
        self._running = running
        self._last_worked = counted = time.monotonic()
        while time.monotonic() < deadline:
            while waiting and len(running) <= self.size:
                if (job := waiting.pop(0)).wanted():
                    running[self._submit(job)] = job
            if not running:
                return
            for future in self._finished(list(running), deadline):
                yield running.pop(future), self._outcome(future)
            if time.monotonic() > counted + _POLL_SECONDS:
                self._count_workers()
                counted = time.monotonic()
        self.cancel()
        yield from ((job, OUT_OF_TIME) for job in [*running.values(), *waiting] if job.wanted())

    def cancel(self) -> None:
        self._client.cancel(list(self._running))

    def _submit(self, job: Job) -> Any:
        self._check_scheduler()
        call = cloudpickle.dumps((job.function, job.arguments))
        return self._client.submit(_run_job, self._table, call, job.limit, pure=False)

    def _finished(self, futures: list[Any], deadline: float) -> list[Any]:
        from distributed import wait

        # A future that ends badly is judged by its own result.
        with suppress(TimeoutError, CancelledError), self._client.as_current():
            wait(futures, max(0.01, min(_POLL_SECONDS, deadline - time.monotonic())), "FIRST_COMPLETED")
        return [future for future in futures if future.done()]

    def _outcome(self, future: Any) -> Outcome:
        try:
            return cloudpickle.loads(future.result())
        except Exception as error:
            self._check_scheduler()
            return Outcome("failed", f"the cluster could not run it: {first_line(error)}")

    def _check_scheduler(self) -> None:
        """The client cancels every future when it loses the scheduler, even if that comes back."""
        if self._client.status != "running" or self._table.cancelled():
            raise self._scheduler_gone()

    def _scheduler_gone(self) -> RunError:
        return RunError(f"The Dask scheduler at {self._address} went away. {_RESUME}")

    def _count_workers(self) -> None:
        """So that those that join late get work, and so that none at all is not waited on for ever."""
        try:
            threads = sum(self._client.nthreads(callback_timeout=self._patience).values())
        except OSError, RuntimeError:
            raise self._scheduler_gone() from None
        if threads:
            self.size, self._last_worked = threads, time.monotonic()
        elif time.monotonic() > self._last_worked + self._patience:
            raise RunError(f"The Dask cluster at {self._address} has had no worker for {self._patience:g} s. {_RESUME}")

    def close(self) -> None:
        with suppress(OSError):
            self._client.close(timeout=5)
