"""What is saved: everything between a raw row and its prediction.

Later releases call a saved model's own copy of this code, so the public names here are part of the stored format.
"""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from schemas.contract import Contract
from schemas.errors import InputError
from schemas.settings.scoring import ScoringSettings
from tasks.model.decision import DecisionRule, choose_rule
from tasks.model.drift import Profile
from tasks.model.encoding.features import Featurizer
from tasks.model.scorer import BatchScorer
from tasks.model.worklist import Worklist


@dataclass(frozen=True)
class DecisionBasis:
    """What the run chose its decision from, so that scoring can choose another in the same way."""

    rule: DecisionRule
    positive_shares: np.ndarray  # out of fold; empty unless there are two classes
    y: np.ndarray


@dataclass(frozen=True)
class TableModel:
    featurizer: Featurizer
    predictor: Any  # has `outputs`; and `target`, unless it assigns clusters
    contract: Contract
    profiles: list[Profile]
    identifiers: list[str]
    source_columns: list[str]
    spellings: dict[str, str]  # of columns, where the training file's differ from the tidied names
    bad_rows: str
    split_columns: tuple[str, ...] = ()  # those of --time and --group
    decision_basis: DecisionBasis | None = None

    @property
    def inputs(self) -> list[str]:
        return [column.name for column in self.featurizer.columns]

    @property
    def labels(self) -> tuple[str, ...]:
        return self.predictor.target.labels if self.decision_basis else ()

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """MLflow's entry point."""
        frame = pd.DataFrame(model_input)
        settings = ScoringSettings.of({**(params or {}), "data": frame})
        tidied = {spelt: name for name, spelt in self.spellings.items() if name not in frame}
        raw = frame.rename(columns=tidied).set_axis(range(len(frame)))
        scorer = self.deciding_by(settings).scorer(
            bad_rows=settings.bad_rows,
            decimal=settings.decimal,
            date_order=settings.date_order,
            missing=tuple(settings.missing),
            watch=False,
        )
        usual = [*(self.identifiers if settings.top else []), *self.split_columns]
        carry = [tidied.get(name, name) for name in settings.carry]
        [rows] = Worklist(usual, carry, settings.top, self.labels).rows([(raw, scorer.score(raw))])
        for finding in scorer.findings():
            warnings.warn(finding.message, stacklevel=2)
        return rows.set_axis(frame.index[rows.index])

    def scorer(self, **options: Any) -> BatchScorer:
        return BatchScorer(self, **options)

    def deciding_by(self, settings: ScoringSettings) -> Self:
        """This model with the decision that a run with that threshold or those costs would have given it."""
        if not settings.changes_decision:
            return self
        if (basis := self.decision_basis) is None:
            raise InputError("A threshold and costs choose among classes, and this model predicts none.")
        miss, false_alarm, matrix = settings.cost_miss, settings.cost_false_alarm, settings.cost_matrix
        if not (miss or false_alarm or matrix) and basis.rule.costs is not None:
            by_truth = zip(self.labels, basis.rule.costs, strict=True)
            matrix = {true: dict(zip(self.labels, costs, strict=True)) for true, costs in by_truth}
        rule = choose_rule(settings.threshold, miss, false_alarm, matrix, self.labels, basis.y)
        shares = np.zeros((len(basis.y), len(self.labels)))
        shares[:, 0], shares[:, 1] = 1 - basis.positive_shares, basis.positive_shares
        return replace(self, predictor=replace(self.predictor, decision=rule.fit(shares, basis.y)))
