"""The audit that needs no split: the contract, the target, each column's role, and repeated rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from mlalgos.numerics.weights import weights_of
from schemas.columns import Column, Finding, Target
from schemas.contract import Breach, Contract, Rule, broken_rows, describe
from schemas.errors import InputError, counted, listed
from schemas.settings import CheckSettings, TableSettings
from tasks.ingestion.source import Reading
from tasks.ingestion.table import Table
from tasks.model.user_features import UserFeatures
from tasks.validation.identifiers import why_identifier
from tasks.validation.near_copies import near_copies
from tasks.validation.repeats import cell_hashes, identities, joined_units, mix, row_hashes, whole_copies
from tasks.validation.target import check_enough, class_findings, read_target
from tasks.validation.weights import checked_weights, weight_column

_MOST_UNLABELLED = 20_000


@dataclass(frozen=True)
class Audit:
    """A table whose columns have roles: feature, target, group, time, weight, dropped, identifier, constant or leak."""

    frame: pd.DataFrame  # its index is each row's position in the source
    columns: dict[str, Column]
    roles: dict[str, str]
    contract: Contract
    stated: list[str]  # the columns whose rules the user wrote
    set_aside: pd.DataFrame
    reading: Reading
    findings: list[Finding]
    written: pd.DataFrame  # the raw cells of columns that another model may read otherwise
    user_features: UserFeatures | None

    @property
    def inputs(self) -> list[str]:
        """The source's columns that a model reads: its features, and those that the user's function needs."""
        features = set(self.named("feature"))
        if (own := self.user_features) and features & set(own.names):
            features = (features - set(own.names)) | set(own.needs)
        return [name for name in self.columns if name in features]

    def named(self, role: str) -> list[str]:
        return [name for name, held in self.roles.items() if held == role]

    def with_findings(self, more: list[Finding]) -> Self:
        return replace(self, findings=[*self.findings, *more])

    def require_features(self) -> None:
        if not self.named("feature"):
            left_out = [f"{name}: {role}" for name, role in self.roles.items() if role != "target"]
            raise InputError(
                f"No column is left to learn from ({listed(left_out, 8)}). Use --keep COL to use one anyway."
            )


@dataclass(frozen=True)
class BlankTargets:
    """A sample of the rows whose class is blank. `keys` and `time` are as those of a `Dataset`."""

    frame: pd.DataFrame
    keys: np.ndarray
    time: np.ndarray | None


@dataclass(frozen=True)
class Dataset(Audit):
    target: Target
    y: np.ndarray
    keys: np.ndarray  # by content, so that a later run knows the row or its group again
    units: np.ndarray  # rows with one number never part
    time: np.ndarray | None
    weights: np.ndarray | None = None  # all above 0
    unlabelled: BlankTargets | None = None


def audit_table(table: Table, settings: TableSettings, roles: dict[str, str], enforce: bool = True) -> Audit:
    """`roles` holds those known beforehand. With `enforce` off, a breach is a finding and no error."""
    stated = table.contract.rules
    contract = Contract({name: stated.get(name, Rule(column.kind)) for name, column in table.columns.items()})
    breaches = [breach for breach in table.unreadable if breach.column in stated]
    unreadable = {breach.column: breach.cells.index for breach in breaches}
    # Reading has just typed each column, so `check` spares itself pandera's start-up unless there are rules.
    for breach in contract.breaches(table.frame) if enforce or contract.has_checks else []:
        # An unreadable cell is blank now, but is reported once.
        if len(cells := breach.cells.drop(unreadable.get(breach.column, []), errors="ignore")):
            breaches.append(replace(breach, cells=cells))
    bad = broken_rows(breaches, settings.bad_rows if enforce else "set_aside")
    findings = list(table.findings)
    findings += [
        Finding("bad_value", b.column, f"{b}. Read as blank.") for b in table.unreadable if b.column not in stated
    ]
    if breaches:
        fate = "were set aside" if settings.bad_rows == "set_aside" else "would stop a run"
        findings.append(
            Finding(
                "bad_rows",
                breaches[0].column,
                f"{counted(len(bad), 'row')} that break the contract {fate}: {describe(breaches)}.",
            )
        )
    frame = table.frame.drop(index=bad) if len(bad) else table.frame

    roles = {table.name(name, "--drop"): "dropped" for name in settings.drop} | roles
    kept = {table.name(name, "--keep") for name in settings.keep}
    roles = {name: "dropped" for name in table.reading.not_features if name not in kept} | roles
    # Identifiers repeat along with their rows, so they are judged on one copy of each.
    varied = sorted(frame.columns, key=lambda name: -frame[name].iloc[:200].nunique())
    distinct = frame
    if len(pd.unique(row_hashes(frame, varied[:3]))) < len(frame):
        distinct = frame[~pd.Series(row_hashes(frame, varied)).duplicated().to_numpy()]
    for name, column in table.columns.items():
        if name in roles and name not in kept:
            continue
        if name in kept:
            roles[name] = roles[name] if roles.get(name) == "target" else "feature"
        elif frame[name].iloc[:200].nunique(dropna=False) < 2 and frame[name].nunique(dropna=False) < 2:
            roles[name] = "constant"
        elif reason := why_identifier(column, distinct[name]):
            roles[name] = "identifier"
            findings.append(
                Finding(
                    "identifier", name, f"{name!r} is taken for an identifier and not used: {reason}. --keep uses it."
                )
            )
        else:
            roles[name] = "feature"
    roles = {name: roles[name] for name in table.columns}
    if constant := [name for name, role in roles.items() if role == "constant"]:
        findings.append(
            Finding("constant", constant[0], f"Not used, being empty or the same on every row: {listed(constant)}.")
        )
    return Audit(
        frame,
        table.columns,
        roles,
        contract,
        list(stated),
        _set_aside(table, breaches, bad),
        table.reading,
        findings,
        table.written,
        table.user_features,
    )


def _set_aside(table: Table, breaches: list[Breach], bad: np.ndarray) -> pd.DataFrame:
    rows = table.frame.loc[bad]
    reasons = pd.Series("", bad, dtype="str")
    for breach in breaches:
        reasons.loc[breach.cells.index] += f"{breach.column} {breach.demand}; "
    for breach in table.unreadable if breaches else []:
        rows[breach.column] = breach.cells.reindex(bad).astype(object).fillna(rows[breach.column].astype(object))
    return pd.concat(
        [pd.DataFrame({"source_row": bad + 1, "breach": reasons.str.removesuffix("; ")}, bad), rows], axis=1
    )


def build_dataset(table: Table, settings: CheckSettings, enforce: bool = True) -> Dataset:
    group = settings.group and table.name(settings.group, "--group")
    time = settings.time and table.name(settings.time, "--time")
    weight = settings.weight and weight_column(table, settings.weight)
    if {group, time, weight} & set(table.spelt):
        raise InputError("The target cannot also be the column of --group, --time or --weight.")
    roles = dict.fromkeys(table.spelt, "target") | {
        name: role for name, role in ((weight, "weight"), (group, "group")) if name
    }
    if time and table.columns[time].kind not in ("numeric", "datetime"):
        raise InputError(
            f"--time needs dates or numbers, but {time!r} holds {listed(table.frame[time].dropna().unique()[:3])}."
        )
    # A date's calendar still says something about a later row; a mere counter does not.
    roles |= {time: "time"} if time and table.columns[time].kind == "numeric" else {}
    audit = audit_table(table, settings, roles, enforce)
    frame, findings, features = audit.frame, list(audit.findings), audit.named("feature")

    usable = np.zeros(len(table.frame), bool)
    usable[frame.index] = frame[time].notna() if time else True
    if untimed := len(frame) - int(usable.sum()):
        findings.append(Finding("missing_time", time, f"Set aside {counted(untimed, 'row')} with no {time!r}."))
    if weight and (weightless := usable & (table.frame[weight] == 0).to_numpy()).any():
        usable &= ~weightless
        if not usable.any():
            raise InputError(f"Every weight in {weight!r} is 0, which leaves no row to learn from.")
        message = f"Set aside {counted(int(weightless.sum()), 'row')} whose weight is 0."
        findings.append(Finding("zero_weight", weight, message))
    target, y = read_target(table, settings, usable)
    known = ~np.isnan(y)
    if blank := int(usable.sum() - known.sum()):
        message = f"Set aside {counted(blank, 'row')} whose target is blank or infinite."
        message += " Only self_training learns from them." if target.labels and blank >= known.sum() / 2 else ""
        findings.append(Finding("missing_target", target.name, message))
    frame, y = frame if known.all() else table.frame[known], y[known].astype(int if target.labels else float)
    check_enough(target, y)

    content = sorted({*features, *([time] if time else [])})
    hashes = row_hashes(frame, content)
    weights = checked_weights(frame[weight], table.columns[weight]) if weight else None
    whole_rows = mix(hashes, row_hashes(frame, [name for name in (group, weight) if name]))
    copies, once = whole_copies(mix(whole_rows, pd.util.hash_array(y)))
    if once is not None:
        frame, y, hashes, weights = frame[once], y[once], hashes[once], weights_of(weights, once)
        findings.append(Finding("duplicates", None, f"Every row is present {copies} times; one copy of each is used."))
        check_enough(target, y)
    keys, copied, natural = identities(frame, content, hashes, y)
    if copied:
        message = (
            f"{counted(copied, 'row')} repeat another row. Copies stay on one side of every split, "
            "so they cannot flatter a score."
        )
        findings.append(Finding("duplicates", None, message))
    if natural > 0.05 * len(y):
        findings.append(
            Finding("repeats", None, f"{counted(natural, 'row')} repeat by nature, and are split like any other.")
        )
    # Under --time, a later row that resembles an earlier one is just what the model will meet.
    units = keys if time else _with_near_copies(frame, features, hashes, keys, y)
    if units is not keys:
        near = len(pd.unique(keys)) - len(pd.unique(units))
        message = (
            f"{counted(near, 'row')} nearly repeat another row. Near-copies stay on one side of every split, "
            "so the scores are for rows unlike any that the model has seen."
        )
        findings.append(Finding("near_copies", None, message))
    if group:
        groups = np.where(frame[group].isna(), keys, cell_hashes(frame[group]))
        keys, units = groups, joined_units(groups, units)
    findings += class_findings(target, y)
    moments = frame[time].to_numpy().astype(float) if time else None
    return Dataset(
        **vars(replace(audit, frame=frame, findings=findings)),
        target=target,
        y=y,
        keys=keys,
        units=pd.factorize(units)[0],
        time=moments,
        weights=weights,
        unlabelled=_blank_targets(table.frame, usable & ~known, content, group, time) if target.labels else None,
    )


def _blank_targets(
    frame: pd.DataFrame, blank: np.ndarray, content: list[str], group: str | None, time: str | None
) -> BlankTargets | None:
    if not blank.any():
        return None
    rows = frame.iloc[np.sort(np.random.default_rng(0).permutation(np.flatnonzero(blank))[:_MOST_UNLABELLED])]
    keys = row_hashes(rows, content)
    keys = np.where(rows[group].isna(), keys, cell_hashes(rows[group])) if group else keys
    return BlankTargets(rows, keys, rows[time].to_numpy().astype(float) if time else None)


def _with_near_copies(
    frame: pd.DataFrame, features: list[str], hashes: np.ndarray, keys: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """The keys, made equal among near-copies."""
    distinct = np.flatnonzero(~pd.Index(hashes).duplicated())
    if (clusters := near_copies(frame, features, distinct, y)) is None:
        return keys
    codes = pd.factorize(keys)[0]
    units = np.arange(len(keys)) + len(keys)
    units[codes[distinct]] = clusters
    return units[codes]
