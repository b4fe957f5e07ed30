"""`foldwise predict`: stream a table through a saved model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from schemas.columns import Column, Finding
from schemas.errors import InputError, counted, listed
from schemas.results import PredictResult
from schemas.settings import PredictSettings
from tasks.ingestion.layout import is_unnamed
from tasks.ingestion.readers import read_chunks
from tasks.ingestion.source import Reading, source_file
from tasks.metrics.definitions import Scored, all_scores, defined
from tasks.model.parsing.levels import Vocabulary
from tasks.model.parsing.names import find_name
from tasks.model.parsing.values import parse
from tasks.runtime.output import check_output, write_rows
from tasks.tracking.registry import find_model
from tasks.tracking.saved_model import SavedModel
from tasks.tracking.workspace import Workspace


def predict_table(settings: PredictSettings, keep: bool = False) -> tuple[PredictResult, pd.DataFrame | None]:
    """Write to `settings.out`, if set. With `keep`, also return the predictions."""
    if settings.out:
        check_output(settings.out, source_file(settings))
    saved = find_model(Workspace.existing(settings.workspace), settings.name, settings.version)
    model, info = saved.model, saved.info
    columns, targets = tuple(model.source_columns), info.problem.target
    reading = Reading(
        expected=tuple(name for name in model.inputs if not is_unnamed(name)),
        positional=(columns, tuple(name for name in columns if name not in targets)),
    )
    as_text = not keep and settings.out is not None and not settings.out.name.lower().endswith((".parquet", ".jsonl"))
    options = {"bad_rows": settings.bad_rows, "decimal": settings.decimal, "date_order": settings.date_order}
    scorer = model.scorer(**options, missing=tuple(settings.missing), as_written=as_text)
    kept, outcomes, rows = [], [], 0

    def chunks() -> Iterator[pd.DataFrame]:
        nonlocal rows
        for raw in read_chunks(settings, reading):
            scored = stored_call(scorer.score, raw)
            rows += len(raw)
            if (truth := read_truth(saved, raw)) is not None:
                outcomes.append(as_scored(saved, scored, truth, info.labels))
            found = [name for name in (find_name(name, set(raw.columns)) for name in model.identifiers) if name]
            clashes = {name: f"{name} (input)" for name in found if name in scored}
            scored = pd.concat([raw[found].rename(columns=clashes), scored], axis=1)
            if keep:
                kept.append(scored)
            yield scored

    guarded = write_rows(settings.out, chunks()) if settings.out else sum(0 for _ in chunks())
    findings = [Finding(found.code, found.column, found.message) for found in scorer.findings()]
    if changed := saved.changed_libraries():
        message = (
            f"The model was fitted with {listed(changed)}, and another release is installed. Retrain it, "
            "or install its requirements.txt."
        )
        findings.append(Finding("versions", None, message))
    if guarded:
        message = (
            f"{counted(guarded, 'cell')} that a spreadsheet would run as a formula got a leading apostrophe. "
            "Parquet output is untouched."
        )
        findings.append(Finding("formula", None, message))
    scores = {}
    if outcomes and len((every := Scored(*map(np.concatenate, zip(*outcomes, strict=True)))).y):
        scores = defined(all_scores(str(info.task), every))
    out = str(settings.out) if settings.out else None
    result = PredictResult(
        rows=rows,
        name=saved.name,
        version=saved.version,
        reading=reading.notes,
        findings=findings,
        scores=scores,
        out=out,
    )
    return result, pd.concat(kept) if keep else None


def stored_call(function: Any, *arguments: Any) -> Any:
    """Call into a model's own code, whose InputError is a class of its own."""
    try:
        return function(*arguments)
    except ValueError as error:
        if type(error).__name__ == InputError.__name__:
            raise InputError(str(error)) from None
        raise


def read_truth(saved: SavedModel, raw: pd.DataFrame) -> np.ndarray | None:
    """The target, if the rows hold it: numbers or positions among the model's labels, and NaN for anything else."""
    names = [find_name(name, set(raw.columns)) for name in saved.info.problem.target]
    if not names or None in names:
        return None
    if saved.info.task == "regression":
        return parse(raw[names[0]], Column("", "numeric", saved.info.decimal)).values
    first, *rest = (pd.Series(parse(raw[name], Column("", "categorical")).values) for name in names)
    labels = pd.Categorical(first.str.cat(rest, sep="/") if rest else first)
    codes = np.append(Vocabulary(saved.info.labels).codes(labels.categories.tolist()), -1)[labels.codes]
    return np.where(codes < 0, np.nan, codes)


def as_scored(saved: SavedModel, outputs: pd.DataFrame, truth: np.ndarray, labels: list[str]) -> Scored:
    """A model's outputs beside the truth, in the order of `labels`, which need not be the model's own."""
    usable = np.isfinite(truth) & outputs["prediction"].notna().to_numpy()
    outputs, truth = outputs[usable], truth[usable]
    if not labels:
        values = outputs["prediction"].to_numpy(float)
        return Scored(truth, values, values, values)
    own = saved.info.labels
    places = Vocabulary(labels).codes(own)
    shares = np.zeros((len(truth), len(labels) + 1))  # the last column takes labels that are gone
    shares[:, places] = outputs[[f"probability_{label}" for label in own]].to_numpy(float)
    answers, spellings = pd.factorize(outputs["prediction"])
    chosen = places[Vocabulary(own).codes([str(spelling) for spelling in spellings])][answers]
    return Scored(
        truth.astype(int), shares[:, :-1], shares[:, :-1], np.where(chosen < 0, shares[:, :-1].argmax(axis=1), chosen)
    )
