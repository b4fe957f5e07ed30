"""A column's rows in a few named parts: its values, or bands of its numbers or dates."""

import numpy as np
import pandas as pd

_BANDS, _MOST_NUMBERS, _MOST_LEVELS = 4, 10, 20


def banded(cells: pd.Series) -> pd.Categorical:
    if cells.dtype.kind in "fM":
        codes, names = _by_order(cells)
    else:
        common = cells.value_counts().loc[lambda counts: counts > 0].index[:_MOST_LEVELS]
        names = [*sorted(map(str, common)), "(other values)"]
        codes = pd.Index(names).get_indexer(cells.astype("str"))
        codes = np.where(codes < 0, len(names) - 1, codes)
    # Through an index, since a level may itself be spelt like one of the added names.
    places, distinct = pd.factorize(np.array([*names, "(blank)"], object))
    return pd.Categorical.from_codes(places[np.where(cells.isna(), len(names), codes)], distinct)


def _by_order(cells: pd.Series) -> tuple[np.ndarray, list[str]]:
    known = cells.dropna()
    if len(tops := np.sort(known.unique())) > _MOST_NUMBERS:
        tops = np.unique(known.quantile(np.arange(1, _BANDS + 1) / _BANDS, "lower"))
    codes = np.searchsorted(tops, cells.to_numpy())
    ranges = known.groupby(codes[cells.notna()]).agg(["min", "max"])
    shown = "{:%Y-%m-%d}" if cells.dtype.kind == "M" else "{:.10g}"
    return codes, [" to ".join(dict.fromkeys(map(shown.format, ends))) for ends in ranges.itertuples(index=False)]
