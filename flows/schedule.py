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
from schemas.settings import PredictSettings, Settings
from tasks.runtime.processes import watch_parent


def _announce(flow: Any, run: Any, state: Any) -> None:
    message = str(state.message).removeprefix("Flow run encountered an exception: ")
    print(f"{time.strftime('%Y-%m-%d %H:%M:%S')}  {state.name}: {message}", flush=True)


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


@flow(name="pipeline", persist_result=False, on_completion=[_announce], on_failure=[_announce])
def run_pipeline(pipeline: str, workspace: str | None = None) -> Any:
    """Train by a pipeline file; or score, if the file has an `out` key. The file is read afresh each time."""
    if schedule := os.environ.get("FOLDWISE_SCHEDULE_PID"):
        watch_parent(int(schedule))
        _return_to(os.environ["FOLDWISE_SCHEDULE_FOLDER"])
    else:
        _refuse_relative_stores()
    warnings.simplefilter("ignore")
    started, path, log = time.monotonic(), Path(pipeline), get_run_logger()
    sys.path.append(str(path.parent))  # for the user's own estimators
    if "out" in read_pipeline(path):
        from flows.predict import predict_flow

        scored = predict_flow.fn(merge(PredictSettings, path, {"workspace": workspace}))
        for finding in scored.findings:
            log.warning("%s: %s", finding.code, finding.message)
        alarms = sum(finding.code == "drift" for finding in scored.findings)
        return Completed(
            message=f"Scored {scored.rows:,} rows with version {scored.version}; {alarms} columns have drifted."
        )

    from flows.train import train_flow

    result = train_flow.fn(merge(Settings, path, {"workspace": workspace}), scheduled=True, started=started)
    if result.skipped:
        return Completed(name="Skipped", message=f"Nothing has changed since version {result.version}.")
    for finding in result.findings:
        log.warning("%s: %s", finding.code, finding.message)
    return Completed(message=f"Trained version {result.version}. {result.promotion}")
