"""The rows whose target is blank, and which of them a fit may see."""

from dataclasses import dataclass

import numpy as np

from tasks.model.encoding.features import Features, Featurizer
from tasks.validation.dataset import Dataset


@dataclass(frozen=True)
class Unlabelled:
    """They give no answer away, but a fit that saw a validation row's group, or its future, would be flattered."""

    features: Features
    keys: np.ndarray
    time: np.ndarray | None
    labelled_keys: np.ndarray  # of the rows that fits are made on
    labelled_time: np.ndarray | None

    @classmethod
    def of(cls, data: Dataset, train: np.ndarray, featurizer: Featurizer) -> Unlabelled | None:
        """Without those that share a group, or all their cells, with a test row."""
        if (blank := data.unlabelled) is None:
            return None
        kept = ~np.isin(blank.keys, np.delete(data.keys, train))
        times = (None, None) if blank.time is None or data.time is None else (blank.time[kept], data.time[train])
        features = featurizer.transform(blank.frame[kept]) if kept.any() else None
        return None if features is None else cls(features, blank.keys[kept], times[0], data.keys[train], times[1])

    @property
    def arrays(self) -> list[np.ndarray | None]:
        """All that a fit can depend on."""
        return [*self.features.arrays, self.keys, self.time]

    def beside(self, train: np.ndarray) -> Features:
        """Those that a fit on these labelled rows may see."""
        kept = ~np.isin(self.keys, np.delete(self.labelled_keys, train))
        if self.time is not None and self.labelled_time is not None:
            kept &= self.time <= self.labelled_time[train].max()
        return self.features.take(np.flatnonzero(kept))
