"""Cells as text, whatever reader or frame they came from."""

import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# Lower case. These are blank in any column; the doubtful ones can also be real levels.
SURE_BLANKS = frozenset(
    {"", "?", "nan", "null", "<na>", "nat", "\\n", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
DOUBTFUL_BLANKS = frozenset({"na", "n/a", "n.a.", "none", "nil", "missing", "unknown", "-", "--", "–", "—", "."})
ALL_BLANKS = SURE_BLANKS | DOUBTFUL_BLANKS


def cell_text(value: Any) -> str | None:
    if isinstance(value, str):
        return value
    if value is None or (pd.api.types.is_scalar(value) and pd.isna(value)):
        return None
    if isinstance(value, float | np.floating):
        return str(int(value)) if abs(float(value)) < 1e15 and value == int(value) else str(value)
    if isinstance(value, np.ndarray):
        return str(value.tolist())
    if isinstance(value, datetime.date):
        return value.isoformat()
    return str(value)


def as_text(cells: pd.Series, trim: bool = True) -> pa.Array:
    """The cells as Arrow strings."""
    text = _joined(chunked_text(cells))
    return pc.utf8_trim_whitespace(text) if trim else text


def chunked_text(cells: pd.Series) -> pa.Array | pa.ChunkedArray:
    """The same, untrimmed and in the pieces in which it was read, which saves copying every cell."""
    if isinstance(cells.dtype, pd.StringDtype):
        return pa.array(cells.array, pa.large_string())
    if cells.dtype == object or len(cells) < 50:
        return pa.array([cell_text(value) for value in cells.array], pa.large_string())
    codes, values = pd.factorize(cells)
    return pa.array([cell_text(value) for value in values], pa.large_string()).take(pa.array(codes, mask=codes < 0))


def _joined(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def split_typed(cells: pd.Series, types: Any) -> tuple[np.ndarray, pa.Array]:
    """Which cells are Python values of these types, and the other cells as text."""
    if cells.dtype.kind != "O" or isinstance(cells.dtype, pd.StringDtype):
        return np.zeros(len(cells), bool), as_text(cells)
    values = cells.to_numpy(object)
    typed = np.fromiter((isinstance(value, types) for value in values), bool, len(values)) & ~pd.isna(values)
    return typed, as_text(pd.Series(np.where(typed, np.array(None), values), dtype=object))


def distinct(text: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Each cell's position among the distinct values (-1 for a null), and those values."""
    encoded = _joined(text.dictionary_encode())
    return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary


def spread(values: np.ndarray, codes: np.ndarray, blank: Any) -> np.ndarray:
    """Per-cell results from per-value ones; code -1 picks the appended blank."""
    return np.append(values, np.array([blank], values.dtype))[codes]


def is_one_of(text: pa.Array, spellings: frozenset[str]) -> np.ndarray:
    return mask(pc.is_in(pc.utf8_lower(text), pa.array(spellings, pa.large_string())))


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    return mask(pc.match_substring_regex(text, pattern))


def groups(text: pa.Array, pattern: str) -> dict[str, pa.Array]:
    """The pattern's named groups: empty where a group took no part, and null where the cell does not match."""
    found = pc.extract_regex(text, pattern)
    return {field.name: part for field, part in zip(found.type, found.flatten(), strict=True)}


def mask(flags: pa.Array) -> np.ndarray:
    return (flags.fill_null(False) if flags.null_count else flags).to_numpy(zero_copy_only=False)
