"""Read a source into a typed table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from schemas.columns import Column, Finding, Kind
from schemas.contract import Breach, Contract, Rule
from schemas.contract_file import read_contract
from schemas.errors import InputError, listed, unknown
from schemas.settings import CheckSettings, TableSettings
from tasks.ingestion.guessing.evidence import Hints
from tasks.ingestion.guessing.stand_ins import sentinel_findings, table_sentinels
from tasks.ingestion.inference import infer_columns
from tasks.ingestion.layout import is_unnamed
from tasks.ingestion.own_features import derive, load_function
from tasks.ingestion.readers import read_chunks
from tasks.ingestion.source import Reading
from tasks.model.parsing.cells import as_text
from tasks.model.parsing.levels import Vocabulary, level_key, merge_spellings
from tasks.model.parsing.names import find_name
from tasks.model.parsing.values import expected, without_stand_ins
from tasks.model.user_features import UserFeatures, as_shown


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    columns: dict[str, Column]
    spelt: dict[str, pd.Series]  # the target's cells, as written
    unreadable: list[Breach]
    contract: Contract  # the user's, under the table's names; empty if there is none
    reading: Reading
    findings: list[Finding]
    # The cells of the columns whose values rest on a guess. A model that guessed otherwise must be given these.
    written: pd.DataFrame
    user_features: UserFeatures | None = None  # its columns are the frame's last

    def name(self, wanted: str, role: str) -> str:
        return column_named(wanted, self.columns, role)


def column_named(wanted: str, names: Iterable[str], role: str) -> str:
    if (name := find_name(wanted, list(names))) is None:
        raise unknown(f"column for {role}:", wanted, names)
    return name


def read_table(
    settings: TableSettings, targets: Iterable[str] = (), as_levels: Iterable[str] = (), droppable: Iterable[str] = ()
) -> Table:
    """`as_levels` names columns that a method needs as categories, whatever they look like. `droppable`
    names those that --drop accepts even if the table lacks them."""
    targets = list(targets)
    reading = Reading(expected=tuple(name for name in targets if not is_unnamed(name)))
    raw = _without_padding(_joined(list(read_chunks(settings, reading))), targets, reading)
    if (
        reading.headerless
        and len(targets) == 1
        and not targets[0].lower().startswith("col")
        and not targets[0].isdigit()
    ):
        reading.say(f"the last column is taken as the target {targets[0]!r} (--target column_N picks another)")
        raw = raw.rename(columns={raw.columns[-1]: targets[0]})

    stated = read_contract(settings.contract).rules if settings.contract else {}
    if absent := [name for name in stated if find_name(name, list(raw.columns)) is None]:
        raise InputError(f"The data breaks the contract: it lacks {listed(absent)}. Restore it, or edit the contract.")
    contract = Contract({column_named(name, raw.columns, "the contract"): rule for name, rule in stated.items()})
    spelt = {name: raw[name] for name in (column_named(name, raw.columns, "--target") for name in targets)}
    as_levels = list(as_levels)
    table = _typed(raw, settings, spelt, as_levels, contract, reading)
    if isinstance(settings, CheckSettings) and settings.features is not None:
        table = _with_user_features(table, settings, as_levels)
    # Only now are all the names known.
    for name in settings.drop:
        column_named(name, [*table.columns, *droppable], "--drop")
    by_option = ("--ordered", settings.ordered), ("--units", settings.units), ("--types", settings.types)
    for role, names in (*by_option, ("a method", as_levels)):
        for name in names:
            table.name(name, role)
    return table


def _with_user_features(table: Table, settings: CheckSettings, as_levels: list[str]) -> Table:
    function, frame = load_function(settings.features), table.frame
    given = tuple(column for name, column in table.columns.items() if name not in table.spelt)
    levels = {column.name: frame[column.name].cat.categories for column in given if column.kind == "categorical"}
    # Identifiers have no other spellings, and no place in a saved model.
    vocabularies = {name: Vocabulary(known.tolist()) for name, known in levels.items() if len(known) <= len(frame) / 2}
    derived = derive(function, as_shown(frame, given, vocabularies), table.spelt)
    # The source's own column stays as it was read, since other models and later files know it by its name.
    names = {name: f"{name} (changed)" if name in frame else name for name in derived.cells}
    cells = derived.cells.rename(columns=names).set_axis(frame.index)
    # The options for the file's spelling do not describe what a function computed.
    plain = settings.model_copy(update={"decimal": None, "date_order": None, "missing": [], "keep_sentinels": True})
    added = _typed(cells, plain, {}, as_levels, Contract({}), table.reading)
    if added.unreadable:
        raise InputError(f"{function} returned cells of mixed types: {added.unreadable[0]}. Give them one type.")
    table.reading.say(f"{function.name} adds {listed(added.columns, 10)} (--features)")
    if unused := [*derived.left_out, *(name for name in names if name in frame)]:
        table.reading.not_features.extend(unused)
        table.reading.say(f"{function.name} replaces or leaves out {listed(unused, 10)} (--keep)")
    columns = {name: added.columns[own] for name, own in names.items()}
    return replace(
        table,
        frame=pd.concat([frame, added.frame], axis=1),
        columns=table.columns | added.columns,
        findings=[*table.findings, *added.findings],
        user_features=UserFeatures(function, given, vocabularies, tuple(derived.needs), columns),
    )


def _typed(
    raw: pd.DataFrame,
    settings: TableSettings,
    spelt: dict[str, pd.Series],
    as_levels: list[str],
    contract: Contract,
    reading: Reading,
) -> Table:
    """An option that names none of these columns is passed over."""

    def here[T](by_name: Mapping[str, T]) -> dict[str, T]:
        return {found: value for name, value in by_name.items() if (found := find_name(name, list(raw.columns)))}

    dropped, orders, units = set(here(dict.fromkeys(settings.drop))), here(settings.ordered), here(settings.units)
    types: dict[str, Kind] = dict.fromkeys(units, "numeric")
    types |= {name: rule.type for name, rule in contract.rules.items()}
    types |= here(settings.types)
    types |= dict.fromkeys(here(dict.fromkeys([*as_levels, *orders])), "categorical")

    common = Hints(
        "",
        task=settings.task if isinstance(settings, CheckSettings) else "auto",
        missing=frozenset(spelling.strip().lower() for spelling in settings.missing),
        last_year=settings.last_year,
        timezone=settings.timezone,
    )
    hints = [replace(common, name=n, kind=types.get(n), unit=units.get(n), target=n in spelt) for n in raw.columns]
    inferred = infer_columns(raw, hints, dropped, settings, reading)
    # Where the contract bounds a column, its rule says what becomes of a stray value.
    exempt = dropped | {name for name, rule in contract.rules.items() if rule != Rule(rule.type)}
    # A group's number is a name.
    if isinstance(settings, CheckSettings) and settings.group:
        exempt.update(here({settings.group: None}))
    numbers = {c.name: parsed.values for c, parsed, _ in inferred if c.kind == "numeric" and c.name not in exempt}
    sentinels = {} if settings.keep_sentinels else table_sentinels(numbers)
    findings = sentinel_findings(numbers, sentinels)

    columns, values, unreadable = {}, {}, []
    for column, (cells, bad), _ in inferred:
        name = column.name
        if name in sentinels:
            column = replace(column, sentinels=sentinels[name])
            cells = without_stand_ins(cells, column)
        if column.other_units:
            findings.append(_mixed_units(column))
        if column.kind == "categorical":
            cells = _merged(name, cells, findings)
        if name in orders:
            column = replace(column, order=_checked_order(name, orders[name], cells))
        if len(bad):
            unreadable.append(Breach(name, expected(column), raw[name].iloc[bad]))
        columns[name], values[name] = column, cells
    written = raw[[column.name for column, _, guessed in inferred if guessed or column.name in sentinels]]
    return Table(pd.DataFrame(values, copy=False), columns, spelt, unreadable, contract, reading, findings, written)


def _joined(chunks: list[pd.DataFrame]) -> pd.DataFrame:
    raw = pd.concat(chunks) if len(chunks) > 1 else chunks[0]
    # Chunks with different levels lose their type when joined.
    levels = [name for name, dtype in chunks[0].dtypes.items() if isinstance(dtype, pd.CategoricalDtype)]
    return raw.astype(dict.fromkeys(levels, "category")) if len(chunks) > 1 and levels else raw


def _without_padding(raw: pd.DataFrame, targets: list[str], reading: Reading) -> pd.DataFrame:
    """Drop nameless columns that are empty, or that only number the rows."""
    for position, name in enumerate(raw.columns):
        if not is_unnamed(name) or name in targets or (reading.headerless and position < raw.shape[1] - 1):
            continue
        cells = pd.Series(as_text(raw[name]), dtype="str").fillna("")
        if (cells == "").all():
            reading.say(f"left out the empty, nameless column {position + 1}")
        elif position == 0 and cells.str.fullmatch(r"\d{1,15}").all() and (np.diff(cells.astype(int)) == 1).all():
            reading.say("left out the nameless first column, which numbers the rows")
        else:
            continue
        raw = raw.drop(columns=name)
    return raw


def _mixed_units(column: Column) -> Finding:
    name, others = column.name, listed(column.other_units)
    if column.kind == "vector":
        message = f"{name!r} mixes {others}, which cannot be converted. Each is a feature of its own."
    else:
        message = (
            f"{name!r} is in {column.unit!r}, but some cells are in {others}, which cannot be converted. "
            "They are read as blank; --units picks the unit to keep."
        )
    return Finding("mixed_units", name, message)


def _merged(name: str, cells: pd.Categorical, findings: list[Finding]) -> pd.Categorical:
    """One level for each set of spellings, in sorted order, so that the order of rows does not matter."""
    levels = cells.categories
    # A column with a new level on nearly every row holds identifiers, which are never merged.
    if len(levels) > max(1000, len(cells) // 2):
        return cells
    merged = {}
    if len(set(map(level_key, levels.tolist()))) < len(levels):
        merged = merge_spellings(levels.tolist(), cells.value_counts().to_numpy())
    if merged:
        shown = ", ".join(f"{variant!r} as {level!r}" for variant, level in list(merged.items())[:4])
        findings.append(Finding("merged_levels", name, f"{name!r} spells some levels in several ways; read {shown}."))
        levels = pd.Index([merged.get(level, level) for level in levels], dtype="str")
    codes, levels = pd.factorize(levels, sort=True)
    return pd.Categorical.from_codes(
        np.append(codes, -1).astype(cells.codes.dtype)[cells.codes], levels, validate=False
    )


def _checked_order(name: str, order: list[str], cells: pd.Categorical) -> tuple[str, ...]:
    if len(strangers := cells.categories[Vocabulary(order).codes(cells.categories.tolist()) < 0]):
        raise InputError(f"Column {name!r} also holds {listed(strangers)}. Add that to its order in --ordered.")
    return tuple(order)
