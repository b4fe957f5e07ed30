"""Clusters and outliers in words, and in the user's units."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

_TRAITS = 4
_UNUSUAL_ROWS = 10


@dataclass(frozen=True)
class ClusterProfile:
    number: int
    rows: int
    traits: list[str]


@dataclass(frozen=True)
class UnusualRow:
    row: int
    score: float
    reasons: list[str]


def _value(value: float | pd.Timestamp) -> str:
    return (
        f"{value:%Y-%m-%d}"
        if isinstance(value, pd.Timestamp)
        else f"{value:,.0f}"
        if 1e3 <= abs(value) < 1e12
        else f"{value:.3g}"
    )


def describe_clusters(frame: pd.DataFrame, clusters: np.ndarray) -> list[ClusterProfile]:
    """Traits are ranked by the gap in mean rank or in share, which puts numbers and levels on one scale."""
    sizes = np.bincount(clusters)
    frame, clusters = frame.iloc[(rows := slice(None, None, len(frame) // 100_000 + 1))], clusters[rows]
    ranks = frame.select_dtypes(["number", "datetime"]).rank(pct=True)
    profiles = []
    for number in np.flatnonzero(sizes):
        inside, traits = clusters == number, []
        gaps = (2 * (ranks[inside].mean() - ranks[~inside].mean())).dropna()
        for name in gaps.abs().nlargest(_TRAITS).index:
            here, there = frame.loc[inside, name], frame.loc[~inside, name]
            kind = "median" if here.median() != there.median() else "mean"
            words = f"{kind} {_value(here.agg(kind))}, against {_value(there.agg(kind))}"
            traits.append((abs(gaps[name]), f"{name} is {'higher' if gaps[name] > 0 else 'lower'}: {words} elsewhere"))
        for name, cells in frame.select_dtypes("category").items() if 0 < inside.sum() < len(inside) else ():
            here, there = (cells[part].value_counts() / part.sum() for part in (inside, ~inside))
            level = (here - there).idxmax()
            traits.append(
                (
                    here[level] - there[level],
                    f"{name} is {level} in {here[level]:.0%} of its rows, against {there[level]:.0%} elsewhere",
                )
            )
        traits.sort(reverse=True)
        profiles.append(
            ClusterProfile(int(number), int(sizes[number]), [words for gap, words in traits[:_TRAITS] if gap > 0.15])
        )
    return profiles


def unusual_rows(frame: pd.DataFrame, scores: np.ndarray) -> list[UnusualRow]:
    """Each with the columns in which few rows are as extreme. Values are not given, only where they lie."""
    top = np.argsort(-scores, kind="stable")[:_UNUSUAL_ROWS]
    oddities: list[list[tuple[float, str]]] = [[] for _ in top]
    for name, cells in frame.items():
        middle = cells.median() if cells.dtype.kind in "fM" else None
        for found, value in zip(oddities, cells.iloc[top], strict=True):
            if pd.isna(value):
                share, words = cells.isna().mean(), "is blank"
            elif middle is not None:
                share, words = (
                    ((cells >= value).mean(), "is very high")
                    if value > middle
                    else ((cells <= value).mean(), "is very low")
                )
            elif isinstance(cells.dtype, pd.CategoricalDtype):
                share, words = (cells == value).mean(), "has a rare level"
            else:
                continue
            if share <= 0.05:
                found.append((share, f"{name} {words} (1 row in {1 / share:,.0f})"))
    return [
        UnusualRow(
            int(frame.index[row]) + 1,
            float(scores[row]),
            [words for _, words in sorted(found)[:3]] or ["no one column, but their combination"],
        )
        for row, found in zip(top, oddities, strict=True)
    ]
