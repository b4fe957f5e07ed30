"""The Python calls. Every option of a command is a keyword of its function."""

import os
import pickle
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foldwise.packages import own_packages

if TYPE_CHECKING:
    import pandas as pd

    from tasks.tracking.saved_model import SavedModel

with own_packages(("schemas",)):
    from schemas.errors import InputError, RunError
# Tracebacks and pickles then use the names that work beside a user's own `schemas`.
InputError.__module__ = RunError.__module__ = "foldwise"

_WARNED = ("drift", "bad_value", "bad_rows", "unknown_label", "rough_reasons", "degraded", "notice_failed")


class Result(dict[str, Any]):
    """What `--json` prints, with its keys also as attributes: `result.winner.model`, `result["test"]["roc_auc"]`."""

    def __init__(self, content: dict[str, Any]) -> None:
        super().__init__({key: _wrapped(value) for key, value in content.items()})

    def __getattr__(self, key: str) -> Any:
        try:
            return self[key]
        except KeyError:
            raise AttributeError(key) from None

    def __repr__(self) -> str:
        return "\n".join([*self["verdict"], f"Report: {self['report']}"]) if "verdict" in self else super().__repr__()

    def _repr_html_(self) -> str | None:
        if not (rows := self.get("leaderboard") or self.get("columns")):
            return None
        import pandas as pd

        shown = (
            "label",
            "mean",
            "interval",
            "tied",
            "status",
            "clusterer",
            "clusters",
            "name",
            "type",
            "missing",
            "role",
            "summary",
        )
        table = pd.DataFrame(
            [
                {key: row[key] for key in shown if key in row} | ({} if "mean" in row else row.get("metrics", {}))
                for row in rows
            ]
        )
        if "interval" in table:
            table["interval"] = ["{:.4g} to {:.4g}".format(*row["interval"]) if row["interval"] else "" for row in rows]
        table = table.rename(columns={"label": "candidate", "mean": self.get("metric")})
        lines = [*self.get("verdict", []), *(finding["message"] for finding in self["findings"])]
        return "".join(f"<p>{escape(line)}</p>" for line in lines) + table.to_html(
            index=False, na_rep="", float_format="{:.4g}".format, max_rows=40
        )


def _wrapped(value: Any) -> Any:
    return (
        Result(value) if isinstance(value, dict) else list(map(_wrapped, value)) if isinstance(value, list) else value
    )


def run(data: Any = None, target: Any = None, **options: Any) -> Result:
    """Compare candidates on a file, a pipeline file, a database URL or a DataFrame, and register the winner."""
    return _in_own_process("run", data, {"target": target} | options)


def explore(data: Any, **options: Any) -> Result:
    """Find clusters, outliers and rules in a table with no target."""
    return _in_own_process("explore", data, options)


def check(data: Any, target: Any = None, **options: Any) -> Result:
    """How the table is read, and what is wrong with it. Trains nothing."""
    with in_this_process():
        from schemas.pipeline_file import merge
        from schemas.settings import CheckSettings
        from tasks.operations.check import check_table

        return Result(check_table(merge(CheckSettings, data, {"target": target} | options))[0].model_dump(mode="json"))


def predict(data: Any, name: str | None = None, **options: Any) -> "pd.DataFrame":
    """A DataFrame of predictions, one row for each input row. Its `attrs` hold the version, findings and scores.

    >>> foldwise.predict(applicants, "loans").attrs["version"]
    1
    """
    return scored_frame(data, {"name": name} | options)


def scored_frame(data: Any, options: dict[str, Any], saved: "SavedModel | None" = None) -> "pd.DataFrame":
    with in_this_process():
        from schemas.pipeline_file import merge
        from schemas.settings import PredictSettings
        from tasks.operations.predict import predict_table

        result, frame = predict_table(merge(PredictSettings, data, options), keep=True, saved=saved)
    assert frame is not None
    frame = as_callers(frame, data, result.findings, stacklevel=4)
    frame.attrs = result.model_dump(mode="json")
    return frame


def as_callers(frame: "pd.DataFrame", data: Any, findings: list[Any], stacklevel: int) -> "pd.DataFrame":
    """Under the index of the caller's rows, with a warning for each finding that they must not miss."""
    for finding in findings:
        if finding.code in _WARNED:
            warnings.warn(finding.message, stacklevel=stacklevel)
    return frame.set_axis(data.index[frame.index]) if hasattr(data, "columns") else frame


def promote(name: str, version: int, workspace: str | Path = "mlruns", reason: str | None = None) -> int | None:
    """Make a version the champion, and return the one that was."""
    with in_this_process():
        from tasks.tracking import champions
        from tasks.tracking.workspace import Workspace

        return champions.promote(Workspace.existing(Path(workspace)), name, version, reason)


@contextmanager
def in_this_process() -> Iterator[None]:
    # Not `flows`, whose import sets the thread counts of the whole process.
    with own_packages(("schemas", "tasks")):
        from tasks.runtime.environment import keep_private

        keep_private()
        yield


def _in_own_process(command: str, data: Any, options: dict[str, Any]) -> Result:
    """Flows fork workers and set Prefect's and MLflow's global state, none of which should touch the caller."""
    import cloudpickle

    started = time.monotonic()
    call = cloudpickle.dumps((command, data, options))
    job = pickle.dumps((os.getpid(), started, [os.path.abspath(place) for place in sys.path], call))
    done = subprocess.run([sys.executable, "-P", "-m", "foldwise.job"], input=job, capture_output=True)
    if done.returncode:
        message = done.stderr.decode(errors="replace").strip().removeprefix("Error: ")
        raise (InputError if done.returncode == 2 else RunError)(
            message or f"Stopped with exit status {done.returncode}."
        )
    return Result(pickle.loads(done.stdout))
