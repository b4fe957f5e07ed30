"""The same jobs on a Dask cluster. The table goes to each worker once, and nothing needs a shared disk."""

import multiprocessing
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from typing import Any

import cloudpickle

from schemas.errors import InputError
from tasks.runtime.pool import OUT_OF_TIME, Job, LocalPool, Outcome

_MINE = threading.local()


def _run_job(token: str, context: list[bytes], call: bytes, limit: float) -> bytes:
    """On a Dask worker. A thread cannot be stopped, so each keeps a process of its own to do the work."""
    if getattr(_MINE, "token", None) != token:
        if hasattr(_MINE, "pool"):
            _MINE.pool.close()
        multiprocessing.current_process().daemon = False  # a daemon may not have children
        _MINE.token, _MINE.pool = token, LocalPool(cloudpickle.loads(context[0]), 1)
    function, arguments = cloudpickle.loads(call)
    [(_, outcome)] = _MINE.pool.run([Job(function, arguments, limit)])
    return cloudpickle.dumps(outcome)


class DaskPool:
    def __init__(self, context: Any, address: str) -> None:
        try:
            from distributed import Client

            self._client = Client(address, timeout=10, set_as_default=False)
            self._client.wait_for_workers(1, timeout=30)
        except ImportError:
            raise InputError('--dask needs an extra. Install it with: pip install ".[dask]"') from None
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler with workers answers at {address}: {error}") from None
        self.size = sum(self._client.nthreads().values())
        self._token = uuid.uuid4().hex
        # Submitted and not scattered, so that the scheduler can make it again when a worker is lost.
        self._context = self._client.submit(list, (cloudpickle.dumps(context),), key=f"table-{self._token}")

    def start(self) -> None:
        """The cluster's workers are already up."""

    def run(self, jobs: Iterable[Job], deadline: float = float("inf")) -> Iterator[tuple[Job, Outcome]]:
        from distributed import wait

        waiting, running = list(jobs), dict[Any, Job]()
        while time.monotonic() < deadline:
            while waiting and len(running) <= self.size:
                if (job := waiting.pop(0)).wanted():
                    call = cloudpickle.dumps((job.function, job.arguments))
                    running[self._client.submit(_run_job, self._token, self._context, call, job.limit, pure=False)] = (
                        job
                    )
            if not running:
                return
            try:
                with self._client.as_current():
                    finished = wait(list(running), min(60, deadline - time.monotonic()), "FIRST_COMPLETED").done
            except TimeoutError:
                continue
            for future in finished:
                try:
                    outcome = cloudpickle.loads(future.result())
                except Exception as error:
                    outcome = Outcome("failed", f"the cluster could not run it: {type(error).__name__}: {error}"[:300])
                yield running.pop(future), outcome
        self._client.cancel(list(running))
        yield from ((job, OUT_OF_TIME) for job in [*running.values(), *waiting] if job.wanted())

    def close(self) -> None:
        self._client.close()
