"""A model's data and its own copy of the code, as files."""

import re
import sys
import uuid
from importlib.metadata import packages_distributions, version
from pathlib import Path
from types import ModuleType
from typing import IO, Any

import cloudpickle
import numpy as np
import pyarrow as pa

from schemas.model_info import ModelInfo
from tasks.model.encoding.text_model import TEXT_LIBRARIES, TextModel
from tasks.model.table_model import TableModel
from tasks.model.user_code import UserCode
from tasks.runtime.versions import MODEL_LIBRARIES, ROOT

_PACKAGES = ("tasks/model", "mlalgos", "schemas")
_OWN_IMPORT = re.compile(r"^(\s*from )((?:mlalgos|schemas|tasks)[\w.]*)( import )", re.M)


class _Pickler(cloudpickle.Pickler):
    """Notes the packages whose objects it writes, which loading will import."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.packages: set[str] = set()
        self.saved_packages: set[str] = set()  # the user's, which the pickle holds whole

    def reducer_override(self, value: Any) -> Any:
        module = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
        self.packages.add(str(module).partition(".")[0])
        if isinstance(value, UserCode):
            self.packages |= value.libraries
            self.saved_packages |= value.packages
        if isinstance(value, TextModel):
            self.packages.update(TEXT_LIBRARIES)
        return super().reducer_override(value)


def write_code(folder: Path) -> Path:
    """Under a name of its own, so that it can be loaded beside any release, other models and a user's `tasks.py`."""
    code = folder / f"foldwise_model_{uuid.uuid4().hex[:12]}"
    for source in (path for package in _PACKAGES for path in (ROOT / package).rglob("*.py")):
        (copy := code / source.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(_OWN_IMPORT.sub(rf"\1{code.name}.\2\3", source.read_text("utf-8")), "utf-8")
    for package in (code, code / "tasks"):
        (package / "__init__.py").touch()
    return code


def write_data(folder: Path, model: TableModel, info: ModelInfo, keys: dict[str, np.ndarray]) -> list[str]:
    """Returns the pinned requirements. `keys` tells later runs which rows this model has seen."""
    folder.mkdir()
    with (folder / "model.pkl").open("wb") as file, pa.CompressedOutputStream(file, "zstd") as packed:
        (pickler := _Pickler(packed)).dump(model)
    (folder / "about.json").write_text(info.model_dump_json(), "utf-8")
    np.savez(folder / "rows.npz", **keys)  # type: ignore[arg-type]
    libraries = {*MODEL_LIBRARIES, "mlflow", *(["pandera"] if model.contract.has_checks else [])}
    usual = {"None", "sklearn", "tasks", "mlalgos", "schemas", *MODEL_LIBRARIES, *sys.stdlib_module_names}
    if others := pickler.packages - pickler.saved_packages - usual:
        owners = packages_distributions()  # slow, so only where it is needed
        libraries |= {name for package in others for name in owners.get(package, [])}
    return [f"{name}=={version(name)}" for name in sorted(libraries - {"foldwise"})]
