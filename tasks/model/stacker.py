"""A second level over a blend, which sees its members' answers and the row's numbers."""

from dataclasses import dataclass

import numpy as np

from tasks.model.pipeline import Pipeline


def stacked_columns(blend: np.ndarray, members: list[np.ndarray], numbers: np.ndarray) -> np.ndarray:
    """Each member as its departure from the blend, which one cut of a tree can use."""
    columns = [blend, *(member - blend for member in members)]
    binary = blend.shape[1:] == (2,)
    # Rounded, so that the last digits of a sum, which can differ by batch, move no row across a cut.
    return np.column_stack([*(column[:, 1] if binary else column for column in columns), numbers]).astype(np.float32)


@dataclass(frozen=True)
class Stacker:
    trees: Pipeline
    numeric: list[int]  # the features that it is shown
    share: float  # of the answer; the rest is the blend's

    def __call__(
        self, blend: np.ndarray, members: list[np.ndarray], values: np.ndarray, floor: float | None
    ) -> np.ndarray:
        answers = self.trees.answer(stacked_columns(blend, members, values[:, self.numeric]))
        return (1 - self.share) * blend + self.share * (answers if floor is None else np.maximum(answers, floor))
