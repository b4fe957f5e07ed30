"""Wrap a predictor with all that it needs to read raw rows."""

from collections import Counter
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mlalgos.numerics.weights import weights_of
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
_COMMON_WORD_ROWS = 5
_BACKGROUND_ROWS, _FEWEST_BACKGROUND_ROWS, _BACKGROUND_CELLS = 2_048, 128, 250_000


def table_model(
    audit: Audit, rows: np.ndarray, featurizer: Featurizer, predictor: Any, settings: TableSettings
) -> TableModel:
    if isinstance(predictor, Ensemble) and not predictor.uses("embeddings"):
        featurizer = copy(featurizer)
        featurizer.text_model = None
    sample = rows[:: len(rows) // _PROFILE_ROWS + 1]
    inputs, own = audit.inputs, audit.user_features
    added = [name for name in own.names if audit.roles[name] == "feature"] if own else []
    profiles = {name: _profile(audit, name, sample, featurizer) for name in [*inputs, *added]}
    named = (settings.time, settings.group) if isinstance(settings, CheckSettings) else ()
    return TableModel(
        featurizer,
        predictor,
        Contract({name: audit.contract.rules[name] for name in audit.stated}),
        [profiles[name] for name in inputs],
        audit.named("identifier"),
        [name for name in audit.columns if not own or name not in own.names],
        {name: spelt for name, spelt in audit.reading.spellings.items() if audit.roles.get(name, "target") != "target"},
        settings.bad_rows,
        tuple(find_name(name, audit.columns) or name for name in named if name),
        background=_background(audit, rows, featurizer) if isinstance(predictor, Ensemble) else None,
        user_features=own.within(inputs) if own and added else None,
        added_profiles=tuple(profiles[name] for name in added),
    )


def _profile(audit: Audit, name: str, rows: np.ndarray, featurizer: Featurizer) -> Profile:
    """An input may also be one that only the user's function reads."""
    vocabulary = featurizer.vocabularies.get(name)
    if vocabulary is None and audit.user_features:
        vocabulary = audit.user_features.vocabularies.get(name)
    profile = Profile.of(audit.columns[name], audit.frame[name].iloc[rows], vocabulary)
    if audit.roles[name] in ("identifier", "group", "time"):
        # New rows are bound to hold new values of these, so only their blanks are watched.
        return Profile(profile.column, profile.rows, profile.blank, profile.typical, np.empty(0), np.empty(0))
    return profile


def _background(audit: Audit, rows: np.ndarray, featurizer: Featurizer) -> Features:
    count = np.clip(_BACKGROUND_CELLS // max(1, len(featurizer.names)), _FEWEST_BACKGROUND_ROWS, _BACKGROUND_ROWS)
    sample = np.random.default_rng(0).choice(rows, min(count, len(rows)), replace=False)
    frame = audit.frame.iloc[sample]
    texts = {column.name: _common_words(frame[column.name]) for column in featurizer.columns if column.kind == "text"}
    return background_rows(featurizer, featurizer.transform(frame.assign(**texts)))


def _common_words(texts: pd.Series) -> pd.Series:
    """Without the words that few rows have, such as a name or a phone number, which a model must not give away."""
    words = [text.split() for text in texts.fillna("")]
    rows_with = Counter(word for text in words for word in set(text))
    kept = [" ".join(word for word in text if rows_with[word] >= _COMMON_WORD_ROWS) for text in words]
    return pd.Series(kept, texts.index, "str")


def with_decision_basis(
    model: TableModel, rule: DecisionRule, values: np.ndarray, y: np.ndarray, weights: np.ndarray | None
) -> TableModel:
    """`values` and `y` are the out-of-fold rows'. They are stored by score, so that they point to no training row."""
    if values.ndim == 1:
        return model
    order = np.argsort(values[:, 1]) if values.shape[1] == 2 else np.empty(0, int)
    basis = DecisionBasis(rule, values[order, 1], y[order].astype(np.int8), weights_of(weights, order))
    return replace(model, decision_basis=basis)
