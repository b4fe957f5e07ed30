"""The target, as the encoders that learn from it may see it."""

from dataclasses import dataclass

import numpy as np

from mlalgos.catalogue.representations import ENCODED_CLASSES

SMOOTHING = 3  # rows at the overall mean that are added to every group


@dataclass(frozen=True)
class Targets:
    """The training rows' targets, in parts. A row's columns are learned from other parts than its own, so that they
    tell the model no more about a training row than they will about a new one."""

    values: np.ndarray  # a centred column for the number, the positive class, or each of the commonest classes
    weights: np.ndarray  # with a mean of 1
    parts: np.ndarray  # from 0
    visible: np.ndarray  # at [p, q], whether part p may learn from part q
    classes: int

    @classmethod
    def of(
        cls, y: np.ndarray, classes: int, parts: np.ndarray, ordered: bool = False, weights: np.ndarray | None = None
    ) -> Targets:
        """`ordered` parts follow each other in time, and each learns from the earlier ones alone."""
        weights = np.ones(len(y)) if weights is None else weights / weights.mean()
        if classes > 2:
            values = (y[:, None] == np.argsort(-np.bincount(y), kind="stable")[:ENCODED_CLASSES]).astype(float)
        else:
            values = y[:, None] / (y.std() or 1)
        found, parts = np.unique(parts, return_inverse=True)
        visible = np.tri(len(found), k=-1) if ordered else 1 - np.eye(len(found))
        return cls(values - np.average(values, axis=0, weights=weights), weights, parts, visible, classes)

    @classmethod
    def none(cls, rows: int) -> Targets:
        return cls.of(np.zeros(rows), 0, np.zeros(rows))

    @property
    def outputs(self) -> int:
        return self.values.shape[1]

    def take(self, rows: np.ndarray | slice) -> Targets:
        return Targets(self.values[rows], self.weights[rows], self.parts[rows], self.visible, self.classes)

    @property
    def shares_seen(self) -> np.ndarray:
        """For each row, the share of the training rows that it may learn from."""
        return (self.visible @ np.bincount(self.parts, self.weights, len(self.visible)))[
            self.parts
        ] / self.weights.sum()

    def means_elsewhere(self, groups: np.ndarray, amounts: np.ndarray, smoothing: float = SMOOTHING) -> np.ndarray:
        """Of centred `amounts`, drawn towards 0 where the group has few rows."""
        counts = self.sums_elsewhere(groups, self.weights)
        return self.sums_elsewhere(groups, amounts * self.weights) / (counts + smoothing)

    def sums_elsewhere(self, groups: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """For each row, the sum of `amounts` over the rows of its group that it may learn from."""
        count = len(self.visible)
        cells = groups * count + self.parts
        sums = np.bincount(cells, amounts, (groups.max() + 1) * count).reshape(-1, count)
        return (sums @ self.visible.T).ravel()[cells]
