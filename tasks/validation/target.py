"""The target: its task, its labels and its values."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from schemas.columns import Finding, Target, Task
from schemas.errors import InputError, counted, listed, unknown
from schemas.limits import MAX_CLASSES, MIN_ROWS
from schemas.settings import CheckSettings
from tasks.ingestion.table import Table
from tasks.model.parsing.cells import as_text
from tasks.model.parsing.levels import Vocabulary

_MOST_NUMBERED_CLASSES = 20
_IMBALANCED = 0.05
_RARE_ROWS = 10


def read_target(table: Table, settings: CheckSettings, usable: np.ndarray) -> tuple[Target, np.ndarray]:
    """The target, and its value on each row: a number or a class's position; NaN where blank or not `usable`."""
    names = list(table.spelt)
    columns = tuple(table.columns[name] for name in names)
    if _is_regression(table, names, settings):
        if settings.positive is not None:
            raise InputError(f"--positive needs two classes, but {names[0]!r} is a number to predict.")
        values = table.frame[names[0]].to_numpy()
        return Target(columns, "regression"), np.where(np.isfinite(values) & usable, values, np.nan)

    parts = [_labels(table, name) for name in names]
    joined = (
        parts[0]
        if len(parts) == 1
        else pd.Categorical(pd.Series(parts[0]).str.cat(list(map(pd.Series, parts[1:])), sep="/"))
    )
    joined = pd.Categorical.from_codes(np.where(usable, joined.codes, -1), joined.categories).remove_unused_categories()
    labels, codes = joined.categories.tolist(), joined.codes.astype(int)
    if len(labels) > MAX_CLASSES:
        raise InputError(
            f"The target {'/'.join(names)!r} has {len(labels):,} classes; the limit is {MAX_CLASSES:,}. "
            "Is it the right column? For a number to predict, pass --task regression."
        )
    task: Task = "binary" if len(labels) == 2 else "multiclass"
    if task == "binary" and _positive(labels, codes, settings.positive) == 0:
        labels, codes = labels[::-1], np.where(codes < 0, -1, 1 - codes)
    if task == "multiclass" and len(labels) > 2 and settings.positive is not None:
        raise InputError(f"--positive needs two classes, but the target has {len(labels)}: {listed(labels)}.")
    values = _typed(labels, table.spelt[names[0]], columns[0].kind) if len(names) == 1 else labels
    return Target(columns, task, tuple(labels), tuple(values)), np.where(codes < 0, np.nan, codes)


def _is_regression(table: Table, names: list[str], settings: CheckSettings) -> bool:
    numeric = len(names) == 1 and table.columns[names[0]].kind == "numeric"
    if settings.task == "regression" and not numeric:
        raise InputError(
            f"Regression needs one column of numbers, but {'/'.join(names)!r} holds "
            f"{listed(table.frame[names[0]].dropna().unique()[:3])}. Use --task classification, or --types."
        )
    if not numeric or settings.task != "auto":
        return settings.task == "regression"
    if table.spelt[names[0]].dtype.kind == "m":
        return True
    values = table.frame[names[0]].to_numpy()
    values = values[np.isfinite(values)]
    seen = pd.unique(values)
    if len(seen) <= 2:
        return False
    if (seen % 1 == 0).all() and len(seen) <= min(_MOST_NUMBERED_CLASSES, len(values) / 5):
        table.reading.say(f"the target's {len(seen)} whole numbers are taken as classes (--task)")
        return False
    return True


def _labels(table: Table, name: str) -> pd.Categorical:
    cells = table.frame[name]
    if table.columns[name].kind == "categorical":
        return cells.array
    # Equal values are one class, under the spelling of the first.
    codes, _ = pd.factorize(cells.replace([np.inf, -np.inf], np.nan), sort=True)
    seen, first = np.unique(codes, return_index=True)
    written = table.spelt[name].iloc[first[seen >= 0]]
    return pd.Categorical.from_codes(
        codes, written.astype(str) if written.dtype.kind == "f" else as_text(written).to_pylist()
    )


def _positive(labels: list[str], codes: np.ndarray, wanted: str | None) -> int:
    if wanted is None:
        return int((codes == 1).sum() <= (codes == 0).sum())
    if (found := Vocabulary(labels).codes([wanted])[0]) < 0:
        raise unknown("label for --positive:", wanted, labels)
    return int(found)


def _typed(labels: list[str], written: pd.Series, kind: str) -> list[Any]:
    """The labels in the type that the user's own frame holds."""
    if {label.lower() for label in labels} == {"true", "false"}:
        return [label.lower() == "true" for label in labels]
    inner = written.dtype.categories.dtype if isinstance(written.dtype, pd.CategoricalDtype) else written.dtype
    if kind == "numeric" or inner.kind in "iuf":
        for number in (int, float):
            with suppress(ValueError):
                return [number(label) for label in labels]
    return labels


def check_enough(target: Target, y: np.ndarray) -> None:
    if len(y) < MIN_ROWS:
        raise InputError(f"Only {counted(len(y), 'row')} with a target: at least {MIN_ROWS} are needed to validate.")
    if np.ptp(y) == 0:
        only = f"one class, {target.labels[0]!r}" if target.labels else f"one value, {y[0]:g}"
        raise InputError(f"The target {target.name!r} has only {only}. At least 2 are needed.")
    if target.labels:
        counts = np.bincount(y)
        if (counts >= 2).sum() < 2 or len(counts) > len(y) / 2:
            raise InputError(
                f"The target {target.name!r} has too few rows in its classes, "
                f"such as {target.labels[counts.argmin()]!r} "
                f"with {counts.min()}. At least 2 classes with 2 rows each, and 2 rows a class on average, are needed."
            )
    elif np.abs(y).max() > 1e150:
        raise InputError(f"The target {target.name!r} holds {np.abs(y).max():g}; the limit is 1e150. Rescale it.")


def class_findings(target: Target, y: np.ndarray) -> list[Finding]:
    if not target.labels:
        return []
    counts, found = np.bincount(y), []
    if counts.min() < _IMBALANCED * len(y):
        message = (
            f"The class {target.labels[counts.argmin()]!r} has {counts.min() / len(y):.1%} of the rows "
            f"({counts.min():,} of {len(y):,}), so accuracy alone would mislead."
        )
        found.append(Finding("imbalance", target.name, message))
    if rare := [label for label, count in zip(target.labels, counts, strict=True) if count < _RARE_ROWS]:
        message = f"Fewer than {_RARE_ROWS} rows hold {listed(rare)}. They are kept, but their scores are unsure."
        found.append(Finding("rare_class", target.name, message))
    return found
