"""The bundled tables. foldwise/examples/README.md credits them."""

from pathlib import Path
from typing import Any

from schemas.errors import unknown

DEFAULT_EXAMPLE = "example:hypothyroid"
_TARGETS = {"hypothyroid": ["class"], "crabs": ["sp", "sex"], "iris": ["species"], "diabetes": ["progression"]}


def example_file(source: object) -> Path | None:
    if not (isinstance(source, str) and source.startswith("example:")):
        return None
    if (name := source.removeprefix("example:")) not in _TARGETS:
        raise unknown("example", name, _TARGETS)
    return next((Path(__file__).parent.parent / "foldwise" / "examples").glob(f"{name}.*"))


def example_settings(source: object, has_target: bool) -> dict[str, Any]:
    return {"target": _TARGETS[file.stem]} if (file := example_file(source)) and not has_target else {}
