"""A registered model's folder, read with no need of MLflow."""

import json
import re
import sys
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from schemas.errors import InputError, RunError, first_line
from schemas.model_info import MODEL_FORMAT, ModelInfo
from tasks.tracking.workspace import Workspace


@dataclass(frozen=True)
class SavedModel:
    name: str
    version: int
    folder: Path
    download: object = None  # a temporary folder, which is removed when this is let go
    workspace: Workspace | None = None  # where it is registered

    @cached_property
    def info(self) -> ModelInfo:
        try:
            about = json.loads((self.folder / "data/foldwise/about.json").read_bytes())
        except FileNotFoundError:
            raise InputError(
                f"Version {self.version} of {self.name!r} is not a Foldwise model, or its files are gone."
            ) from None
        if about["format"] > MODEL_FORMAT:
            raise InputError(f"Version {self.version} of {self.name!r} was saved by a later release. Upgrade Foldwise.")
        return ModelInfo(**about)

    @property
    def is_lost(self) -> bool:
        """Whether even its description is gone or damaged. A model that another tool saved is not."""
        try:
            json.loads((self.folder / "data/foldwise/about.json").read_bytes())
        except FileNotFoundError, ValueError:
            return (self.folder / "data/foldwise").exists() or not (self.folder / "MLmodel").exists()
        return False

    def changed_libraries(self) -> list[str]:
        """Those whose feature release is not the one that fitted the model, and whose objects it holds."""
        pins = (line.partition("==") for line in (self.folder / "requirements.txt").read_text().split())
        fitted = {name: pinned for name, _, pinned in pins if name in ("scikit-learn", "lightgbm")}
        return [f"{name} {old}" for name, old in fitted.items() if old.split(".")[:2] != version(name).split(".")[:2]]

    @cached_property
    def keys(self) -> dict[str, np.ndarray]:
        """Empty in an exported folder."""
        if self.workspace is None and not (self.folder / "data/foldwise/rows.npz").exists():
            return {}
        with np.load(self.folder / "data/foldwise/rows.npz") as stored:
            return dict(stored)

    @cached_property
    def model(self) -> Any:
        """Run by the code that was saved with it."""
        loader = self.info.loader
        sys.path.append(code := str(self.folder / "code"))
        try:
            self._check_bytecode()
            return import_module(loader)._load_pyfunc(str(self.folder / "data/foldwise"))
        except Exception as error:  # a pickle can fail in any way at all
            which = f"Version {self.version} of {self.name!r}" if self.version else f"The model in {self.folder}"
            raise RunError(
                f"{which} does not load ({first_line(error)}). Install its requirements.txt, or retrain it."
            ) from error
        finally:
            sys.path.remove(code)

    def _check_bytecode(self) -> None:
        """The user's own code is pickled as bytecode, which can crash any Python but the one that compiled it."""
        stated = re.search(r"python_version: '?(\d+\.\d+)", (self.folder / "MLmodel").read_text("utf-8"))
        if stated and stated[1] != "{}.{}".format(*sys.version_info):
            compression = "zstd" if self.info.format > 1 else None
            with pa.input_stream(self.folder / "data/foldwise/model.pkl", compression) as pickled:
                if b"\x8c\x08CodeType" in pickled.read():
                    raise ValueError(f"it holds your own code, compiled for Python {stated[1]}, and runs only there")
