"""A new table as the champion sees it: which of its rows the champion knows, and which columns are broken."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from schemas.columns import Finding
from schemas.errors import InputError, first_line
from tasks.model.parsing.names import find_name
from tasks.operations.broken_columns import fault
from tasks.operations.known_rows import NEW, KnownRows, column_step, group_hashes, outcome_hashes, rounded_anew
from tasks.operations.scoring import stored_call
from tasks.tracking.saved_model import SavedModel
from tasks.validation.dataset import Dataset
from tasks.validation.repeats import cell_hashes, identities, row_hashes

_MISSING = "has gone missing"


@dataclass(frozen=True)
class Recognition:
    """Masks over the new table's rows."""

    trained: np.ndarray
    tested: np.ndarray
    new: np.ndarray  # surely: a row that is none of the three could be either
    test_places: np.ndarray  # each row's place among the champion's stored test predictions, or NEW


@dataclass(frozen=True)
class ChampionReview:
    champion: SavedModel
    broken: dict[str, str]  # by column
    rows: Recognition | None = None  # None where the champion cannot read the table
    drift: list[Finding] = field(default_factory=list)
    unloadable: str | None = None  # the reason
    unreadable: str | None = None
    challengers_inputs: list[str] = field(default_factory=list)


def review(champion: SavedModel, data: Dataset) -> ChampionReview:
    return replace(_review(champion, data), challengers_inputs=data.inputs)


def _review(champion: SavedModel, data: Dataset) -> ChampionReview:
    try:
        inputs, profiles = champion_inputs(champion, data), champion.model.profiles
        typed = pd.DataFrame(stored_call(champion.model.scorer(bad_rows="set_aside", watch=False).read, inputs)[0])
    except InputError as error:
        return ChampionReview(champion, _plainly_broken(champion, data), unreadable=str(error))
    except Exception as error:  # it may also load, and then fail under other libraries
        return ChampionReview(
            champion, _plainly_broken(champion, data), unloadable=first_line(error.__cause__ or error)
        )
    watched = {profile.column.name: profile for profile in profiles if profile.column.name in typed}

    def faults(new: np.ndarray | None) -> dict[str, str]:
        return {name: found for name, profile in watched.items() if (found := fault(profile, typed[name], new))}

    broken = faults(None) | {name: _MISSING for name in watched if find_name(name, data.columns) is None}
    recognise = _by_signatures if champion.info.format > 1 else _by_keys
    rows = recognise(champion, typed.drop(columns=list(broken)), data)
    unknown = ~rows.trained & ~rows.tested
    return ChampionReview(champion, faults(unknown) | broken, rows, _drift(champion, inputs[unknown]))


def champion_inputs(champion: SavedModel, data: Dataset, rows: np.ndarray | slice = slice(None)) -> pd.DataFrame:
    """With cells as they were written wherever this run had to guess, since the champion has its own guesses.

    A column that is gone is blank, which is the most that the champion could be given from now on.
    """
    frame = data.frame.iloc[rows]
    frame = frame.assign(**data.written.loc[frame.index])
    gone = [name for name in champion.model.inputs if find_name(name, set(frame.columns)) is None]
    return frame.assign(**dict.fromkeys(gone))


def _plainly_broken(champion: SavedModel, data: Dataset) -> dict[str, str]:
    """What can be told without the champion's profile of its data."""
    names = {name: find_name(name, data.columns) for name in champion.info.problem.features}
    return {
        name: _MISSING if found is None else "has gone blank or constant"
        for name, found in names.items()
        if found is None or data.roles[found] == "constant"
    }


def _by_signatures(champion: SavedModel, sound: pd.DataFrame, data: Dataset) -> Recognition:
    known, problem = KnownRows.from_arrays(champion.keys), champion.info.problem
    rows, sure = known.find(sound, outcome_hashes(data.y, data.target.labels))
    later = np.zeros(len(rows), bool)
    if known.latest is not None and data.time is not None:
        rows[later := data.time > known.latest] = NEW
    groups = group_hashes(data.frame, problem.group and find_name(problem.group, data.columns))
    trained = ((rows != NEW) & (rows < known.trained)) | np.isin(groups, known.train_groups)
    tested = ~trained & ((rows != NEW) | np.isin(groups, known.test_groups))
    places = np.where(rows >= known.trained, rows - known.trained, NEW)
    return Recognition(trained, tested, ~trained & ~tested & (later | sure), places)


def _by_keys(champion: SavedModel, sound: pd.DataFrame, data: Dataset) -> Recognition:
    """Format 1 has one hash a row or group, which holds only while all its columns are as they were."""
    problem, keys, sure = champion.info.problem, np.zeros(len(data.y), np.uint64), False
    if problem.time in data.columns and problem.time not in problem.features:
        sound = sound.assign(**{str(problem.time): data.frame[problem.time].to_numpy()})
    content = sorted({*problem.features, *filter(None, [problem.time])})
    if problem.group in data.columns:
        keys, sure = cell_hashes(data.frame[problem.group]), True
    elif not problem.group and set(content) <= set(sound.columns):
        keys = identities(sound, content, row_hashes(sound, content), data.y)[0]
        # A profile's edges are values from the training rows, so they show how those were rounded.
        numbers = [profile for profile in champion.model.profiles if profile.column.kind == "numeric"]
        sure = not rounded_anew(
            sound, {p.column.name: column_step(pd.Series(p.edges)) for p in numbers if p.edges.any()}
        )
    trained, tested = (np.isin(keys, champion.keys[part]) for part in ("train", "test"))
    return Recognition(trained, tested & ~trained, ~trained & ~tested & sure, np.full(len(keys), NEW))


def _drift(champion: SavedModel, rows: pd.DataFrame) -> list[Finding]:
    if not len(rows):
        return []
    scorer = champion.model.scorer(bad_rows="set_aside")
    stored_call(scorer.read, rows)
    since = f"Since version {champion.version}: "
    return [
        Finding(f.code, f.column, since + f.message.removesuffix(" They are scored as unknown."))
        for f in scorer.findings()
        if f.code in ("drift", "unseen_category", "new_blanks")
    ]
