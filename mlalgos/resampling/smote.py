"""SMOTE and its kin, on numbers, blanks and category codes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler

from mlalgos.neighbours.nearest import nearest
from mlalgos.resampling.base import Resampler, distance_space

# The neighbour search is quadratic, so it looks among at most this many rows.
_POOL = 20_000


class MixedSMOTE(Resampler):
    """New rows between a rare row and one of its neighbours. Each category takes the neighbours' commonest level.

    `seeds` picks the rows to start from: `uniform` (Chawla et al. 2002), `borderline` (Han et al. 2005) or
    `adaptive` (ADASYN, He et al. 2008). Where classes do not touch, the last two fall back on the first.
    """

    def __init__(
        self,
        ratio: float = 1.0,
        counts: Mapping[Any, int] | None = None,
        k_neighbors: int = 5,
        seeds: str = "uniform",
        categorical: Sequence[int] = (),
        random_state: int = 0,
    ) -> None:
        super().__init__(ratio, counts, random_state)
        self.k_neighbors = k_neighbors
        self.seeds = seeds
        self.categorical = categorical

    def _resample(self, X: np.ndarray, y: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        if self.seeds not in ("uniform", "borderline", "adaptive"):
            raise ValueError(f"seeds must be uniform, borderline or adaptive, not {self.seeds!r}")
        new_rows, new_labels = [X], [y]
        for label, size in self.sizes_.items():
            rows = np.flatnonzero(y == label)
            if (needed := size - len(rows)) > 0:
                rows = random.permutation(rows)[:_POOL]
                if (
                    self.seeds == "uniform"
                    and not len(self.categorical)
                    and len(rows) > 1
                    and not np.isnan(X[rows]).any()
                ):
                    new_rows.append(self._by_library(X[rows], needed))
                else:
                    starts = random.choice(len(rows), needed, p=self._chances(X, y, rows, random))
                    new_rows.append(self._between(X[rows], starts, random))
                new_labels.append(np.full(needed, label, y.dtype))
        return np.vstack(new_rows), np.concatenate(new_labels)

    def _by_library(self, rare: np.ndarray, needed: int) -> np.ndarray:
        """Plain numbers are imbalanced-learn's job. It wants a second class, for which one row stands in."""
        from imblearn.over_sampling import SMOTE

        scaler, count = StandardScaler().fit(rare), len(rare)
        smote = SMOTE(
            sampling_strategy={1: count + needed},
            k_neighbors=min(self.k_neighbors, count - 1),
            random_state=self.random_state,
        )
        grown = smote.fit_resample(scaler.transform(np.vstack([rare, rare[:1]])), np.append(np.ones(count, int), 0))[0]
        return scaler.inverse_transform(grown[count + 1 :])

    def _chances(self, X: np.ndarray, y: np.ndarray, rows: np.ndarray, random: np.random.Generator) -> Any:
        if self.seeds == "uniform":
            return None
        pool = random.permutation(len(X))[:_POOL]
        points = distance_space(X[np.concatenate([rows, pool])], list(self.categorical))
        near = pool[nearest(points[: len(rows)], points[len(rows) :], min(11, len(pool)))]
        others = near != rows[:, None]
        foreign = (y[near] != y[rows[0]]).sum(axis=1) / others.sum(axis=1)
        chances = foreign if self.seeds == "adaptive" else (foreign >= 0.5) & (foreign < 1)
        return chances / chances.sum() if chances.any() else None

    def _between(self, rare: np.ndarray, starts: np.ndarray, random: np.random.Generator) -> np.ndarray:
        count = min(self.k_neighbors, len(rare) - 1)
        if not count:
            return rare[starts]
        points = distance_space(rare, list(self.categorical))
        near = nearest(points, points, count + 1)
        # A row is not its own neighbour. Among copies, it need not come first, or at all.
        others = np.argsort(near == np.arange(len(near))[:, None], kind="stable")[:, :count]
        near = np.take_along_axis(near, others, axis=1)
        new = rare[starts]
        gap = rare[near[starts, random.integers(count, size=len(starts))]] - new
        gap[np.isnan(gap)] = 0
        new += random.random((len(starts), 1), rare.dtype) * gap
        for column in self.categorical:
            levels = rare[near, column]
            votes = (levels[:, :, None] == levels[:, None, :]).sum(axis=2)
            # Noise below one vote breaks draws at random.
            winners = (votes[starts] + random.random((len(starts), count), np.float32) / 2).argmax(axis=1)
            new[:, column] = levels[starts, winners]
        return new
