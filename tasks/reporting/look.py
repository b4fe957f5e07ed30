"""What all drawings share: colours, sizes, and the fitting of users' text."""

import re
from itertools import accumulate
from typing import Any

from tasks.reporting.chart import OTHER_CLASSES, Chart

# Okabe and Ito's colours, which colour-blind readers can tell apart; dashes and markers repeat the distinction.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6A3D9A", "#777777")
INK, FAINT = "#1c2430", "#9aa4b2"
WIDTH, WIDE, HEIGHT = 4.4, 10, 3.3


def colour_of(chart: Chart, series: object, place: int) -> str:
    """A class has one colour in every chart, and the rarest share grey. Any other series goes by its place."""
    if series in chart.classes:
        return COLOURS[min(chart.classes.index(series), len(COLOURS) - 1)]
    if series == OTHER_CLASSES:
        return COLOURS[-1]
    palette = chart.options.get("palette", COLOURS)
    return palette[place % len(palette)]


def _breadth(letter: str) -> float:
    return 2 if ord(letter) > 0x2E7F else 1.2 if letter.isupper() or not letter.isascii() else 1


def _fitting(text: str, width: float) -> int:
    """How many of its first letters take no more room than so many small Latin ones."""
    return sum(used <= width for used in accumulate(map(_breadth, text)))


def cut(text: object, width: int) -> str:
    """Cut in the middle, since long names often differ only at their ends."""
    plain = re.sub(r"[\x00-\x1f\x7f]", " ", str(text))
    if _fitting(plain, width + 1) == len(plain):
        return plain
    return f"{plain[: _fitting(plain, width * 2 / 3)]}…{plain[-_fitting(plain[::-1], width / 3) :]}"


def wrapped(text: object, width: int) -> str:
    """On two lines at most."""
    plain = cut(text, 2 * width - 4)
    if (fits := _fitting(plain, width + 1)) == len(plain):
        return plain
    space = max(plain.rfind(" (", 0, fits + 1), 0) or plain.rfind(" ", 0, fits + 1)
    head, rest = (plain[:space], plain[space + 1 :]) if space > fits // 4 else (plain[:fits], plain[fits:])
    return f"{head}\n{cut(rest, width)}"


def inches(labels: list[str]) -> float:
    return 0.15 + 0.076 * max(sum(map(_breadth, line)) for label in labels for line in label.split("\n"))


def place(axes: Any, height: float, left: float, bottom: float, width: float = WIDTH) -> None:
    """Margins from the labels' lengths. A layout engine would draw everything twice to find them."""
    left = min(left, width * 0.6)
    axes.figure.set_size_inches(width, height)
    axes.set_position((left / width, bottom / height, (width - left - 0.25) / width, (height - bottom - 0.3) / height))
