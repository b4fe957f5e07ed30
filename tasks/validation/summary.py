"""Each column in a line, for the terminal and the report."""

import numpy as np
import pandas as pd

from schemas.columns import Column
from schemas.errors import counted, listed
from schemas.results import ColumnSummary
from tasks.validation.dataset import Audit


def summarise_columns(frame: pd.DataFrame, audit: Audit) -> list[ColumnSummary]:
    return [
        ColumnSummary(
            name=name,
            type=column.kind,
            missing=int(frame[name].isna().sum()),
            used=audit.roles[name] == "feature",
            role=audit.roles[name],
            summary=_summary(column, frame[name], audit.roles[name]),
        )
        for name, column in audit.columns.items()
    ]


def _summary(column: Column, cells: pd.Series, role: str) -> str:
    """Ranges and common levels only: never a value that could single out a row."""
    if role in ("identifier", "dropped") or column.kind == "text" or cells.isna().all():
        return ""
    if column.kind == "numeric":
        return f"{cells.min():.8g} to {cells.max():.8g} {column.unit}".rstrip()
    if column.kind == "vector":
        return f"in {listed(column.other_units)}" if column.other_units else counted(column.width, "number")
    if column.kind == "datetime":
        return f"{cells.min():%Y-%m-%d} to {cells.max():%Y-%m-%d}"
    counts = np.bincount(cells.cat.codes.to_numpy(int) + 1, minlength=len(cells.cat.categories) + 1)[1:]
    common = [cells.cat.categories[code] for code in np.argsort(-counts, kind="stable")[:3] if counts[code] >= 5]
    return counted(int((counts > 0).sum()), "level") + (f": {listed(common)}" if common and role != "group" else "")
