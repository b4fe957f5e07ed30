"""A saved model, loaded back from its own folder and code before anything depends on it."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tasks.model.user_code import is_installed
from tasks.runtime.pool import Job, LocalPool, Outcome
from tasks.tracking.saved_model import SavedModel

_ROWS = 50


@contextmanager
def checking_load(saved: SavedModel, model: Any, frame: pd.DataFrame) -> Iterator[Callable[[], str | None]]:
    """Loads in a process of its own, while the caller goes on. The function given waits for it, and says why the saved
    copy cannot stand in for `model` on some of these rows, if it cannot."""
    rows = frame.iloc[:: len(frame) // _ROWS + 1]
    with closing(LocalPool(None, 1)) as pool:
        outcomes = pool.run([Job(_predict_alone, (saved.name, saved.version, saved.folder, rows), 600)])
        yield lambda: _failure(next(outcomes)[1], model, rows)


def _failure(outcome: Outcome, model: Any, rows: pd.DataFrame) -> str | None:
    if outcome.status != "done":
        return str(outcome.value)
    with warnings.catch_warnings(action="ignore"):
        expected = _outputs(model, rows)
    if list(expected) == list(outcome.value):
        numbers = [name for name, dtype in expected.dtypes.items() if dtype.kind == "f"]
        now, before = (outputs[numbers].to_numpy(float, na_value=np.nan) for outputs in (outcome.value, expected))
        if np.allclose(now, before, equal_nan=True):
            return None
    return "it predicts otherwise than it did before it was saved"


def _outputs(model: Any, rows: pd.DataFrame) -> pd.DataFrame:
    return model.scorer(bad_rows="set_aside", watch=False).score(rows)


def _predict_alone(_: None, name: str, version: int, folder: Path, rows: pd.DataFrame) -> pd.DataFrame:
    saved = SavedModel(name, version, folder)
    saved.info  # noqa: B018 - read while this package can still import
    with _installed_libraries_only():
        return _outputs(saved.model, rows)


@contextmanager
def _installed_libraries_only() -> Iterator[None]:
    """As where the model is deployed: with neither Foldwise nor the user's own modules."""
    hidden = {
        name: sys.modules.pop(name)
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] in ("foldwise", "flows", "tasks", "mlalgos", "schemas")
        or (name != "__main__" and module and (file := vars(module).get("__file__")) and not is_installed(file))
    }
    path, sys.path = sys.path, [place for place in sys.path if is_installed(place)]
    # None makes an import fail, also where Foldwise is installed beside the libraries.
    sys.modules.update(dict.fromkeys(("tasks", "mlalgos", "schemas")))  # type: ignore[arg-type]
    try:
        yield
    finally:
        sys.path = path
        sys.modules.update(hidden)
