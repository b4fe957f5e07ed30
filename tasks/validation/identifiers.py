"""Columns that name rows and do not describe them."""

import re

import numpy as np
import pandas as pd

from schemas.columns import Column

_ID_WORD = re.compile(
    r"(^| )(id|ids|uuid|guid|key|index|idx|row|rownames|rownumber|serial|unnamed)( |$)|(^| )(no|nr|number)$|^#$"
)
_NEARLY_ALL = 0.95


def named_like_id(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[^\w#]+|_", " ", name).lower().strip()
    return bool(
        _ID_WORD.search(words) or re.fullmatch(r"(cust(omer)?|user|patient|order|record|row|sample|case|item)id", words)
    )


def why_identifier(column: Column, cells: pd.Series) -> str | None:
    """The reason to take a column for an identifier, if there is one. Pass the cells of distinct rows."""
    if column.kind == "categorical" and not column.words:
        codes = cells.cat.codes.to_numpy()
        filled = (codes >= 0).sum()
        if filled >= max(10, len(codes) / 2) and len(cells.cat.categories) >= _NEARLY_ALL * filled and not column.order:
            return "nearly every row has a value of its own"
    if column.kind != "numeric" or (cells.iloc[:100] % 1 > 0).any():
        return None
    named = named_like_id(column.name)
    values = cells.dropna().to_numpy()
    if len(values) < max(10, len(cells) / 2) or not np.isfinite(values).all():
        return None
    if named and (np.diff(values) == 1).mean() > 0.9:
        return "it counts the rows"
    head = values[:2000]
    if len(pd.unique(head)) < _NEARLY_ALL * len(head) or (values % 1).any():
        return None
    ordered = np.unique(values)
    if len(ordered) < _NEARLY_ALL * len(values):
        return None
    if named:
        return "it is named like one, and its whole numbers all differ"
    steps, gaps = np.diff(values), np.diff(ordered)
    if max((steps > 0).mean(), (steps < 0).mean()) > 0.98:
        return "its whole numbers follow the order of the rows"
    return "its whole numbers are evenly spaced" if (gaps == gaps.min()).mean() > 0.6 else None
