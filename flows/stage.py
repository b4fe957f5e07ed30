"""How a step becomes a Prefect task."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, cast

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import task_run

from flows.progress_log import logging_progress
from schemas.errors import SourceAway, TrackingAway

# The ids of this process's task runs, so that it can wait for the server to record them before it stops.
TASK_RUNS: set[str] = set()


class _Done:
    """What a stage's task returns. The next one is given it, and so follows it in Prefect's graph."""


_last_done: ContextVar[_Done | None] = ContextVar("last_done", default=None)


def stage[Step: Callable[..., object]](name: str, step: Step) -> Step:
    """A task that is tried again where a database or MLflow does not answer. Bad data fails at once.

    Arguments and results go around Prefect, which would search every record in them for futures.
    """

    def run(*arguments: Any, **keywords: Any) -> Any:
        results = []

        def as_task(after: _Done | None) -> _Done:
            TASK_RUNS.add(str(task_run.id))
            with logging_progress():
                results.append(step(*arguments, **keywords))
            return _Done()

        as_task.__qualname__, as_task.__doc__ = name, step.__doc__  # Prefect's key and description
        _last_done.set(task(as_task, name=name, **_OPTIONS)(_last_done.get()))
        return results.pop()

    return cast(Step, run)


def _may_pass(task: Any, run: Any, state: Any) -> bool:
    return isinstance(state.result(raise_on_failure=False), SourceAway | TrackingAway)


_OPTIONS: dict[str, Any] = {"cache_policy": NO_CACHE, "persist_result": False}
_OPTIONS |= {"retries": 4, "retry_delay_seconds": [1, 3, 9, 20], "retry_condition_fn": _may_pass}
