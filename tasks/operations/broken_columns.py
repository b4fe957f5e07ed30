"""Columns of a new table that are no longer what a model was trained on: gone, blank, constant, recoded or rescaled."""

import numpy as np
import pandas as pd

from tasks.model.drift import Profile

_FEWEST_ROWS = 20
_BLANK_RISE = 0.5
_UNLIKELY = 1e-6
_FEW_VALUES = 60  # a month, a week or a batch, which a month's rows may well share
# Every quantile moved by one factor is a change of unit. Otherwise it takes more to rule out a season or a trend.
_UNIT_FACTOR, _ANY_FACTOR, _RANGE_FACTOR = 1.4, 3.0, 30.0


def fault(profile: Profile, cells: pd.Series, new: np.ndarray | None = None) -> str | None:
    """What is wrong with the column, in all the rows or in those marked as `new` alone."""
    if (
        found := _blank(profile, cells)
        or _constant(profile, cells)
        or _recoded(profile, cells)
        or _rescaled(profile, cells)
    ):
        return found
    if new is None or not _FEWEST_ROWS <= new.sum() < len(new):
        return None
    latest = cells[new]
    measured = cells.dtype.kind == "f" and (cells.nunique() > _FEW_VALUES or (latest == 0).all())
    found = _blank(profile, latest) or (measured and _constant(profile, latest)) or _rescaled(profile, latest)
    return f"{found} in the {len(latest):,} new rows" if found else None


def _blank(profile: Profile, cells: pd.Series) -> str | None:
    share = cells.isna().mean()
    if share > profile.blank + _BLANK_RISE or (share == 1 and profile.blank ** len(cells) < _UNLIKELY):
        return "has gone blank" if share == 1 else f"has gone from {profile.blank:.0%} to {share:.0%} blank"
    return None


def _constant(profile: Profile, cells: pd.Series) -> str | None:
    known = cells.dropna()
    if len(known) and len(profile.shares):
        # Levels past the tenth share a bin, which is no one value.
        usual = (profile.shares if profile.vocabulary is None else profile.shares[:1]).max()
        top = known.value_counts().iloc[0] / len(known)
        if (top == 1 and usual ** len(known) < _UNLIKELY) or (top > 0.95 and usual < 0.5):
            return "has gone constant"
    return None


def _recoded(profile: Profile, cells: pd.Series) -> str | None:
    if profile.vocabulary is None or len(profile.vocabulary.levels) > min(_FEW_VALUES, profile.rows / 10):
        return None
    codes = profile.vocabulary.codes(cells.cat.categories.tolist())[cells.dropna().cat.codes]
    return "has other levels altogether" if len(codes) and (codes < 0).mean() > 0.9 else None


def _rescaled(profile: Profile, cells: pd.Series) -> str | None:
    if cells.dtype.kind != "f" or not len(profile.edges):
        return None
    values, before = cells.to_numpy()[np.isfinite(cells.to_numpy())], profile.edges
    if len(values) < _FEWEST_ROWS or not np.ptp(values):
        return None
    if len(before) < 3:
        # Nearly all one value, so only the range can tell. The profile's reach is seven times that.
        factor = np.ptp(values) / (np.ptp(profile.reach) / 7 or np.inf)
        shrunk = 0 < factor < 1 / _RANGE_FACTOR and len(values) > profile.rows / 2
        return _changed(factor) if factor > _RANGE_FACTOR or shrunk else None
    # Bins alternate between the stretches and the edges themselves.
    now = np.quantile(values, (profile.shares.cumsum() - profile.shares / 2)[1::2].clip(0, 1))
    if not np.ptp(now):
        return None
    chance = 5 * np.sqrt(1 / len(values) + 1 / profile.rows)
    factor = np.abs(now).sum() / np.abs(before).sum()
    size, spread = np.log([factor, np.ptp(now) / np.ptp(before)])
    proportional = np.abs(now - factor * before).max() < (0.05 + chance) * np.ptp(now)
    bar = np.log(_UNIT_FACTOR if proportional else _ANY_FACTOR) + chance
    return _changed(factor) if size * spread > 0 and min(abs(size), abs(spread)) > bar else None


def _changed(factor: float) -> str:
    return f"has changed its scale by a factor of about {float(f'{factor:.2g}'):,g}"
