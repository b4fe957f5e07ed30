"""`foldwise outcomes`: match true outcomes to tracked batches, and score each by the version that predicted it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from schemas.columns import Finding
from schemas.errors import InputError, counted, listed, unknown
from schemas.monitoring import Batch, OutcomesResult
from schemas.settings import OutcomesSettings
from tasks.ingestion.readers import read_chunks
from tasks.ingestion.source import Reading
from tasks.metrics.definitions import Scored
from tasks.model.parsing.cells import as_text
from tasks.model.parsing.names import find_name
from tasks.operations.degradation import live_score, tested_score, with_scores
from tasks.operations.gates import finding_gates
from tasks.operations.keys import closest_pairs, key_frame
from tasks.operations.notices import notifying
from tasks.operations.truth import TruthScorer, as_scored, scores_of
from tasks.tracking.batch_runs import log_batches
from tasks.tracking.batches import BatchStore
from tasks.tracking.registry import find_model, model_name, versions
from tasks.tracking.saved_model import SavedModel
from tasks.tracking.workspace import Workspace


@dataclass(frozen=True)
class _Rescored:
    batch: Batch
    saved: SavedModel
    scored: Scored
    matched: np.ndarray  # positions in the file of outcomes
    findings: list[Finding]


def record_outcomes(settings: OutcomesSettings) -> OutcomesResult:
    return notifying(settings, "matching outcomes", lambda: match_outcomes(settings))


def match_outcomes(settings: OutcomesSettings) -> OutcomesResult:
    workspace = Workspace.existing(settings.workspace)
    store = BatchStore(workspace, name := model_name(workspace, settings.name))
    with store.lock():
        batches = _candidates(store, settings)
        models = _Models(workspace, name)
        reading = Reading(
            expected=(*(settings.key or batches[-1].key), *(settings.target or models.target(batches[-1])))
        )
        table = pd.concat(read_chunks(settings, reading))
        pairs, ambiguous = _unambiguous(_pairs(store, batches, table, settings.key), batches, bool(settings.batch))
        # Every batch is read before any is written, so that a refusal changes nothing.
        by_number = {batch.number: batch for batch in batches}
        truths = [
            _read_truth(models[by_number[number].version], by_number[number], found, table, settings)
            for number, found in pairs.groupby("batch")
        ]
        rescored = [_rescore(store, truth) for truth in truths if len(truth.rows)]
    log_batches(workspace, name)
    matched = len(np.unique(np.concatenate([np.empty(0, int), *(one.matched for one in rescored)])))
    findings = [
        *(finding for one in rescored for finding in one.findings),
        *dict.fromkeys(finding for truth in truths for finding in truth.findings),
        *ambiguous.findings(),
        *_unmatched_findings(len(table) - matched - ambiguous.outcomes),
    ]
    return OutcomesResult(
        name=name,
        matched=matched,
        unmatched=len(table) - matched,
        scores=_pooled_scores(rescored),
        batches=[one.batch for one in rescored],
        reading=reading.notes,
        findings=findings,
        gates=finding_gates(settings.fail_on, findings),
    )


class _Models(dict[int, SavedModel]):
    """Each version is fetched once."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        self._workspace, self._name = workspace, name

    def __missing__(self, version: int) -> SavedModel:
        return self.setdefault(version, find_model(self._workspace, self._name, version))

    def target(self, batch: Batch) -> list[str]:
        return self[batch.version].info.problem.target


def _candidates(store: BatchStore, settings: OutcomesSettings) -> list[Batch]:
    """The batches that can take outcomes. One whose version was pruned had all of its own."""
    registered = {version.number for version in versions(store.workspace, store.name)}
    batches = [batch for batch in store.all() if batch.key and batch.metric and batch.version in registered]
    if not batches:
        raise InputError(
            f"No batch of {store.name!r} can take outcomes. Score one with `foldwise predict --track --key COL` first."
        )
    if settings.batch in ([], ["all"]):
        return batches
    by_number = {str(batch.number): batch for batch in batches}
    for number in set(settings.batch) - by_number.keys():
        raise InputError(
            f"Batch {number} of {store.name!r} cannot take outcomes. `foldwise history` lists the batches."
        )
    return [batch for number, batch in by_number.items() if number in settings.batch]


def _pairs(store: BatchStore, batches: list[Batch], table: pd.DataFrame, named: list[str]) -> pd.DataFrame:
    """Each `outcome` of the file, by position, beside each `batch` and `row` that has its key."""
    pairs, keys = [], dict[tuple[str, ...], pd.DataFrame]()
    for batch in batches:
        columns = tuple(filter(None, (find_name(name, table.columns) for name in named or batch.key)))
        if len(columns) != len(batch.key):
            continue
        if columns not in keys:
            keys[columns] = key_frame([pa.chunked_array([as_text(table[name])]) for name in columns], "outcome")
        # Of two rows that one outcome could mean, both are needed to see it; a third adds nothing.
        scored = key_frame(store.rows(batch).columns[: len(columns)], "row").groupby("exact", sort=False).head(2)
        found = keys[columns].merge(scored, on="loose")
        pairs.append(
            found[["outcome", "row"]].assign(batch=batch.number, is_exact=found["exact_x"] == found["exact_y"])
        )
    if not pairs:
        raise InputError(
            f"The outcomes need the batch's key, {listed(batches[-1].key)}, and have {listed(table.columns, 10)}. "
            "If it is named otherwise there, give that name with --key."
        )
    return closest_pairs(pd.concat(pairs, ignore_index=True))


@dataclass(frozen=True)
class _Ambiguous:
    outcomes: int
    batches: list[int]

    def findings(self) -> list[Finding]:
        if not self.outcomes:
            return []
        where, remedy = f"several rows of batch {self.batches[0]}", "Score with a --key that names one row."
        if self.batches[1:]:
            where = f"rows in the batches {', '.join(map(str, self.batches[-8:]))}"
            remedy = "Name theirs with --batch N, or --batch all; or score with a second --key, such as the month."
        message = f"{counted(self.outcomes, 'outcome')} could belong to {where}, and went to none. {remedy}"
        return [Finding("ambiguous_key", None, message)]


def _unambiguous(pairs: pd.DataFrame, batches: list[Batch], chosen: bool) -> tuple[pd.DataFrame, _Ambiguous]:
    """A table that was scored twice takes its outcomes twice. A customer who is scored each month does not."""
    unclear = pairs.duplicated(["outcome", "batch"], keep=False)
    if not chosen:
        contents = pairs["batch"].map({batch.number: batch.content for batch in batches})
        unclear |= contents.groupby(pairs["outcome"]).transform("nunique") > 1
    clear = pairs[~unclear]
    lost = pairs[unclear & ~pairs["outcome"].isin(clear["outcome"])]
    return clear, _Ambiguous(lost["outcome"].nunique(), sorted(lost["batch"].unique().tolist()))


@dataclass(frozen=True)
class _Truth:
    batch: Batch
    saved: SavedModel
    rows: np.ndarray  # of the batch
    values: np.ndarray
    outcomes: np.ndarray  # positions in the file
    findings: list[Finding]


def _read_truth(
    saved: SavedModel, batch: Batch, pairs: pd.DataFrame, table: pd.DataFrame, settings: OutcomesSettings
) -> _Truth:
    targets, pairs = saved.info.problem.target, pairs.sort_values("outcome")
    if len(named := settings.target or targets) != len(targets):
        raise InputError(f"The target is made of {listed(targets)}. Give --target once for each.")
    for name in named:
        if find_name(name, table.columns) is None:
            raise InputError(f"{unknown('column', name, table.columns)} Name the outcome's column with --target.")
    cells = table[[find_name(name, table.columns) for name in named]].iloc[pairs["outcome"]].set_axis(targets, axis=1)
    reader = TruthScorer(saved, settings)
    values = reader.read(cells)
    assert values is not None
    known = np.isfinite(values)
    return _Truth(
        batch,
        saved,
        pairs["row"].to_numpy()[known],
        values[known],
        pairs["outcome"].to_numpy()[known],
        reader.findings(),
    )


def _rescore(store: BatchStore, truth: _Truth) -> _Rescored:
    batch, saved, outputs = truth.batch, truth.saved, store.rows(truth.batch).to_pandas()
    earlier = store.outcomes(batch)
    values = np.full(len(outputs), np.nan) if earlier is None else earlier.to_numpy().copy()
    latest = ~pd.Index(truth.rows).duplicated(keep="last")  # a later line corrects an earlier one
    values[truth.rows[latest]] = truth.values[latest]
    scored = as_scored(saved, outputs, values, saved.info.labels)
    live = live_score(tested_score(saved, str(batch.metric)), scored)
    batch = with_scores(batch, len(scored.y), scores_of(str(saved.info.task), scored), live)
    store.put_outcomes(batch, pa.array(values))
    store.update(batch)
    findings = live.findings(saved.version, f"rows of batch {batch.number}") if live else []
    return _Rescored(batch, saved, scored, truth.outcomes, findings)


def _pooled_scores(rescored: list[_Rescored]) -> dict[str, float]:
    """Each table counts once, as it was last scored; and only batches with the newest one's classes can be pooled."""
    if not rescored:
        return {}
    info = rescored[-1].saved.info
    parts = {one.batch.content: one.scored for one in rescored if one.saved.info.labels == info.labels}
    return scores_of(str(info.task), Scored.joined(parts.values()))


def _unmatched_findings(rows: int) -> list[Finding]:
    message = f"Left out: {counted(rows, 'row')} with a blank outcome, or a key that is in no tracked batch."
    return [Finding("unmatched", None, message)] if rows else []
