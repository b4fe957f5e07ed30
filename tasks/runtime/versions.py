"""Digests of what a result depends on, so that stored work is reused only while it still holds."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).parents[2]
MODEL_LIBRARIES = ("numpy", "scipy", "pandas", "pyarrow", "scikit-learn", "lightgbm", "cloudpickle", "joblib")


def digest(*parts: object) -> str:
    """Arrays and bytes count by their content, anything else by its repr."""
    summary = hashlib.sha256()
    for part in parts:
        summary.update(
            part if isinstance(part, bytes) else part.tobytes() if hasattr(part, "tobytes") else repr(part).encode()
        )
        summary.update(b"\0")
    return summary.hexdigest()[:24]


@cache
def code_version() -> str:
    sources = sorted(path for package in ("mlalgos", "schemas", "tasks") for path in (ROOT / package).rglob("*.py"))
    return digest(*(path.read_bytes() for path in sources), *map(version, MODEL_LIBRARIES))
