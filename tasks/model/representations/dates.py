"""Dates: the time between two of them, and each one's place in its cycles."""

from itertools import combinations

import numpy as np

from tasks.model.encoding.features import CALENDAR, Features, Featurizer
from tasks.model.encoding.targets import Targets

_MOST_COMPARED = 6
_CYCLES = {"year": 365.2425, "week": 7.0, "day": 1.0}  # in days
_ORIGIN = np.datetime64("2000-01-01")


def date_columns(source: Featurizer) -> list[int]:
    """Where the matrix holds each date as a number of days."""
    dates = (column.name for column in source.columns if column.kind == "datetime")
    return [source.sources.index(name) + CALENDAR.index("days") for name in dates]


class Dates:
    def fit_transform(self, source: Featurizer, features: Features, targets: Targets) -> np.ndarray:
        self._columns, name = date_columns(source), source.sources
        self._pairs = list(combinations(self._columns[:_MOST_COMPARED], 2))
        self._cycles = [
            (column, cycle)
            for column in self._columns
            for cycle in _CYCLES
            if _goes_round(features.values[:, column], _CYCLES[cycle])
        ]
        self.names = [f"{name[second]} less {name[first]} (days)" for first, second in self._pairs]
        self.names += [f"{name[column]} ({cycle}, {part})" for column, cycle in self._cycles for part in ("sin", "cos")]
        self.names += [f"{name[column]} (days left in the month)" for column in self._columns]
        return self.transform(features)

    def transform(self, features: Features) -> np.ndarray:
        days = features.values
        columns = [days[:, second] - days[:, first] for first, second in self._pairs]
        for column, cycle in self._cycles:
            angles = days[:, column] % _CYCLES[cycle] * (2 * np.pi / _CYCLES[cycle])
            columns += [np.sin(angles), np.cos(angles)]
        columns += [_days_left_in_month(days[:, column]) for column in self._columns]
        return np.column_stack(columns).astype(np.float32)


def _goes_round(days: np.ndarray, period: float) -> bool:
    """Less than most of a turn is a trend, which the days themselves show."""
    known = days[~np.isnan(days)]
    return len(known) > 0 and np.ptp(known) > 0.9 * period and np.ptp(known % period) > 0


def _days_left_in_month(days: np.ndarray) -> np.ndarray:
    dates = _ORIGIN + np.floor(np.nan_to_num(days)).astype("timedelta64[D]")
    left = (dates.astype("datetime64[M]") + np.timedelta64(1, "M") - dates).astype(float) - 1
    return np.where(np.isnan(days), np.nan, left)
