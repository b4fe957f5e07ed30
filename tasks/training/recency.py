"""Under `--time`, how a candidate may favour recent rows: by a window, or by weights that halve with age."""

from dataclasses import dataclass

import numpy as np

from mlalgos.numerics.weights import weights_of
from tasks.preprocessing.split_plan import Split
from tasks.preprocessing.splits import Rows

_HALF_LIVES = 8  # older rows weigh next to nothing, and are left out
_FEWEST_ROWS = 60


@dataclass(frozen=True)
class Recency:
    """A row's age is the number of later rows, up to the latest that is fitted on, so it is alike on every fold."""

    description: str
    reach: int  # the age from which rows are left out; with `since`, roughly
    half_life: int | None = None
    since: float | None = None  # a time, which stays where it is as later rows come

    def kept(self, rows: Rows, train: np.ndarray) -> np.ndarray:
        """All of them, where the recent ones are too few or too alike to learn from."""
        assert rows.time is not None
        recent = train[_ages(rows.time, train) < self.reach if self.since is None else rows.time[train] >= self.since]
        return recent if len(recent) >= _FEWEST_ROWS / 3 and np.ptp(rows.y[recent]) else train

    def weights(self, rows: Rows, train: np.ndarray) -> np.ndarray | None:
        """With the rows' own weights in them."""
        own = weights_of(rows.weights, train)
        if self.half_life is None or rows.time is None:
            return own
        faded = 0.5 ** np.minimum(_ages(rows.time, train) / self.half_life, _HALF_LIVES)
        return faded if own is None else faded * own


def _ages(time: np.ndarray, train: np.ndarray) -> np.ndarray:
    ranks = np.searchsorted(np.sort(time), time[train], "right")
    return ranks.max() - ranks


def recencies(rows: Rows, split: Split) -> list[Recency]:
    """Those worth trying on these training rows."""
    if rows.time is None:
        return []
    if change := split.change:
        recent = int((rows.time >= change.since).sum())
        return [Recency(f"the rows since {change.date}", recent, since=change.since), _halving(max(1, recent // 4))]
    windows = [_window(size) for size in (len(rows.y) // 3, len(rows.y) // 10) if size >= _FEWEST_ROWS]
    return [_halving(len(rows.y) // 8), *windows] if windows else []


def _window(rows: int) -> Recency:
    return Recency(f"the newest {rows:,} rows", rows)


def _halving(rows: int) -> Recency:
    return Recency(f"weights that halve every {rows:,} rows", _HALF_LIVES * rows, half_life=rows)
