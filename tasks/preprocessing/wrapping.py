"""Wrap a predictor with all that it needs to read raw rows."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from schemas.contract import Contract
from schemas.settings import CheckSettings, TableSettings
from tasks.model.decision import DecisionRule
from tasks.model.drift import Profile
from tasks.model.encoding.features import Features, Featurizer
from tasks.model.ensemble import Ensemble
from tasks.model.explanation.background import background_rows
from tasks.model.parsing.names import find_name
from tasks.model.table_model import DecisionBasis, TableModel
from tasks.validation.dataset import Audit

_PROFILE_ROWS = 200_000
_BACKGROUND_ROWS, _FEWEST_BACKGROUND_ROWS, _BACKGROUND_CELLS = 2_048, 128, 250_000


def table_model(
    audit: Audit, rows: np.ndarray, featurizer: Featurizer, predictor: Any, settings: TableSettings
) -> TableModel:
    if isinstance(predictor, Ensemble) and not predictor.uses("embeddings"):
        featurizer = copy(featurizer)
        featurizer.text_model = None
    sample = rows[:: len(rows) // _PROFILE_ROWS + 1]
    profiles = [
        Profile.of(column, audit.frame[column.name].iloc[sample], featurizer.vocabularies.get(column.name))
        for column in featurizer.columns
    ]
    named = (settings.time, settings.group) if isinstance(settings, CheckSettings) else ()
    return TableModel(
        featurizer,
        predictor,
        Contract({name: audit.contract.rules[name] for name in audit.stated}),
        profiles,
        audit.named("identifier"),
        list(audit.columns),
        {name: spelt for name, spelt in audit.reading.spellings.items() if audit.roles.get(name, "target") != "target"},
        settings.bad_rows,
        tuple(find_name(name, audit.columns) or name for name in named if name),
        background=_background(audit, rows, featurizer) if isinstance(predictor, Ensemble) else None,
    )


def _background(audit: Audit, rows: np.ndarray, featurizer: Featurizer) -> Features:
    count = np.clip(_BACKGROUND_CELLS // max(1, len(featurizer.names)), _FEWEST_BACKGROUND_ROWS, _BACKGROUND_ROWS)
    sample = np.random.default_rng(0).choice(rows, min(count, len(rows)), replace=False)
    return background_rows(featurizer, featurizer.transform(audit.frame.iloc[sample]))


def with_decision_basis(model: TableModel, rule: DecisionRule, values: np.ndarray, y: np.ndarray) -> TableModel:
    """`values` and `y` are the out-of-fold rows'. They are stored by score, so that they point to no training row."""
    if values.ndim == 1:
        return model
    order = np.argsort(values[:, 1]) if values.shape[1] == 2 else np.empty(0, int)
    return replace(model, decision_basis=DecisionBasis(rule, values[order, 1], y[order].astype(np.int8)))
