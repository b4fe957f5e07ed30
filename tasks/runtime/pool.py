"""Long-lived, single-threaded worker processes. A job that hangs or dies costs that job alone."""

import multiprocessing
import os
import pickle
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, Literal, Protocol

import cloudpickle
from threadpoolctl import threadpool_limits

from schemas.errors import first_line
from tasks.runtime.processes import die_with


@dataclass(eq=False)
class Job:
    """A call of `function(context, *arguments)`."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...] = ()
    limit: float = 3_600
    tag: Any = None
    place: Any = None  # jobs of one place share work if one worker takes them
    wanted: Callable[[], bool] = lambda: True


@dataclass(frozen=True)
class Outcome:
    status: Literal["done", "failed", "timed_out", "out_of_time"]
    value: Any  # the result, or the reason for there being none


class Pool(Protocol):
    size: int

    def start(self) -> None: ...

    def run(self, jobs: Iterable[Job], deadline: float = ...) -> Iterator[tuple[Job, Outcome]]: ...

    def cancel(self) -> None:
        """Give up the jobs of a `run` that was interrupted. The pool can then run others."""

    def close(self) -> None: ...


OUT_OF_TIME = Outcome("out_of_time", "the time limit came first")


class _Worker:
    def __init__(self, context: Any) -> None:
        # Forking shares the imports and the table at no cost, but is safe only on Linux.
        start: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self.pipe, theirs = start.Pipe()
        self.process = start.Process(target=_serve, args=(theirs, context, os.getpid()))
        self.process.start()
        theirs.close()
        self.job: Job | None = None
        self.place: Any = None
        self.due = float("inf")

    def take(self, job: Job) -> None:
        self.job, self.place, self.due = job, job.place, time.monotonic() + job.limit
        self.pipe.send_bytes(cloudpickle.dumps((job.function, job.arguments)))

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _serve(pipe: Connection, context: Any, parent: int) -> None:
    die_with(parent)
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    sys.stdout = sys.stderr = silence = open(os.devnull, "w")  # noqa: SIM115
    for stream in (1, 2):
        os.dup2(silence.fileno(), stream)
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    while True:
        message = pipe.recv_bytes()
        try:
            function, arguments = pickle.loads(message)
            reply = cloudpickle.dumps(Outcome("done", function(context, *arguments)))
        except Exception as error:
            reply = pickle.dumps(Outcome("failed", first_line(error)))
        pipe.send_bytes(reply)


class LocalPool:
    def __init__(self, context: Any, size: int) -> None:
        self.context, self.size = context, size
        self._workers: list[_Worker] = []

    def start(self) -> None:
        """Every worker now, where `run` would start each as it is needed."""
        self._workers += [_Worker(self.context) for _ in range(self.size - len(self._workers))]

    def run(self, jobs: Iterable[Job], deadline: float = float("inf")) -> Iterator[tuple[Job, Outcome]]:
        """Each wanted job with its outcome, as they finish. The first start at once. `deadline` is monotonic time."""
        self._feed(waiting := list(jobs), deadline)
        return self._outcomes(waiting, deadline)

    def _outcomes(self, waiting: list[Job], deadline: float) -> Iterator[tuple[Job, Outcome]]:
        while busy := [worker for worker in self._workers if worker.job]:
            soonest = min(deadline, *(worker.due for worker in busy))
            ready = wait([worker.pipe for worker in busy], max(0, soonest - time.monotonic()))
            ended = [(worker.job, self._outcome(worker, worker.pipe in ready, deadline)) for worker in busy]
            # A failure may cancel other jobs, so it is heard first. Otherwise no worker waits for the caller.
            if all(outcome is None or outcome.status == "done" for _, outcome in ended):
                self._feed(waiting, deadline)
            yield from ((job, outcome) for job, outcome in ended if job and outcome)
            self._feed(waiting, deadline)
        yield from ((job, OUT_OF_TIME) for job in waiting if job.wanted())

    def _feed(self, waiting: list[Job], deadline: float) -> None:
        while waiting and time.monotonic() < deadline:
            if not waiting[0].wanted():
                waiting.pop(0)
                continue
            worker = next((worker for worker in self._workers if worker.job is None), None)
            if worker and not worker.process.is_alive():
                self._retire(worker)
                continue
            if worker is None:
                if len(self._workers) >= self.size:
                    return
                self._workers.append(worker := _Worker(self.context))
            near = (job for job in waiting[: 3 * self.size] if job.place == worker.place and job.wanted())
            waiting.remove(job := next(near, waiting[0]))
            worker.take(job)

    def _outcome(self, worker: _Worker, ready: bool, deadline: float) -> Outcome | None:
        if ready:
            try:
                outcome, worker.job = pickle.loads(worker.pipe.recv_bytes()), None
                return outcome
            except EOFError, OSError:
                self._retire(worker)
                cause = ", perhaps for lack of memory" if worker.process.exitcode == -signal.SIGKILL else ""
                return Outcome(
                    "failed", f"its worker was killed or crashed (exit status {worker.process.exitcode}){cause}"
                )
        if worker.job is None or time.monotonic() < min(worker.due, deadline):
            return None
        self._retire(worker)
        return (
            OUT_OF_TIME
            if deadline < worker.due
            else Outcome("timed_out", f"one fit took more than {worker.job.limit:.3g} s")
        )

    def _retire(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        worker.stop()

    def cancel(self) -> None:
        # An idle worker too may hold half a message.
        self.close()

    def close(self) -> None:
        while self._workers:
            self._retire(self._workers[0])
