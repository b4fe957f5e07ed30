"""`--monotone`: a model keeps its promise for a column only if it sees that column in one place."""

from dataclasses import dataclass, field, replace

import numpy as np

from tasks.model.encoding.features import Features


@dataclass(frozen=True)
class Monotone:
    """By the columns of the featurizer's matrix."""

    directions: dict[int, int] = field(default_factory=dict)  # 1 for up, -1 for down
    calendar: tuple[int, ...] = ()  # the month, weekday and so on of such a date, which go round

    def for_codes(self, features: Features) -> Features:
        return _zeroed(features, list(self.calendar))

    def for_representations(self, features: Features) -> Features:
        return _zeroed(features, [*self.calendar, *self.directions])

    def by_column(self, width: int) -> tuple[int, ...]:
        """For the codes, in which the featurizer's columns keep their places. Empty if nothing is promised."""
        return tuple(self.directions.get(column, 0) for column in range(width)) if self.directions else ()


FREE = Monotone()


def _zeroed(features: Features, columns: list[int]) -> Features:
    if not columns:
        return features
    values = np.array(features.values)
    values[:, columns] = 0
    return replace(features, values=values)
