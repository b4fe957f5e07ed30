"""The one way from a source to a saved model's answers, for `predict`, the Python calls and `serve`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import starmap
from typing import Any, Generic, TypeVar

import pandas as pd

from schemas.columns import Finding
from schemas.errors import InputError
from schemas.settings.scoring import ScoringSettings
from tasks.ingestion.layout import is_unnamed
from tasks.ingestion.readers import read_chunks
from tasks.ingestion.source import Reading
from tasks.metrics.definitions import Scored
from tasks.model.worklist import Chunk, Worklist
from tasks.operations.truth import TruthScorer
from tasks.tracking.saved_model import SavedModel

T = TypeVar("T")


@dataclass(frozen=True)
class ScoredTable(Generic[T]):
    output: T  # what the sink made of the rows
    rows: int  # of the output
    reading: list[str]
    findings: list[Finding]
    scores: dict[str, float]
    truth: Scored | None  # the outputs beside the target, where the source holds it


class _ScoreAgain(Exception):
    """Only the last chunk showed that some earlier rows should have been set aside."""

    def __init__(self, unreadable_columns: list[str]) -> None:
        self.unreadable_columns = unreadable_columns


def score_table(
    saved: SavedModel,
    settings: ScoringSettings,
    sink: Callable[[Iterator[pd.DataFrame]], T],
    as_written: bool = False,
    identifiers: bool = True,
    truth: bool = True,
    effects: bool = False,
    tap: Callable[[Iterator[Chunk]], Iterator[Chunk]] = iter,
) -> ScoredTable[T]:
    """`sink` takes the output in chunks, indexed by position in the source, and must keep nothing if they raise.

    `as_written` spells labels as the training file did. `identifiers` carries those columns. `truth` scores the
    outputs against the target, if the source holds it. `effects` gives every input's effect in place of the outputs.
    `tap` sees every scored chunk on its way, afresh if the table is scored again.
    """
    if settings.explain or effects:
        _require_current_format(saved, "reasons")
    problem = saved.info.problem
    usual = [*(saved.model.identifiers if identifiers else []), *filter(None, (problem.time, problem.group))]
    worklist = Worklist(usual, settings.carry, settings.top, settings.explain, saved.info.labels)

    def attempt(unreadable_columns: list[str]) -> ScoredTable[T]:
        reading, lengths = _reading(saved), list[int]()
        scorer, outcomes = _scorer(saved, settings, as_written, unreadable_columns), TruthScorer(saved, settings)

        def typed(raw: pd.DataFrame) -> pd.DataFrame:
            # A scorer of its own, which leaves the first one's counts alone.
            lenient = settings.model_copy(update={"bad_rows": "set_aside"})
            return pd.DataFrame(_scorer(saved, lenient, False, []).read(raw)[0])

        def chunks() -> Iterator[Chunk]:
            for raw in read_chunks(settings, reading):
                outputs = scorer.score(raw)
                if truth:
                    outcomes.add(raw, outputs, partial(typed, raw))
                yield raw, outputs
            if saved.info.format >= 2 and (more := scorer.finish()):
                raise _ScoreAgain([*unreadable_columns, *more])

        def listed_rows() -> Iterator[pd.DataFrame]:
            for rows in starmap(scorer.explain, chunks()) if effects else worklist.rows(tap(chunks()), scorer):
                lengths.append(len(rows))
                yield rows

        output = sink(listed_rows())
        findings = [Finding(found.code, found.column, found.message) for found in scorer.findings()]
        findings += outcomes.findings()
        return ScoredTable(output, sum(lengths), reading.notes, findings, outcomes.scores(), outcomes.joined())

    try:
        return stored_call(attempt, [])
    except _ScoreAgain as again:
        return stored_call(attempt, again.unreadable_columns)


def _reading(saved: SavedModel) -> Reading:
    columns, targets = tuple(saved.model.source_columns), saved.info.problem.target
    return Reading(
        expected=tuple(name for name in saved.model.inputs if not is_unnamed(name)),
        keep_blank_rows=True,
        positional=(columns, tuple(name for name in columns if name not in targets)),
    )


def _scorer(saved: SavedModel, settings: ScoringSettings, as_written: bool, unreadable_columns: list[str]) -> Any:
    options = settings.scorer_options | {"as_written": as_written}
    if settings.changes_decision:
        _require_current_format(saved, "another threshold or other costs")
    if saved.info.format >= 2:
        options |= {"unreadable_columns": unreadable_columns, "decision": saved.model.decision_for(settings)}
    return saved.model.scorer(**options)


def _require_current_format(saved: SavedModel, wanted: str) -> None:
    if saved.info.format < 2:
        raise InputError(
            f"Version {saved.version} of {saved.name!r} was saved by an earlier release, and needs retraining for "
            f"{wanted}. Retrain it with `foldwise run`."
        )


def stored_call(function: Callable[..., T], *arguments: Any) -> T:
    """Call into a model's own code, whose InputError is a class of its own."""
    try:
        return function(*arguments)
    except ValueError as error:
        if type(error).__name__ == InputError.__name__:
            raise InputError(str(error)) from None
        raise
