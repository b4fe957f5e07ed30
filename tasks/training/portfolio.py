"""Where a search starts: strong, varied configurations, in order of expected gain for their cost."""

from dataclasses import replace
from typing import Any

import numpy as np

from mlalgos.catalogue.method import Encoding
from schemas.settings import Settings
from tasks.training.candidates import Candidate, Step, named_grid, variants
from tasks.training.workbench import Workbench

_IMBALANCED = 0.2


def _entry(model: str, encoding: Encoding | None = None, **params: Any) -> Candidate:
    return Candidate(Step(model, params), encoding=encoding)


def _configurations(bench: Workbench) -> list[Candidate]:
    linear = "logistic" if bench.rows.classes else "ridge"
    entries = [
        _entry(linear),
        _entry("lightgbm"),
        _entry("lightgbm", extra_trees=True, min_child_samples=3, colsample_bytree=0.5),
        _entry("svm", "ranked", C=3.0),
        _entry("mlp", "ranked"),
        _entry("extra_trees"),
        _entry("lightgbm", num_leaves=6, colsample_bytree=0.4, min_child_samples=10),
        _entry(linear, "ranked", **({"C": 0.1} if bench.rows.classes else {})),
        _entry("svm", C=10.0),
        _entry("mlp"),
        _entry("random_forest"),
        _entry("knn", weights="distance"),
    ]
    if bench.featurizer.texts and bench.rows.classes:
        entries.insert(1, _entry("naive_bayes"))
    return entries


def opening_field(bench: Workbench, settings: Settings) -> tuple[list[Candidate], list[Candidate]]:
    """The candidates that are owed a try, and those that follow as the budget allows."""
    classification = bench.rows.classes > 0
    entries = _configurations(bench)
    models = settings.models or [entries[0].model.name, "lightgbm"]
    named = named_grid(settings, classification, models)
    plain = [c for c in named if c.resampler.name == c.reducer.name == "none" and not c.method.columns]
    rare = classification and np.bincount(bench.rows.y).min() < _IMBALANCED * len(bench.rows.y)
    questions = []
    # The quickest model answers for SMOTE and PCA on any table; the strongest does too where there is time.
    for candidate in [*plain[:1], *(c for c in plain[1:] if c.model.name == "lightgbm")][:2]:
        if rare and not settings.resamplers:
            questions += [replace(candidate, resampler=step) for step in variants("smote", settings, None, True)]
        if not settings.reducers:
            questions += [replace(candidate, reducer=step) for step in variants("pca", settings, None, True)]
    owed = [question for question in questions if question.model == plain[0].model]

    allowed = {candidate.model.name for candidate in named if candidate.own is None}
    optional = [
        replace(entry, model=Step(name, entry.model.params | step.params), multiclass=settings.multiclass)
        for entry in entries
        if (name := entry.model.name) in allowed or not settings.models
        for step in variants(name, settings, entry.method, classification)
    ]
    return [*named, *owed], [*optional, *questions]
