"""The one way from a source to a saved model's answers, for `predict`, the Python calls and `serve`."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import chain, starmap
from typing import Any

import pandas as pd

from schemas.columns import Finding
from schemas.contract import enforcing
from schemas.errors import InputError
from schemas.settings.scoring import ScoringSettings
from tasks.ingestion.layout import is_unnamed
from tasks.ingestion.readers import read_chunks
from tasks.ingestion.source import Reading
from tasks.metrics.definitions import Scored
from tasks.model.worklist import Chunk, Worklist
from tasks.operations.truth import TruthScorer
from tasks.tracking.saved_model import SavedModel


@dataclass(frozen=True)
class ScoredTable[T]:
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


def score_table[T](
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
    _check_supported(saved, settings, effects)
    problem = saved.info.problem
    usual = [*(saved.model.identifiers if identifiers else []), *filter(None, (problem.time, problem.group))]
    worklist = Worklist(usual, settings.carry, settings.top, settings.explain, saved.info.labels)

    def attempt(unreadable_columns: list[str]) -> ScoredTable[T]:
        reading, lengths = _reading(saved), list[int]()
        source = read_chunks(settings, reading)
        # The file's separator, which says how it spells numbers, is known only once a chunk has been read.
        source = chain([next(source)], source)
        options = _scorer_options(saved, settings, reading, unreadable_columns)
        scorer = saved.model.scorer(**options, as_written=as_written)
        # A second scorer types the rows again for the truth's sake, and leaves the first one's counts alone.
        second = saved.model.scorer(**options | {"bad_rows": "set_aside"}, watch=False)
        outcomes = TruthScorer(saved, settings, reading.delimiter)

        def typed(raw: pd.DataFrame) -> pd.DataFrame:
            return pd.DataFrame(second.read(raw)[0])

        def chunks() -> Iterator[Chunk]:
            for raw in source:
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

    # The code in a model of format 1 obeys a caller who has turned pandera off.
    with enforcing() if saved.model.contract.has_checks else nullcontext():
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


def _scorer_options(
    saved: SavedModel, settings: ScoringSettings, reading: Reading, unreadable_columns: list[str]
) -> dict[str, Any]:
    if saved.info.format < 2:
        return settings.scorer_options
    return settings.scorer_options | {
        "delimiter": reading.delimiter,
        "unreadable_columns": unreadable_columns,
        "decision": saved.model.decision_for(settings),
    }


def _check_supported(saved: SavedModel, settings: ScoringSettings, effects: bool) -> None:
    wanted = {
        "reasons": settings.explain or effects,
        "ranges": settings.interval,
        "another threshold or other costs": settings.changes_decision,
        "--timezone": settings.timezone,
        "--last-year": settings.last_year,
    }
    if saved.info.format < 2 and (lacking := [what for what, asked in wanted.items() if asked]):
        raise InputError(
            f"Version {saved.version} of {saved.name!r} was saved by an earlier release, and needs retraining for "
            f"{' and for '.join(lacking)}. Retrain it with `foldwise run`."
        )


def stored_call[T](function: Callable[..., T], *arguments: Any) -> T:
    """Call into a model's own code, whose InputError is a class of its own."""
    try:
        return function(*arguments)
    except ValueError as error:
        if type(error).__name__ == InputError.__name__:
            raise InputError(str(error)) from None
        raise
