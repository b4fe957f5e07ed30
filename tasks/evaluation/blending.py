"""Greedy blending (Caruana et al. 2004) on calibrated out-of-fold predictions."""

import numpy as np

from tasks.evaluation.judge import OutOfFold

_STEPS = 20
_ROWS = 20_000


class Blender:
    """Weights are fitted to log loss or squared error, which are steadier than a rank or count metric on few rows."""

    def __init__(self, members: list[OutOfFold]) -> None:
        self.members, first = members, members[0]
        self._classification = first.raw.ndim == 2
        rows = np.arange(0, len(first.y), len(first.y) // _ROWS + 1)
        self._sections = first.sections[rows]
        if self._classification:
            self._parts = np.array([member.values[rows, first.y[rows]] + 1e-7 for member in members], np.float32)
        else:
            self._parts = np.array([member.values[rows] - first.y[rows] for member in members])

    def weights(self, without: int | None = None) -> np.ndarray:
        parts = self._parts if without is None else np.ascontiguousarray(self._parts[:, self._sections != without])
        products = None if self._classification else parts @ parts.T
        counts, total = np.zeros(len(parts)), np.zeros(parts.shape[1], parts.dtype)
        for _ in range(_STEPS):
            losses = (
                -np.log(total + parts).sum(axis=1) if products is None else 2 * counts @ products + products.diagonal()
            )
            counts[best := losses.argmin()] += 1
            total += parts[best]
        return counts / _STEPS

    def crossed(self) -> OutOfFold:
        """The blend's predictions, each section of rows under weights that were fitted without it."""
        first = self.members[0]
        raw, sections = np.zeros_like(first.values), first.sections
        for section in np.unique(sections):
            inside = np.flatnonzero(sections == section)
            for weight, member in zip(self.weights(section), self.members, strict=True):
                if weight:
                    raw[inside] += weight * member.values[inside]
        return OutOfFold(first.judge, first.folds, raw)
