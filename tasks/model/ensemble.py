"""The winner: its members' pipelines, their calibration and weights, and the decision."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import cpu_count

from schemas.columns import Target
from tasks.model.calibration import Calibrator
from tasks.model.decision import Decision
from tasks.model.encoding.features import Features
from tasks.model.pipeline import Pipeline
from tasks.model.stacker import Stacker

_BLOCK_CELLS = 400_000
_THREADED_ROWS, _MOST_THREADS = 200, 5


@dataclass(frozen=True)
class Member:
    pipelines: list[Pipeline]  # averaged
    calibrator: Calibrator | None
    weight: float


@dataclass(frozen=True)
class Ensemble:
    target: Target
    members: list[Member]
    calibrator: Calibrator | None  # of a blend
    decision: Decision
    floor: float | None = None  # the least number that a member may predict
    stacker: Stacker | None = None

    def uses(self, representation: str) -> bool:
        return any(representation in member.pipelines[0].representations for member in self.members)

    def values(self, features: Features) -> np.ndarray:
        """Calibrated probabilities, or the predicted numbers."""
        widest = max(pipeline.width for member in self.members for pipeline in member.pipelines)
        step = max(200, _BLOCK_CELLS // max(1, features.values.shape[1], widest))
        return np.concatenate(
            [self._block(features.take(slice(start, start + step))) for start in range(0, len(features), step)]
        )

    def _block(self, features: Features) -> np.ndarray:
        # Pipelines of one fold go together, so that its encodings are made once and then let go.
        folds: dict[str, list[tuple[int, Pipeline]]] = {}
        for index, member in enumerate(self.members):
            for pipeline in member.pipelines:
                folds.setdefault(pipeline.rows, []).append((index, pipeline))

        def answers(fold: list[tuple[int, Pipeline]]) -> list[tuple[int, np.ndarray]]:
            shared: dict[Any, np.ndarray] = {}
            return [(index, pipeline.predict(features, shared)) for index, pipeline in fold]

        sums: list[Any] = [0.0] * len(self.members)
        # The libraries let go of the GIL. Sums are taken in a fixed order, so threads change no result.
        with ThreadPoolExecutor(min(cpu_count(), _MOST_THREADS)) as threads:
            for found in (threads.map if len(features) >= _THREADED_ROWS else map)(answers, folds.values()):
                for index, values in found:
                    sums[index] = sums[index] + values
        means = []
        for member, total in zip(self.members, sums, strict=True):
            mean = total / len(member.pipelines)
            mean = mean if self.floor is None else np.maximum(mean, self.floor)
            means.append(member.calibrator(mean) if member.calibrator else mean)
        blend: Any = sum(member.weight * mean for member, mean in zip(self.members, means, strict=True))
        if self.stacker:
            blend = self.stacker(blend, means, features.values, self.floor)
        return self.calibrator(blend) if self.calibrator else blend

    def outputs(self, features: Features, as_written: bool = False) -> dict[str, np.ndarray]:
        """The columns of a prediction. `as_written` gives labels in the training file's spelling."""
        labels = self.target.labels
        values = self.values(features) if len(features) else np.empty((0, len(labels)) if labels else 0)
        if not labels:
            return {"prediction": values}
        answers = np.array(labels if as_written else self.target.values)[self.decision(values)]
        return {"prediction": answers} | {f"probability_{label}": values[:, code] for code, label in enumerate(labels)}
