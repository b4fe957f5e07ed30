"""The user's modules that an object needs: which they are, their digest, and how they travel with it.

No requirement would install them, so they are pickled by value, as they stand in memory. Keep the `UserCode` beside the
object, pickle both with cloudpickle, and call the object inside `importable()`.
"""

import copyreg
import dis
import hashlib
import io
import os
import sys
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from schemas.errors import InputError

_OURS = ("foldwise", "flows", "mlalgos", "schemas", "tasks")
_STDLIB = sysconfig.get_path("stdlib") + os.sep
_CACHED_FUNCTION = type(cache(len))
# Python adds these by itself, some only once a class is used or a warning is raised.
_BOOKKEEPING = {"__builtins__", "__cached__", "__loader__", "__spec__", "__warningregistry__"}
_BOOKKEEPING |= {"__dict__", "__weakref__", "__slotnames__", "_abc_impl", "__annotations_cache__"}
_IMPORTS = threading.RLock()


@dataclass(frozen=True)
class UserCode:
    digest: str  # of the object's state, the code that it can reach and the files that hold that code
    packages: frozenset[str] = field(repr=False)  # the user's own, by their top names
    libraries: frozenset[str] = field(repr=False)  # installed packages that its functions import when they run
    late_imports: dict[str, ModuleType] = field(repr=False, compare=False)  # the user's modules that they import then

    @contextmanager
    def importable(self) -> Iterator[None]:
        """An import inside a function finds the module that was saved, whatever else goes by its name here."""
        if not self.late_imports:
            yield
            return
        with _IMPORTS:
            hidden = {name: sys.modules[name] for name in self.late_imports if name in sys.modules}
            sys.modules.update(self.late_imports)
            try:
                yield
            finally:
                for name in self.late_imports:
                    sys.modules.pop(name, None)
                sys.modules.update(hidden)


def find_user_code(value: Any) -> UserCode:
    """What an object, class or function needs. From now on, cloudpickle writes those modules by value."""
    walk = _Walk()
    try:
        walk.dump(value)
    except Exception as error:  # what cannot be pickled raises whatever its author chose
        raise InputError(
            f"{value!r} cannot be saved with the model: {error}. Make that object inside the function that uses it, "
            "or import only the names that are needed from the module that holds it."
        ) from None
    for module in walk.modules.values():
        cloudpickle.register_pickle_by_value(module)
        module.__class__ = _SavedModule
    files = [getattr(walk.modules[name], "__file__", None) for name in sorted(walk.modules)]
    digest = hashlib.sha256(walk.written.getvalue() + b"".join(Path(file).read_bytes() for file in files if file))
    packages = frozenset(name.partition(".")[0] for name in walk.modules)
    return UserCode(digest.hexdigest()[:24], packages, frozenset(walk.libraries), walk.late_imports)


class _SavedModule(ModuleType):
    """Unlike cloudpickle's own form of a module, this one may be part of a cycle, as those of a package are."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _SavedModule, (self.__name__,), _contents(self) | ({"__path__": []} if "__path__" in vars(self) else {})


def _reduce_cached(function: Any) -> Any:
    """`functools.cache` would pickle only the function's name."""
    if (module := function.__module__) in sys.modules and module != "__main__" and not _is_users(module):
        return function.__qualname__
    return _cached, (function.__wrapped__, function.cache_parameters())


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


# On import, so that workers have it too; but a saved model's copy of this module must not put its own name in pickles.
if __name__.partition(".")[0] == "tasks":
    copyreg.pickle(_CACHED_FUNCTION, _reduce_cached)


def _contents(holder: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(holder).items() if name not in _BOOKKEEPING and name != "__path__"}


def _is_users(name: str) -> bool:
    """Whether a module is Python source from outside the standard library, the installed packages and Foldwise."""
    top = name.partition(".")[0]
    if top in (*_OURS, "__main__"):
        return False
    if module := sys.modules.get(name):
        file, folders = getattr(module, "__file__", None), getattr(module, "__path__", [])
    elif spec := find_spec(top):
        file, folders = spec.origin, spec.submodule_search_locations or []
    else:
        return False
    if file and not file.endswith(".py"):
        return False
    return any(not is_installed(place) for place in ([file] if file else folders))


def is_installed(path: str | Path) -> bool:
    """On text, since it is asked of thousands of modules."""
    inside = os.path.normpath(path) + os.sep
    return inside.startswith(_STDLIB) or bool({"site-packages", "dist-packages"} & {*inside.split(os.sep)})


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


def _imported_names(code: CodeType, package: str | None) -> Iterator[str]:
    """Every name that the code's import statements may load as a module, parents first."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME" and (package or not level.argval):
            parts = resolve_name("." * level.argval + step.argval, package).split(".")
            yield from (".".join(parts[: end + 1]) for end in range(len(parts)))
            yield from (".".join([*parts, member]) for member in members.argval or ())


class _Walk(cloudpickle.Pickler):
    """Visits all that a pickle by value would hold. What it writes is never loaded, but alike in every process."""

    def __init__(self) -> None:
        self.written = io.BytesIO()
        super().__init__(self.written)
        self.modules: dict[str, ModuleType] = {}
        self.late_imports: dict[str, ModuleType] = {}
        self.libraries: set[str] = set()

    def persistent_id(self, value: Any) -> bytes | None:
        """Neither a set's order nor which equal strings are one object may count."""
        if type(value) in (set, frozenset) and all(isinstance(member, str) for member in value):
            return repr(sorted(value)).encode()
        return repr(value).encode() if type(value) is str else None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            return object, (), [value.co_code.hex(), list(value.co_names), list(value.co_consts)]
        if isinstance(value, ModuleType):
            return (object, (), _contents(value)) if self._note(value.__name__) else NotImplemented
        if isinstance(value, type | FunctionType | _CACHED_FUNCTION) and self._note(str(value.__module__)):
            return object, (), [value.__qualname__, *self._parts(value)]
        return super().reducer_override(value)

    def _note(self, name: str) -> bool:
        """Whether a module's code is the user's. A script's or a notebook's is, and is always pickled by value."""
        if name in sys.modules and _is_users(name):
            self.modules[name] = sys.modules[name]
        return name in self.modules or name == "__main__"

    def _parts(self, value: Any) -> list[Any]:
        if isinstance(value, type):
            return [list(value.__bases__), type(value), _contents(value)]
        if not isinstance(value, FunctionType):
            return [value.__wrapped__]
        codes, scope = list(_with_nested(value.__code__)), value.__globals__
        steps = (step for code in codes for step in dis.get_instructions(code))
        names = [step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
        used = {name: scope[name] for name in names if name in scope}
        imported = [self._import(name) for code in codes for name in _imported_names(code, scope.get("__package__"))]
        return [
            value.__code__,
            value.__defaults__,
            value.__kwdefaults__,
            value.__closure__,
            vars(value),
            used,
            imported,
        ]

    def _import(self, name: str) -> ModuleType | None:
        if not _is_users(top := name.partition(".")[0]):
            self.libraries.add(top)
            return None
        # It may be a module's member and no module, or an import that the function itself is ready to do without.
        with suppress(ImportError):
            self.late_imports[name] = import_module(name)
        return self.late_imports.get(name)
