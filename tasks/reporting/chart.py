"""A figure as data. Summaries make charts, `drawing` draws them, and the page places them."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

_CURVE_POINTS = 150
OTHER_CLASSES = "other classes"


@dataclass(frozen=True)
class Chart:
    """The columns of `data`: lines and points take series, x, y; bars take label, value; gaps and a matrix take all.
    Lines and bars may add low and high."""

    name: str
    kind: Literal["lines", "points", "bars", "gaps", "matrix", "tree", "dendrogram", "timeline"]
    title: str
    note: str
    data: pd.DataFrame
    x: str = ""
    y: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    main: bool = False  # also saved as PNG, with its data as CSV
    rows: str = ""  # which rows it shows, for the PNG, which has no note
    classes: tuple[str, ...] = ()  # in the order of their colours, where series are named after them


@dataclass(frozen=True)
class Drawn:
    chart: Chart
    svg: str
    png: bytes | None


@dataclass(frozen=True)
class Passage:
    """A model's picture that is text: rules, or boundaries."""

    title: str
    text: str


def curve(series: str, x: Any, y: Any, **more: Any) -> pd.DataFrame:
    """A curve thinned to even steps along its length, so that its corners survive."""
    x, y = np.asarray(x, float), np.asarray(y, float)
    kept = np.arange(len(x))
    if len(x) > _CURVE_POINTS:
        length = np.append(0, (np.abs(np.diff(x)) / (np.ptp(x) or 1) + np.abs(np.diff(y)) / (np.ptp(y) or 1)).cumsum())
        kept = np.unique(np.append(np.searchsorted(length, np.linspace(0, length[-1], _CURVE_POINTS)[:-1]), len(x) - 1))
    return pd.DataFrame(
        {"series": series, "x": x[kept], "y": y[kept]} | {key: np.asarray(values)[kept] for key, values in more.items()}
    )


def joined(curves: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(curves, ignore_index=True)


def class_order(labels: tuple[str, ...], y: np.ndarray) -> tuple[str, ...]:
    """The commonest first, by all the training rows, so that every chart agrees."""
    if not labels:
        return ()
    return tuple(labels[code] for code in np.argsort(-np.bincount(y, minlength=len(labels)), kind="stable"))


def by_class(labels: tuple[str, ...], y: np.ndarray, order: tuple[str, ...], most: int = 7) -> np.ndarray:
    """Each row's label, with the rarer of many classes as one, since no more colours can be told apart."""
    kept = set(order if len(order) <= most + 1 else order[:most])
    return np.array([label if label in kept else OTHER_CLASSES for label in labels], object)[y]
