"""The flow that a schedule or a work pool runs. Its parameter is a path, so no password is ever stored in Prefect."""

import os
import sys
import time
import warnings
from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger
from prefect.states import Completed

from schemas.errors import InputError
from schemas.pipeline_file import merge, read_pipeline
from schemas.settings import OutcomesSettings, PredictSettings, Settings
from tasks.operations.notices import told
from tasks.operations.schedule_notices import forget_failure, schedule_urls, tell_failure, under_way
from tasks.runtime.processes import watch_parent


def _message(state: Any) -> str:
    return str(state.message).removeprefix("Flow run encountered an exception: ")


def _announce(state: Any) -> None:
    print(f"{time.strftime('%Y-%m-%d %H:%M:%S')}  {state.name}: {_message(state)}", flush=True)


def _succeeded(flow: Any, run: Any, state: Any) -> None:
    under_way(Path(run.parameters["pipeline"]), run.parameters.get("workspace"), False)
    forget_failure(Path(run.parameters["pipeline"]), run.parameters.get("workspace"))
    _announce(state)


def _failed(flow: Any, run: Any, state: Any) -> None:
    """Also called by the schedule's own process, when that of a run is killed."""
    _announce(state)
    if (schedule := os.environ.get("FOLDWISE_SCHEDULE_PID")) and int(schedule) not in (os.getpid(), os.getppid()):
        # The schedule was killed, and this process may end before a notice is out. The next start finds the mark.
        return
    tell_failure(Path(run.parameters["pipeline"]), run.parameters.get("workspace"), _message(state))
    under_way(Path(run.parameters["pipeline"]), run.parameters.get("workspace"), False)


def _return_to(folder: str) -> None:
    """So that a relative path, in a URL or a variable too, means what it does to `foldwise run` in that folder."""
    sys.path[:] = [*map(os.path.abspath, sys.path), folder]
    os.chdir(folder)


def _refuse_relative_stores() -> None:
    """A worker's run starts in a folder of its own, where SQLite would make a second store."""
    for variable in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"):
        uri = os.environ.get(variable, "")
        if uri.startswith("sqlite:///") and not os.path.isabs(uri.removeprefix("sqlite:///")):
            raise InputError(f"{variable} is relative ({uri}). On a work pool, give the database's absolute path.")


@flow(name="pipeline", persist_result=False, on_completion=[_succeeded], on_failure=[_failed], on_crashed=[_failed])
def run_pipeline(pipeline: str, workspace: str | None = None) -> Any:
    """Train by a pipeline file; or score, if the file has an `out` key. The file is read afresh each time."""
    if schedule := os.environ.get("FOLDWISE_SCHEDULE_PID"):
        watch_parent(int(schedule))
        _return_to(os.environ["FOLDWISE_SCHEDULE_FOLDER"])
        under_way(Path(pipeline), workspace, True)
    else:
        _refuse_relative_stores()
    warnings.simplefilter("ignore")
    started, path = time.monotonic(), Path(pipeline)
    sys.path.append(str(path.parent))  # for the user's own estimators
    options = {"workspace": workspace, "notify": schedule_urls(path)}
    return _score(path, options) if "out" in read_pipeline(path) else _train(merge(Settings, path, options), started)


def _score(path: Path, options: dict[str, Any]) -> Any:
    from flows.predict import predict_flow
    from tasks.operations.scheduled_scoring import report

    outcomes = merge(OutcomesSettings, path, options) if "outcomes" in read_pipeline(path) else None
    taken = predict_flow.fn(path, merge(PredictSettings, path, options), outcomes)
    lines = report(taken)
    done = _completed(" ".join(lines), [*taken.scored.values(), *taken.outcomes.values()])
    if taken.refused:
        if lines:
            _announce(done)
        raise InputError(" ".join(f"{name} was not taken. {cause}" for name, cause in taken.refused.items()))
    return done if lines else Completed(name="Skipped", message="There is no new file.")


def _train(settings: Settings, started: float) -> Any:
    from flows.train import train_flow

    result = told(settings.notify, train_flow.fn(settings, scheduled=True, started=started))
    if result.skipped:
        return Completed(name="Skipped", message=f"Nothing has changed since version {result.version}.")
    return _completed(f"Trained version {result.version}. {result.promotion}", [result])


def _completed(message: str, results: list[Any]) -> Any:
    for finding in (finding for result in results for finding in result.findings):
        get_run_logger().warning("%s: %s", finding.code, finding.message)
    passed = all(gate.passed for result in results for gate in result.gates)
    return Completed(name="Completed" if passed else "GateFailed", message=message)
