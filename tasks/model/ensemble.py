"""The winner: its members' pipelines, their calibration and weights, and the decision."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from schemas.columns import Target
from tasks.model.blocks import by_blocks
from tasks.model.calibration import Calibrator
from tasks.model.decision import Decision
from tasks.model.encoding.features import Features
from tasks.model.pipeline import Pipeline
from tasks.model.stacker import Stacker

_BLOCK_CELLS, _MOST_BLOCK_ROWS = 1_000_000, 20_000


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
        step = int(np.clip(_BLOCK_CELLS // max(1, features.values.shape[1], widest), 200, _MOST_BLOCK_ROWS))
        return np.concatenate(by_blocks(self._block, features, step))

    def _block(self, features: Features) -> np.ndarray:
        # Pipelines of the same training rows go together, so that their encodings are made once and then let go.
        together: dict[str, list[tuple[int, Pipeline]]] = {}
        for index, member in enumerate(self.members):
            for pipeline in member.pipelines:
                together.setdefault(pipeline.rows, []).append((index, pipeline))
        sums: list[Any] = [0.0] * len(self.members)
        for pipelines in together.values():
            shared: dict[Any, np.ndarray] = {}
            for index, pipeline in pipelines:
                sums[index] = sums[index] + pipeline.predict(features, shared)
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
