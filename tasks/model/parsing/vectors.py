"""Lists of numbers, such as embeddings. A table holds each as packed floats, which pandas can hash and compare."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

_BRACKETS = ("[]", "()", "{}")
PAIR = re.compile(r"([1-9]\d{1,2}) ?/ ?([1-9]\d{1,2})")  # a blood pressure


def read_vector(cell: Any) -> np.ndarray | None:
    """The numbers of a list, or of its text as JSON, NumPy or PostgreSQL write it."""
    try:
        if isinstance(cell, bytes):
            return np.frombuffer(cell)
        if isinstance(cell, str):
            cell = cell.strip()
            if pair := PAIR.fullmatch(cell):
                return np.array(pair.groups(), float)
            if cell[:1] + cell[-1:] not in _BRACKETS:
                return None
            cell = cell[1:-1].replace("null", "nan").replace("None", "nan").replace(",", " ").split()
        numbers = np.asarray(cell, float)
    except TypeError, ValueError:
        return None
    return numbers if numbers.ndim == 1 else None


def pack(vectors: Iterable[np.ndarray | None]) -> np.ndarray:
    return np.array([None if one is None or np.isnan(one).all() else one.tobytes() for one in vectors], object)


def unpack(cells: Iterable[Any], width: int) -> np.ndarray:
    blank = np.full(width, np.nan).tobytes()
    return np.frombuffer(b"".join(cell if isinstance(cell, bytes) else blank for cell in cells)).reshape(-1, width)
