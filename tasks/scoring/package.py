"""A model's folder: its data and its own copy of the code. Written here and read here, with no need of MLflow."""

import json
import re
import sys
import uuid
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from schemas.errors import InputError
from tasks.versions import MODEL_LIBRARIES, ROOT

MODEL_FORMAT = 1
_LOADER = "tasks.scoring.loader"
_OWN_IMPORT = re.compile(r"^(\s*from )((?:mlalgos|schemas|tasks)[\w.]*)( import )", re.M)


@dataclass(frozen=True)
class Package:
    data: Path
    code: Path
    loader: str
    requirements: list[str]


def write_package(folder: Path, model: Any, about: dict[str, Any], keys: dict[str, np.ndarray], own: bool) -> Package:
    """`keys` tells later runs which rows this model has seen. `own` says that it holds a user's estimator."""
    pickled = cloudpickle.dumps(model)
    # Each model holds only the modules that it needs, so two in one process must not share a package name.
    data, code = folder / "foldwise", folder / f"foldwise_model_{uuid.uuid4().hex[:12]}"
    data.mkdir()
    (data / "model.pkl").write_bytes(pickled)
    (data / "about.json").write_text(json.dumps({"format": MODEL_FORMAT, "loader": f"{code.name}.{_LOADER}", **about}))
    np.savez(data / "rows.npz", **keys)  # type: ignore[arg-type]

    # One search a prefix, which is many times faster than one search for any of them.
    found = (re.findall(top + rb"(?:\.[a-z_]+)+", pickled) for top in (b"mlalgos", b"schemas", b"tasks"))
    named = {name.decode() for names in found for name in names}
    waiting, copied = [_LOADER, *named], set()
    while waiting:
        module = waiting.pop()
        source = next(
            (
                path
                for path in (ROOT / f"{module.replace('.', '/')}{end}.py" for end in ("", "/__init__"))
                if path.is_file()
            ),
            None,
        )
        if module in copied or source is None:
            continue
        copied.add(module)
        text, target = source.read_text("utf-8"), code / source.relative_to(ROOT)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(_OWN_IMPORT.sub(rf"\1{code.name}.\2\3", text), "utf-8")
        waiting += [found[1] for found in _OWN_IMPORT.findall(text)]
    for package in (code, *(path for path in code.rglob("*") if path.is_dir())):
        (package / "__init__.py").touch()

    libraries = [*MODEL_LIBRARIES, "mlflow", *(["pandera"] if model.contract.has_checks else [])]
    libraries += ["catboost"] if b"catboost.core" in pickled else []
    if own:
        owners = packages_distributions()
        libraries += [
            name for top, names in owners.items() if top in sys.modules and _mentions(pickled, top) for name in names
        ]
    pins = [f"{name}=={version(name)}" for name in sorted(set(libraries) - {"foldwise"})]
    return Package(data, code, f"{code.name}.{_LOADER}", pins)


def _mentions(pickled: bytes, module: str) -> bool:
    """Whether the pickle names the module or one inside it, as a short string."""
    return re.search(rb"\x8c." + re.escape(module.encode()) + rb"[.\x94]", pickled, re.S) is not None


@dataclass(frozen=True)
class SavedModel:
    name: str
    version: int
    folder: Path
    download: object = None  # a temporary folder, which is removed when this is let go

    @cached_property
    def about(self) -> dict[str, Any]:
        try:
            about = json.loads((self.folder / "data/foldwise/about.json").read_text())
        except FileNotFoundError:
            raise InputError(
                f"Version {self.version} of {self.name!r} is not a Foldwise model, or its files are gone."
            ) from None
        if about["format"] > MODEL_FORMAT:
            raise InputError(f"Version {self.version} of {self.name!r} was saved by a later release. Upgrade Foldwise.")
        return about

    def changed_libraries(self) -> list[str]:
        """Those whose feature release is not the one that fitted the model, and whose objects it holds."""
        pins = (line.partition("==") for line in (self.folder / "requirements.txt").read_text().split())
        fitted = {name: pinned for name, _, pinned in pins if name in ("scikit-learn", "lightgbm")}
        return [f"{name} {old}" for name, old in fitted.items() if old.split(".")[:2] != version(name).split(".")[:2]]

    @cached_property
    def keys(self) -> dict[str, np.ndarray]:
        with np.load(self.folder / "data/foldwise/rows.npz") as stored:
            return dict(stored)

    @cached_property
    def model(self) -> Any:
        """Run by the code that was saved with it."""
        sys.path.append(code := str(self.folder / "code"))
        try:
            return import_module(self.about["loader"])._load_pyfunc(str(self.folder / "data/foldwise"))
        finally:
            sys.path.remove(code)
