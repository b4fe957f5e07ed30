"""`foldwise export`: a version as a folder that stands alone, with a typed signature and a model card."""

import os
import shutil
from pathlib import Path

from schemas.errors import InputError
from schemas.monitoring import ExportResult
from tasks.reporting.model_card import CardFacts, model_card
from tasks.tracking.batches import BatchStore
from tasks.tracking.exported import input_columns, training_facts, type_signature
from tasks.tracking.registry import find_model, versions
from tasks.tracking.saved_model import SavedModel
from tasks.tracking.version_facts import summary
from tasks.tracking.workspace import Workspace

CARD = "MODEL_CARD.md"


def export_model(folder: Path, name: str | None, target: Path, version: int | None, typed: bool) -> ExportResult:
    """The folder appears whole or not at all, and replaces nothing."""
    workspace, target = Workspace.existing(folder), target.expanduser().resolve()
    saved = find_model(workspace, name, version)
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target} exists, and would be overwritten. Name a new or an empty folder.")
    [registered] = [one for one in versions(workspace, saved.name) if one.number == saved.version]
    columns, holds_rows = input_columns(saved.model), _holds_rows(saved)
    draft = target.with_name(f".{os.getpid()}.{target.name}")
    try:
        shutil.copytree(
            saved.folder, draft, ignore=shutil.ignore_patterns("__pycache__"), copy_function=shutil.copyfile
        )
        # The hashes of its rows serve only a retraining, and would let anyone test whether a row was among them.
        (draft / "data/foldwise/rows.npz").unlink()
        if typed:
            type_signature(draft, columns, saved.model.spellings)
        facts = CardFacts(
            name=saved.name,
            info=saved.info,
            version=summary(workspace, registered),
            run=training_facts(workspace, registered),
            columns=columns,
            batches=[batch for batch in BatchStore(workspace, saved.name).all() if batch.version == saved.version],
            holds_rows=holds_rows,
            requirements=(draft / "requirements.txt").read_text().split(),
            typed=typed,
        )
        (draft / CARD).write_text(model_card(facts), "utf-8")
        draft.replace(target)
    except (PermissionError, NotADirectoryError, FileExistsError) as error:
        raise InputError(f"Cannot write {target}: {error.strerror}. Name another place.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return ExportResult(
        name=saved.name,
        version=saved.version,
        folder=str(target),
        card=str(target / CARD),
        holds_training_rows=holds_rows,
    )


def _holds_rows(saved: SavedModel) -> bool | None:
    if saved.info.task is None:
        return True  # a new row joins the cluster of its nearest neighbours
    pipelines = [pipeline for member in saved.model.predictor.members for pipeline in member.pipelines]
    declared = {getattr(pipeline, "keeps_rows", None) for pipeline in pipelines}
    return True in declared or (None if None in declared else False)
