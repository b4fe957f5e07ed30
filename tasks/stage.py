"""How a stage becomes a Prefect task."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import task_run

# The ids of this process's task runs, so that it can wait for the server to record them before it stops.
TASK_RUNS: set[str] = set()


def stage(**options: Any) -> Any:
    def decorate(function: Callable[..., Any]) -> Any:
        @wraps(function)
        def noted(*arguments: Any, **keywords: Any) -> Any:
            TASK_RUNS.add(str(task_run.id))
            return function(*arguments, **keywords)

        # Prefect's default cache key would hash every table that passes through.
        return task(noted, cache_policy=NO_CACHE, persist_result=False, **options)

    return decorate


def retrying(*passing: type[Exception]) -> dict[str, Any]:
    """Options that retry faults which may pass. Bad data fails at once."""

    def may_pass(task: Any, run: Any, state: Any) -> bool:
        return isinstance(state.result(raise_on_failure=False), passing)

    return {"retries": 4, "retry_delay_seconds": [1, 3, 9, 20], "retry_condition_fn": may_pass}
