"""The Python calls. Every option of a command is a keyword of its function."""

import os
import pickle
import signal
import subprocess
import sys
import time
import warnings
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any

from foldwise.packages import find_users_modules, in_this_process, own_packages
from foldwise.progress import progress_line
from foldwise.results import Result, RunResult

if TYPE_CHECKING:
    import pandas as pd

    from tasks.tracking.saved_model import SavedModel

with own_packages(("schemas",)):
    from schemas.errors import InputError, RunError
# Tracebacks and pickles then use the names that work beside a user's own `schemas`.
InputError.__module__ = RunError.__module__ = "foldwise"

_WARNED = ("drift", "bad_value", "bad_rows", "unknown_label", "rough_reasons", "degraded", "notice_failed")


def run(data: Any = None, target: Any = None, **options: Any) -> RunResult:
    """Compare candidates on a file, a pipeline file, a database URL or a DataFrame, and register the winner.

    >>> result = foldwise.run(history, "status", name="trial", models="logistic", exhaustive=True)
    >>> result.model, result.test["roc_auc"] > 0.7
    (<foldwise.Model 'trial' version 1: binary>, True)
    >>> list(result.test_predictions)
    ['row', 'actual', 'prediction', 'probability_good', 'probability_bad']
    """
    return RunResult(_in_own_process("run", data, {"target": target} | options))


def explore(data: Any, **options: Any) -> Result:
    """Find clusters, outliers and rules in a table with no target."""
    return Result(_in_own_process("explore", data, options))


def check(data: Any, target: Any = None, **options: Any) -> Result:
    """How the table is read, and what is wrong with it. Trains nothing."""
    with in_this_process():
        from schemas.pipeline_file import merge
        from schemas.settings import CheckSettings
        from tasks.operations.check import check_table

        if (settings := merge(CheckSettings, data, {"target": target} | options)).features is not None:
            find_users_modules(data)
        return Result(check_table(settings)[0].model_dump(mode="json"))


def predict(data: Any, name: str | None = None, **options: Any) -> pd.DataFrame:
    """A DataFrame of predictions, one row for each input row. Its `attrs` hold the version, findings and scores.

    >>> foldwise.predict(applicants, "loans").attrs["version"]
    1
    """
    return scored_frame(data, {"name": name} | options)


def scored_frame(data: Any, options: dict[str, Any], saved: SavedModel | None = None) -> pd.DataFrame:
    with in_this_process():
        from schemas.pipeline_file import merge
        from schemas.settings import PredictSettings
        from tasks.operations.predict import predict_table

        result, frame = predict_table(merge(PredictSettings, data, options), keep=True, saved=saved)
    assert frame is not None
    frame = as_callers(frame, data, result.findings, stacklevel=4)
    frame.attrs = result.model_dump(mode="json")
    return frame


def as_callers(frame: pd.DataFrame, data: Any, findings: list[Any], stacklevel: int) -> pd.DataFrame:
    """Under the index of the caller's rows, with a warning for each finding that they must not miss."""
    for finding in findings:
        if finding.code in _WARNED:
            warnings.warn(finding.message, stacklevel=stacklevel)
    return frame.set_axis(data.index[frame.index]) if hasattr(data, "columns") else frame


def promote(
    name: str,
    version: int,
    workspace: str | Path = "mlruns",
    reason: str | None = None,
    notify: str | list[str] | None = None,
) -> int | None:
    """Make a version the champion, and return the one that was."""
    with in_this_process():
        from tasks.operations.notices import UNDELIVERED
        from tasks.operations.promoting_by_hand import promote_by_hand

        done = promote_by_hand(Path(workspace), name, version, reason, notify or [])
    if not done.delivered:
        warnings.warn(UNDELIVERED, stacklevel=2)
    return done.before


def _in_own_process(command: str, data: Any, options: dict[str, Any]) -> dict[str, Any]:
    """Flows fork workers and set Prefect's and MLflow's global state, none of which should touch the caller."""
    import cloudpickle

    started = time.monotonic()
    call = cloudpickle.dumps((command, data, options))
    job = pickle.dumps((os.getpid(), started, [os.path.abspath(place) for place in sys.path], call))
    reading, writing = os.pipe()
    with progress_line() as show, open(reading, encoding="utf-8") as lines:
        (watcher := Thread(target=lambda: [show(line.rstrip()) for line in lines], daemon=True)).start()
        try:
            status, answer, errors = _run_job(job, writing)
        finally:
            os.close(writing)
            watcher.join()
    if status:
        message = errors.decode(errors="replace").strip().removeprefix("Error: ")
        raise (InputError if status == 2 else RunError)(message or f"Stopped with exit status {status}.")
    return pickle.loads(answer)


def _run_job(job: bytes, progress: int) -> tuple[int, bytes, bytes]:
    """The process's exit status, output and errors. A first Ctrl-C is passed on, since a search may still answer."""
    program, pipe = [sys.executable, "-P", "-m", "foldwise.job", str(progress)], subprocess.PIPE
    # In a session of its own, it gets each Ctrl-C once: from here, and not from the terminal too.
    with subprocess.Popen(
        program, stdin=pipe, stdout=pipe, stderr=pipe, pass_fds=[progress], start_new_session=True
    ) as process:
        try:
            try:
                answer, errors = process.communicate(job)
            except KeyboardInterrupt:
                process.send_signal(signal.SIGINT)
                answer, errors = process.communicate()
                if process.returncode:
                    raise
        finally:
            process.kill()
    return process.returncode, answer, errors
