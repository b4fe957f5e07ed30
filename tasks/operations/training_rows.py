"""Which rows of a table to score are the model's own training rows."""

from functools import cached_property

import numpy as np
import pandas as pd

from tasks.operations.known_rows import NEW, KnownRows, outcome_hashes
from tasks.tracking.saved_model import SavedModel
from tasks.validation.repeats import row_hashes


class TrainingRows:
    def __init__(self, saved: SavedModel) -> None:
        self._saved = saved
        self._masks: list[np.ndarray] = []

    @cached_property
    def _known(self) -> KnownRows | None:
        return KnownRows.from_arrays(self._saved.keys) if self._saved.info.format > 1 and self._saved.keys else None

    def add(self, inputs: pd.DataFrame, truth: np.ndarray) -> None:
        info = self._saved.info
        if self._known is None:
            self._masks.append(np.isin(row_hashes(inputs, list(inputs.columns)), self._saved.keys.get("train", [])))
        elif len(truth):
            codes = np.where(truth < len(info.labels), truth, -1).astype(int) if info.labels else truth
            rows = self._known.find(inputs, outcome_hashes(codes, info.labels))[0]
            self._masks.append((rows != NEW) & (info.refit | (rows < self._known.trained)))

    def mask(self) -> np.ndarray:
        """Over all that were added. Where rows repeat by nature, no more matches than new rows would have are none."""
        mask = np.concatenate([np.empty(0, bool), *self._masks])
        chance = self._known.chance if mask.any() and self._known else 0
        return mask & (mask.sum() > len(mask) * chance + 3 * np.sqrt(len(mask) * chance * (1 - chance)))
