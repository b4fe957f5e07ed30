"""What is saved: everything between a raw row and its prediction.

Later releases call a saved model's own copy of this code, so the public names here are part of the stored format.
"""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from schemas.columns import Column
from schemas.contract import Contract
from schemas.errors import InputError
from schemas.settings.scoring import ScoringSettings
from tasks.model.decision import Decision, DecisionRule, choose_rule
from tasks.model.drift import Profile
from tasks.model.encoding.features import Features, Featurizer
from tasks.model.ranges import ClassSets, NumberRanges
from tasks.model.scorer import BatchScorer
from tasks.model.typed import typed_frame
from tasks.model.user_features import UserFeatures
from tasks.model.worklist import Worklist

if TYPE_CHECKING:
    from tasks.model.explanation.explainer import Explainer


@dataclass(frozen=True)
class DecisionBasis:
    """What the run chose its decision from, so that scoring can choose another in the same way."""

    rule: DecisionRule
    positive_shares: np.ndarray  # out of fold; empty unless there are two classes
    y: np.ndarray
    weights: np.ndarray | None = None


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
    background: Features | None = None  # what reasons compare a row with
    ranges: NumberRanges | ClassSets | None = None
    user_features: UserFeatures | None = None
    added_profiles: tuple[Profile, ...] = ()  # of the user's features; `profiles` are those of the inputs

    @property
    def input_columns(self) -> list[Column]:
        """What a row to score must hold."""
        return list(self.user_features.given if self.user_features else self.featurizer.columns)

    @property
    def inputs(self) -> list[str]:
        return [column.name for column in self.input_columns]

    @property
    def labels(self) -> tuple[str, ...]:
        return self.predictor.target.labels if self.decision_basis else ()

    @property
    def checks_rows_apart(self) -> bool:
        """Whether a row breaks the contract whatever the other rows hold."""
        return not any(rule.unique for rule in self.contract.rules.values())

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """MLflow's entry point."""
        frame = pd.DataFrame(model_input)
        settings = ScoringSettings.of({**(params or {}), "data": frame})
        tidied = {spelt: name for name, spelt in self.spellings.items() if name not in frame}
        raw = typed_frame(frame.rename(columns=tidied).set_axis(range(len(frame))), self.inputs)
        scorer = self.scorer(**settings.scorer_options, decision=self.decision_for(settings), watch=False)
        usual = [*(self.identifiers if settings.top else []), *self.split_columns]
        carry = [tidied.get(name, name) for name in settings.carry]
        worklist = Worklist(usual, carry, settings.top, settings.explain, self.labels)
        [rows] = worklist.rows([(raw, scorer.score(raw))], scorer)
        for finding in scorer.findings():
            warnings.warn(finding.message, stacklevel=2)
        return rows.set_axis(frame.index[rows.index])

    def scorer(self, **options: Any) -> BatchScorer:
        return BatchScorer(self, **options)

    @cached_property
    def explainer(self) -> Explainer:
        from tasks.model.explanation.explainer import Explainer

        if self.background is None:
            raise InputError("Reasons explain a predicted class or number, and this model assigns clusters.")
        return Explainer(self.predictor, self.featurizer, self.background)

    def decision_for(self, settings: ScoringSettings) -> Decision | None:
        """The decision that a run with that threshold or those costs would have made; None where none is given."""
        if not settings.changes_decision:
            return None
        if (basis := self.decision_basis) is None:
            raise InputError("A threshold and costs choose among classes, and this model predicts none.")
        miss, false_alarm, matrix = settings.cost_miss, settings.cost_false_alarm, settings.cost_matrix
        if not (miss or false_alarm or matrix) and basis.rule.costs is not None:
            by_truth = zip(self.labels, basis.rule.costs, strict=True)
            matrix = {true: dict(zip(self.labels, costs, strict=True)) for true, costs in by_truth}
        rule = choose_rule(settings.threshold, miss, false_alarm, matrix, self.labels)
        shares = np.zeros((len(basis.y), len(self.labels)))
        shares[:, 0], shares[:, 1] = 1 - basis.positive_shares, basis.positive_shares
        return rule.fit(shares, basis.y, basis.weights)
