"""Loads a saved model. A copy of this module, inside the model, is MLflow's loader_module."""

import io
import pickle
from pathlib import Path
from typing import Any

import pyarrow as pa

# The copy lives in a package of its own, so that neither an installed release nor a user's `tasks.py` can shadow it.
_HOME = __name__.removesuffix("tasks.model.loader")


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        own = module.partition(".")[0] in ("mlalgos", "schemas", "tasks")
        return super().find_class(_HOME + module if own else module, name)


def _load_pyfunc(data_path: str) -> Any:
    with (Path(data_path) / "model.pkl").open("rb") as file:
        return _Unpickler(io.BufferedReader(pa.CompressedInputStream(file, "zstd"))).load()
