"""One candidate, fitted on one set of rows: the steps from features to an answer."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import softmax

from tasks.model.encoding.dense import DenseEncoder
from tasks.model.encoding.features import Features
from tasks.model.encoding.ordinal import OrdinalEncoder
from tasks.model.monotone import FREE, Monotone
from tasks.model.representations.registry import Encoder
from tasks.model.user_code import UserCode


@dataclass
class Pipeline:
    estimator: Any
    classes: int
    ordinal_encoder: OrdinalEncoder | None = None
    dense_encoder: DenseEncoder | None = None
    reducer: Any = None
    rows: str = ""  # names the training rows: pipelines that share them share their encodings
    centre: float = 0.0
    scale: float = 1.0
    log_ceiling: float | None = None  # set where the estimator was fitted on the target's logarithm
    user_code: UserCode | None = None  # set where the estimator is the user's own
    keeps_rows: bool | None = None  # whether it holds encoded training rows; unknown of the user's own estimator
    charts: tuple[str, ...] = ()  # what a report can draw of it
    representations: dict[str, Encoder] = field(default_factory=dict)  # their columns follow the codes
    monotone: Monotone = FREE

    def predict(self, features: Features, shared: dict[Any, np.ndarray] | None = None) -> np.ndarray:
        """Numbers, or each class's uncalibrated share."""
        return self.answer(self.encode(features, {} if shared is None else shared))

    def encode(self, features: Features, shared: dict[Any, np.ndarray]) -> np.ndarray:
        if self.ordinal_encoder is None:
            return features.values
        words = bool(self.ordinal_encoder.words)
        steps: dict[Any, Encoder] = {words: self.ordinal_encoder} | self.representations
        for name, step in steps.items():
            if (self.rows, name) not in shared:
                shown = self.monotone.for_codes if step is self.ordinal_encoder else self.monotone.for_representations
                shared[self.rows, name] = step.transform(shown(features))
        if (codes := (self.rows, tuple(steps))) not in shared:
            blocks = [shared[self.rows, name] for name in steps]
            shared[codes] = np.hstack(blocks) if self.representations else blocks[0]
        if self.dense_encoder is None:
            return shared[codes]
        if (key := (codes, self.dense_encoder.encoding)) not in shared:
            # In float64, a row's answer does not depend on the batch that BLAS sums it in.
            shared[key] = self.dense_encoder.transform(shared[codes]).astype(float)
        return shared[key] if self.reducer is None else self.reducer.transform(shared[key])

    def answer(self, X: np.ndarray) -> np.ndarray:
        if self.user_code is None:
            return self._answer(X)
        with self.user_code.importable():
            # Other pipelines share the encoded rows, and a user's estimator may write to them.
            return self._answer(X.copy())

    def _answer(self, X: np.ndarray) -> np.ndarray:
        if not self.classes:
            values = np.ravel(self.estimator.predict(X)) * self.scale + self.centre
            return values if self.log_ceiling is None else np.expm1(np.minimum(values, self.log_ceiling))
        if hasattr(self.estimator, "predict_proba"):
            shares = self.estimator.predict_proba(X)
        elif hasattr(self.estimator, "decision_function"):
            margins = self.estimator.decision_function(X)
            shares = softmax(np.column_stack([-margins, margins]) / 2 if margins.ndim == 1 else margins, axis=1)
        else:
            shares = self.estimator.predict(X)[:, None] == self.estimator.classes_
        # A very rare class can be absent from a fold.
        every = np.zeros((len(X), self.classes))
        every[:, np.asarray(self.estimator.classes_, int)] = shares
        return every

    @property
    def width(self) -> int:
        """Of the codes and the representations."""
        return len(self.ordinal_encoder.names) if self.ordinal_encoder else 0

    @property
    def directions(self) -> tuple[int, ...]:
        """What `--monotone` asks of each column that the estimator sees."""
        of_codes = self.monotone.by_column(self.width)
        return self.dense_encoder.inherited(of_codes) if self.dense_encoder and of_codes else of_codes

    @property
    def names(self) -> list[str]:
        """The names of the columns that the estimator sees."""
        encoder = self.dense_encoder or self.ordinal_encoder
        names = encoder.names if encoder else []
        if hasattr(self.reducer, "get_support"):
            return [name for name, kept in zip(names, self.reducer.get_support(), strict=True) if kept]
        return names if self.reducer is None else [f"component {i + 1}" for i in range(len(names))]
