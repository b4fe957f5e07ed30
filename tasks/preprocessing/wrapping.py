"""Wrap a predictor with all that it needs to read raw rows."""

from typing import Any

import numpy as np

from schemas.contract import Contract
from schemas.settings import TableSettings
from tasks.model.drift import Profile
from tasks.model.encoding.features import Featurizer
from tasks.model.table_model import TableModel
from tasks.validation.dataset import Audit

_PROFILE_ROWS = 200_000


def table_model(
    audit: Audit, rows: np.ndarray, featurizer: Featurizer, predictor: Any, settings: TableSettings
) -> TableModel:
    sample = rows[:: len(rows) // _PROFILE_ROWS + 1]
    profiles = [
        Profile.of(column, audit.frame[column.name].iloc[sample], featurizer.vocabularies.get(column.name))
        for column in featurizer.columns
    ]
    stated = Contract({name: audit.contract.rules[name] for name in audit.stated})
    spellings = {name: spelt for name, spelt in audit.reading.spellings.items() if audit.roles.get(name) == "feature"}
    return TableModel(
        featurizer,
        predictor,
        stated,
        profiles,
        audit.named("identifier"),
        list(audit.columns),
        spellings,
        settings.bad_rows,
    )
