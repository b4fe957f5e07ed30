"""Codes: what the training rows with the same levels were like."""

import numpy as np

from mlalgos.base import standardised
from mlalgos.catalogue.representations import room_for_crosses
from tasks.model.encoding.features import Features, Featurizer
from tasks.model.encoding.targets import SMOOTHING, Targets
from tasks.model.representations.crossing import additive_residuals, choose_crosses
from tasks.model.representations.levels import FEW_LEVELS, Cross, Levels, LevelSums, groups_of

_CHOOSING_ROWS = 20_000
_AGGREGATED_LEVELS, _AGGREGATED_NUMBERS = 3, 4


class Codes:
    """The mean target and the count of each level of a column or a cross; and the mean of a number
    within a category, with the row's distance from it."""

    def fit_transform(self, source: Featurizer, features: Features, targets: Targets) -> np.ndarray:
        self._levels = Levels(source, features.values)
        codes = self._levels.transform(features.values)
        many: list[Cross] = [(column,) for column in range(self._levels.exact) if codes[:, column].max() > FEW_LEVELS]
        room = room_for_crosses(len(codes), targets.outputs)
        crosses = self._choose(codes, targets, max(4, room - len(many)))
        self._encoded = [*many[:room], *crosses]
        weights = targets.weights[:, None]
        self._sums = LevelSums(codes, self._encoded, np.hstack([weights, weights * targets.values]))

        self.names: list[str] = []
        columns = []
        seen = np.maximum(targets.shares_seen, 1e-9)
        for cross in self._encoded:
            groups = groups_of(codes, cross)
            counts = targets.sums_elsewhere(groups, targets.weights)
            sums = [targets.sums_elsewhere(groups, values * targets.weights) for values in targets.values.T]
            columns.append(_count_and_means(np.column_stack([counts, *sums]), seen[:, None]))
            name = " x ".join(self._levels.names[column] for column in cross)
            self.names += [f"{name} (count)", *[f"{name} (mean target)"] * targets.outputs]
        self._aggregates = _Aggregates()
        columns.append(self._aggregates.fit_transform(source, features.values, self._levels, codes, targets))
        self.names += self._aggregates.names
        return np.hstack(columns, dtype=np.float32)

    def transform(self, features: Features) -> np.ndarray:
        codes = self._levels.transform(features.values)
        by_row = _count_and_means(self._sums(codes), 1.0).transpose(1, 0, 2).reshape(len(codes), -1)
        return np.hstack([by_row, self._aggregates.transform(features.values, codes)], dtype=np.float32)

    def _choose(self, codes: np.ndarray, targets: Targets, most: int) -> list[Cross]:
        rows = slice(None, None, len(codes) // _CHOOSING_ROWS + 1)
        codes, targets = codes[rows], targets.take(rows)
        return choose_crosses(codes[:, : self._levels.exact], targets, additive_residuals(codes, targets), most)


def _count_and_means(sums: np.ndarray, share_seen: np.ndarray | float) -> np.ndarray:
    counts = sums[..., :1]
    return np.concatenate([np.log1p(counts / share_seen), sums[..., 1:] / (counts + SMOOTHING)], -1, dtype=np.float32)


class _Aggregates:
    """Of the numbers that bear most on the target, within the columns that have the most levels."""

    def fit_transform(
        self, source: Featurizer, values: np.ndarray, levels: Levels, codes: np.ndarray, targets: Targets
    ) -> np.ndarray:
        sizes = codes[:, : levels.exact].max(axis=0)
        keys = [int(key) for key in np.argsort(-sizes.astype(int), kind="stable") if sizes[key] > FEW_LEVELS / 4]
        keys = [key for key in keys if levels.columns[key] in source.levels or sizes[key] > FEW_LEVELS]
        keys = keys[:_AGGREGATED_LEVELS]
        numbers = np.array([column for column in levels.columns if column not in source.levels], int)
        strength = np.abs(standardised(values[:, numbers]).T @ (targets.values * targets.weights[:, None])).max(axis=1)
        self._numbers = numbers[np.argsort(-strength, kind="stable")[: _AGGREGATED_NUMBERS if keys else 0]]
        self._knots = [np.nanquantile(values[:, number], np.linspace(0, 1, 33)) for number in self._numbers]
        ranks, weights = self._ranks(values), targets.weights[:, None]
        self._sums = LevelSums(codes, [(key,) for key in keys], np.hstack([weights, weights * ranks]))
        self._pairs = [
            (k, n) for k, key in enumerate(keys) for n, c in enumerate(self._numbers) if levels.columns[key] != c
        ]
        self.names = [
            f"{source.names[self._numbers[number]]} ({what} for its {levels.names[keys[key]]})"
            for what in ("mean", "above the mean")
            for key, number in self._pairs
        ]
        means = [targets.means_elsewhere(codes[:, keys[key]].astype(np.intp), ranks[:, n]) for key, n in self._pairs]
        return self._with_distances(means, ranks)

    def transform(self, values: np.ndarray, codes: np.ndarray) -> np.ndarray:
        sums = self._sums(codes)
        means = [sums[key, :, 1 + number] / (sums[key, :, 0] + SMOOTHING) for key, number in self._pairs]
        return self._with_distances(means, self._ranks(values))

    def _ranks(self, values: np.ndarray) -> np.ndarray:
        """From -1 to 1, so that no outlier carries a mean. A blank is 0."""
        ranks = np.empty((len(values), len(self._numbers)))
        for index, (number, knots) in enumerate(zip(self._numbers, self._knots, strict=True)):
            ranks[:, index] = np.interp(values[:, number], knots, np.linspace(-1, 1, len(knots)))
        return np.nan_to_num(ranks)

    def _with_distances(self, means: list[np.ndarray], ranks: np.ndarray) -> np.ndarray:
        distances = [ranks[:, number] - mean for mean, (_, number) in zip(means, self._pairs, strict=True)]
        return np.array([*means, *distances], np.float32).reshape(2 * len(means), len(ranks)).T
