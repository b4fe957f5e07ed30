"""Columns that give the target away. Judged on training rows alone."""

from dataclasses import replace

import numpy as np
import pandas as pd

from schemas.columns import Finding
from schemas.errors import InputError, listed
from schemas.settings import TableSettings
from tasks.ingestion.table import column_named
from tasks.runtime.progress import announce
from tasks.validation.dataset import Dataset

_SAMPLE = 10_000
_PURE = 0.98
_SUSPICIOUS = 0.97


def audit_leaks(data: Dataset, train: np.ndarray, settings: TableSettings) -> Dataset:
    announce("Looking for leaks")
    kept = {column_named(name, data.columns, "--keep") for name in settings.keep}
    rows = _sample(data, train, settings.seed)
    frame, y = data.frame.iloc[rows], data.y[rows]
    roles, findings, numbers = dict(data.roles), list(data.findings), {}
    for name in data.named("feature"):
        column = data.columns[name]
        if column.kind == "numeric":
            values = frame[name].to_numpy()
        else:
            values = pd.factorize(frame[name], sort=True, use_na_sentinel=False)[0].astype(float)
        if _is_copy(values, y, bool(data.target.labels), column.kind == "numeric"):
            if name not in kept and (own := data.user_features) and name in own.needs:
                raise InputError(
                    f"{own.function} reads {name!r}, which is a copy or a relabelling of the target. "
                    "Leave it out of the function; or, if it is known before the outcome, --keep it."
                )
            fate = "It is used, as --keep asks" if name in kept else "It is not used; --keep uses it"
            findings.append(Finding("leak", name, f"{name!r} is a copy or a relabelling of the target. {fate}."))
            roles[name] = "feature" if name in kept else "leak"
            continue
        if column.kind == "numeric" and np.isfinite(values).all():
            numbers[name] = values
        if len(y) >= 30 and (strength := _strength(values, y, bool(data.target.labels), column.kind != "categorical")):
            message = (
                f"{name!r} alone predicts the target almost perfectly ({strength}). It is used; "
                "if it is known only after the outcome, --drop it."
            )
            findings.append(Finding("suspicious", name, message))
    if not data.target.labels and not any(f.code == "suspicious" for f in findings) and (parts := _formula(numbers, y)):
        message = (
            f"The target is almost exactly a formula of {listed(parts)}. They are used; "
            "if one is known only after the outcome, --drop it."
        )
        findings.append(Finding("suspicious", parts[0], message))
    return replace(data, roles=roles, findings=findings)


def _sample(data: Dataset, train: np.ndarray, seed: int) -> np.ndarray:
    """Rows in random order, with as much room for a rare class as for a common one."""
    rows = np.random.default_rng(seed).permutation(train)
    if not data.target.labels or len(rows) <= _SAMPLE:
        return rows[:_SAMPLE]
    rows = rows[: 20 * _SAMPLE]
    return rows[pd.Series(rows).groupby(data.y[rows]).cumcount() < _SAMPLE // len(data.target.labels)]


def _is_copy(values: np.ndarray, y: np.ndarray, classes: bool, numeric: bool) -> bool:
    known = ~np.isnan(values)
    if known.mean() >= 0.5 and not classes and numeric:
        ranks = pd.DataFrame({"x": values[known], "y": y[known]}).rank()
        if (values[known] == y[known]).mean() >= _PURE or (
            np.ptp(ranks["x"]) > 0 and abs(ranks["x"].corr(ranks["y"])) > 0.99999
        ):
            return True
    if not classes and len(pd.unique(y)) > len(y) / 5:
        return False
    # A blank may be a level of its own, or a gap in the copy.
    return _one_to_one(values, y) or (0.5 <= known.mean() < 1 and _one_to_one(values[known], y[known]))


def _one_to_one(values: np.ndarray, y: np.ndarray) -> bool:
    levels, classes = pd.factorize(values, use_na_sentinel=False)[0], pd.factorize(y)[0]
    if not 0 < classes.max() <= levels.max() <= classes.max() + 2:
        return False
    table = np.zeros((classes.max() + 1, levels.max() + 1))
    np.add.at(table, (classes, levels), 1)
    match = table.argmax(axis=1)
    hits = table.max(axis=1)
    pure = min((hits / table.sum(axis=1)).mean(), (hits / table.sum(axis=0)[match]).mean())
    return len(set(match)) == len(match) and pure >= _PURE


def _strength(values: np.ndarray, y: np.ndarray, classes: bool, ordered: bool) -> str | None:
    """How well a lookup table on the column does, each half of the rows being predicted from the other."""
    if ordered and len(pd.unique(values[:500])) > 16:
        edges = np.nanquantile(
            np.where(np.isinf(values), np.nan, values), np.linspace(0, 1, int(np.clip(len(y) // 20, 8, 100)))
        )
        values = np.where(np.isnan(values), -1, np.searchsorted(edges, values))
    levels, half = pd.factorize(values, use_na_sentinel=False)[0], np.arange(len(y)) % 2
    width = y.max() + 1 if classes else 1
    sums = np.zeros((2, levels.max() + 1, width))
    np.add.at(sums, (half, levels, y if classes else np.zeros_like(half)), 1 if classes else y - y.mean())
    counts = np.bincount(half * sums.shape[1] + levels, minlength=2 * sums.shape[1]).reshape(2, -1, 1)
    means = (sums + (np.bincount(y) / len(y) * 1e-3 if classes else 0)) / (counts + 1e-3)
    if not classes:
        score = 1 - ((y - y.mean() - means[1 - half, levels, 0]) ** 2).mean() / (y.var() or 1)
        return f"R² {score:.3f}" if score >= _SUSPICIOUS else None
    if width > 2:
        score = (means.argmax(axis=2)[1 - half, levels] == y).mean()
        return f"accuracy {score:.3f}" if 1 - score <= (1 - _SUSPICIOUS) * (1 - np.bincount(y).max() / len(y)) else None
    if not 5 <= y.sum() <= len(y) - 5:
        return None
    score = (pd.Series(means[1 - half, levels, 1]).rank()[y == 1].mean() - (y.sum() + 1) / 2) / (len(y) - y.sum())
    return f"ROC AUC {score:.3f}" if score >= _SUSPICIOUS else None


def _formula(numbers: dict[str, np.ndarray], y: np.ndarray) -> list[str]:
    """Up to three columns whose weighted sum or product is the target."""
    if len(y) < 30:
        return []
    for logged in (False, True):
        names = [name for name, values in numbers.items() if not logged or values.min() > 0]
        if not names or (logged and y.min() <= 0):
            continue
        scale = np.log if logged else np.asarray
        X = np.column_stack([*(scale(numbers[name][:2000]) for name in names), scale(y[:2000])])
        X = X / np.maximum(np.abs(X).max(axis=0), 1e-300)
        X -= X.mean(axis=0)
        total, chosen = (X[:, -1] ** 2).sum(), []
        for _ in range(min(3, len(names))):
            best = int(((X[:, -1] @ X[:, :-1]) ** 2 / ((X[:, :-1] ** 2).sum(axis=0) + 1e-12)).argmax())
            chosen.append(names[best])
            X = X - np.outer(X[:, best], X[:, best] @ X / (X[:, best] @ X[:, best] + 1e-12))
            if (X[:, -1] ** 2).sum() < 2e-4 * total:
                return chosen
    return []
