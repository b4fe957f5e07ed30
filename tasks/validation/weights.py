"""The column of `--weight`: its checks, and the scale on which its numbers are used."""

import numpy as np
import pandas as pd

from schemas.columns import Column
from schemas.errors import InputError, counted, listed
from tasks.ingestion.table import Table

_MOST_COPIES = 20  # of a row, on average; more would undo every model's penalty, though they add no evidence


def weight_column(table: Table, wanted: str) -> str:
    name = table.name(wanted, "--weight")
    if table.columns[name].kind != "numeric" and (cells := table.frame[name].dropna()).size:
        raise InputError(f"--weight needs numbers, but {name!r} holds {listed(cells.unique()[:3])}.")
    return name


def checked_weights(cells: pd.Series, column: Column) -> np.ndarray | None:
    """The weights of the rows in use, none of them 0. None where they are all alike."""
    weights = cells.to_numpy(float)
    if len(bad := cells.index[~((weights > 0) & np.isfinite(weights))]):
        shown = ", ".join(
            f"row {row + 1} ({'blank' if pd.isna(cells[row]) else format(cells[row], 'g')})" for row in bad[:5]
        )
        stand_ins = ", ".join(f"{value:g}" for value in column.sentinels)
        raise InputError(
            f"A weight must be a number, 0 or more, but {column.name!r} has none in {counted(len(bad), 'row')}: "
            f"{shown}{', ...' * (len(bad) > 5)}. Mend them; a weight of 0 leaves a row out."
            + (f" {stand_ins} was read as a blank; --keep-sentinels reads it as a number." if stand_ins else "")
        )
    return _scaled(weights / weights.max()) if np.ptp(weights) else None


def _scaled(weights: np.ndarray) -> np.ndarray:
    """The fewest whole copies in these proportions, if they are few; else a mean of 1. So the unit changes nothing."""
    lightest, mean = weights.min(), weights.mean()
    for copies in range(1, int(_MOST_COPIES * lightest / mean) + 1):
        counts = weights * (copies / lightest)
        if np.allclose(counts, counts.round(), rtol=1e-9, atol=0):
            return counts.round()
    return weights / mean
