"""A table for training, checked beside what the champion was trained on."""

from dataclasses import dataclass

from schemas.columns import Finding
from schemas.errors import InputError, listed
from schemas.settings import Settings
from tasks.ingestion.table import Table
from tasks.model.parsing.levels import Vocabulary
from tasks.model.parsing.names import find_name
from tasks.operations.champion_review import ChampionReview, review
from tasks.operations.gates import check_gate_names
from tasks.preprocessing.splits import EarlierSplit
from tasks.runtime.progress import announce
from tasks.tracking.saved_model import SavedModel
from tasks.validation.dataset import Dataset, build_dataset

_MOST_INHERITED_CLASSES = 100  # more are numbers that an earlier release could not read


@dataclass(frozen=True)
class Validated:
    data: Dataset
    review: ChampionReview | None
    earlier: EarlierSplit | None  # the sides that the champion's rows are to keep


def droppable(champion: SavedModel | None) -> list[str]:
    """The names that --drop accepts although the table lacks them, which is how a column is given up for good."""
    return [*champion.info.problem.columns, *champion.info.problem.dropped] if champion else []


def validate(table: Table, settings: Settings, champion: SavedModel | None, scheduled: bool) -> Validated:
    announce("Checking the data")
    if scheduled and champion:
        _check_none_vanished(champion, table, settings)
    present = settings.model_copy(update={"drop": [name for name in settings.drop if find_name(name, table.columns)]})
    same_target = champion is not None and champion.info.problem.target == list(table.spelt)
    data = _as_champion_did(table, present, champion) if champion and same_target else build_dataset(table, present)
    check_gate_names(settings.require, data.target.task, settings.metric)
    if champion is None or not same_target:
        return Validated(data, None, None)
    found = review(champion, data)
    broken = [
        Finding("broken_column", name, f"{name!r}, which version {champion.version} relies on, {fault}.")
        for name, fault in unexcused(found, settings).items()
    ]
    drift = [finding for finding in found.drift if finding.column not in found.broken]
    return Validated(data.with_findings([*broken, *drift]), found, _earlier_split(found, data, settings))


def unexcused(found: ChampionReview, settings: Settings) -> dict[str, str]:
    """A dropped column is not given up while the user's function still reads it."""
    return {
        name: fault
        for name, fault in found.broken.items()
        if find_name(name, settings.drop) is None or find_name(name, found.challengers_inputs)
    }


def _check_none_vanished(champion: SavedModel, table: Table, settings: Settings) -> None:
    """For unattended runs, in which a missing column is an accident and no one's choice."""
    allowed = [*table.columns, *settings.drop]
    if gone := [name for name in champion.info.problem.features if find_name(name, allowed) is None]:
        raise InputError(
            f"The data breaks the contract: it lacks {listed(gone)}, which the champion uses. Restore that; or, if it "
            "is gone for good, name it under `drop`."
        )


def _as_champion_did(table: Table, settings: Settings, champion: SavedModel) -> Dataset:
    """With its task and positive class, which are otherwise guessed from counts that change by the month."""
    info, [first, *others] = champion.info, (table.columns[name] for name in table.spelt)
    if (
        settings.task == "auto"
        and first.kind == "numeric"
        and not others
        and len(info.labels) <= _MOST_INHERITED_CLASSES
    ):
        task = "classification" if info.labels else "regression"
        settings = settings.model_copy(update={"task": task})
        table.reading.say(f"the task is {task}, as for version {champion.version} (--task)")
    data = build_dataset(table, settings)
    binary = settings.positive is None and info.task == data.target.task == "binary"
    if binary and Vocabulary(data.target.labels).codes(info.labels[1:])[0] == 0:
        table.reading.say(f"the positive class is {info.labels[1]!r}, as for version {champion.version} (--positive)")
        return build_dataset(table, settings.model_copy(update={"positive": data.target.labels[0]}))
    return data


def _earlier_split(found: ChampionReview, data: Dataset, settings: Settings) -> EarlierSplit | None:
    info, group = found.champion.info, settings.group and find_name(settings.group, data.columns)
    if found.rows is None or info.split != (settings.seed, settings.test_size) or info.problem.group != group:
        return None
    return EarlierSplit(data.keys[found.rows.trained], data.keys[found.rows.tested])
