"""Keeps Foldwise's `flows`, `tasks` and `schemas` apart from a user's modules of the same names."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

_NAMES = ("schemas", "tasks", "flows")
_ROOT = Path(__file__).parent.parent
_OURS: dict[str, ModuleType] = {}
_LOCK = threading.RLock()


def _is_ours(name: str) -> bool:
    return getattr(sys.modules.get(name), "__file__", None) == str(_ROOT / name / "__init__.py")


def _take(names: list[str]) -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in names}


def pin_packages(names: tuple[str, ...] = _NAMES) -> None:
    """Make these names mean Foldwise's packages, whatever comes first on the import path."""
    for name in names:
        if not _is_ours(name):
            _take([name])
            sys.modules.update({key: module for key, module in _OURS.items() if key.partition(".")[0] == name})
        if name not in sys.modules:
            spec = spec_from_file_location(name, _ROOT / name / "__init__.py")
            assert spec is not None and spec.loader is not None
            sys.modules[name] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])


@contextmanager
def own_packages(names: tuple[str, ...] = _NAMES) -> Iterator[None]:
    """For a call inside the user's process: afterwards the names mean what they did before."""
    with _LOCK:
        borrowed = [name for name in names if not _is_ours(name)]
        theirs = _take(borrowed)
        pin_packages(names)
        try:
            yield
        finally:
            _OURS.update(_take(borrowed))
            sys.modules.update(theirs)


def find_users_modules(source: object) -> None:
    """Beside a pipeline file, and in the working folder. Last on the path, so that nothing is shadowed."""
    from schemas.pipeline_file import is_pipeline

    folders = [str(Path(str(source)).resolve().parent), os.getcwd()] if is_pipeline(source) else [os.getcwd()]
    sys.path += [folder for folder in folders if folder not in sys.path]


@contextmanager
def in_this_process() -> Iterator[None]:
    # Not `flows`, whose import sets the thread counts of the whole process.
    with own_packages(("schemas", "tasks")):
        from tasks.runtime.environment import keep_private

        keep_private()
        yield
