"""How a step becomes a Prefect task."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import task_run

from flows.progress_log import logging_progress
from schemas.errors import SourceAway, TrackingAway

# The ids of this process's task runs, so that it can wait for the server to record them before it stops.
TASK_RUNS: set[str] = set()


def stage[Step: Callable[..., object]](name: str, step: Step) -> Step:
    """A task that is tried again where a database or MLflow does not answer. Bad data fails at once."""

    @wraps(step)
    def noted(*arguments: Any, **keywords: Any) -> Any:
        TASK_RUNS.add(str(task_run.id))
        with logging_progress():
            return step(*arguments, **keywords)

    retrying = {"retries": 4, "retry_delay_seconds": [1, 3, 9, 20], "retry_condition_fn": _may_pass}
    # Prefect's default cache key would hash every table that passes through.
    return cast(Step, task(noted, name=name, cache_policy=NO_CACHE, persist_result=False, **retrying))


def _may_pass(task: Any, run: Any, state: Any) -> bool:
    return isinstance(state.result(raise_on_failure=False), SourceAway | TrackingAway)
