"""Draws charts, in one style."""

import io
import re
from functools import cache
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib import font_manager, ticker
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from tasks.reporting.chart import Chart, Drawn
from tasks.reporting.look import COLOURS, FAINT, HEIGHT, INK, WIDTH, colour_of, cut, inches, place, wrapped
from tasks.reporting.timeline import timeline
from tasks.reporting.tree_drawing import tree

_DASHES = ("-", "--", "-.", ":")
_MARKERS = "o^sDvP<X"
_WIDE_SCRIPTS = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "PingFang SC",
    "Hiragino Sans",
    "Arial Unicode MS",
    "Noto Sans Devanagari",
    "Noto Sans Thai",
)


@cache
def _style() -> dict[str, Any]:
    installed = set(font_manager.get_font_names())
    return {
        "font.family": ["DejaVu Sans", *[name for name in _WIDE_SCRIPTS if name in installed][:2]],
        "font.size": 9.5,
        "text.parse_math": False,  # a `$` in a user's name is a dollar sign
        "svg.fonttype": "none",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": FAINT,
        "axes.axisbelow": True,
        "axes.formatter.useoffset": False,
        "grid.color": "#e8ebf0",
        "xtick.major.size": 0,
        "ytick.major.size": 0,
        "legend.fontsize": 8.5,
        "legend.frameon": False,
    } | dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK)


def draw(_: object, chart: Chart, for_page: bool = True) -> Drawn:
    with matplotlib.rc_context(_style()):
        figure = Figure((WIDTH, HEIGHT))
        axes = figure.add_subplot()
        place(axes, HEIGHT, 0.7, 0.5)
        axes.set(xlabel=cut(chart.x, 48), ylabel=cut(chart.y, 36))
        _KINDS[chart.kind](axes, chart)
        svg, png = io.StringIO(), io.BytesIO()
        if for_page:
            figure.savefig(svg, format="svg", dpi=130, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
        if chart.main:
            area, dpi = _with_heading(figure, chart), 130 if for_page else 100
            figure.savefig(png, format="png", dpi=dpi, bbox_inches=area, pil_kwargs={"compress_level": 3})
    inline = svg.getvalue().partition("<svg")
    return Drawn(chart, re.sub(r' id="[a-z\d.]+_\d+"', "", inline[1] + inline[2]), png.getvalue() or None)


def _with_heading(figure: Figure, chart: Chart) -> Bbox:
    """Writes the title and the rows above the plot, and gives the area that holds them too."""
    (width, height), title = figure.get_size_inches(), wrapped(chart.title, 46)
    figure.text(0.5, 1 - 0.22 / height, cut(chart.rows, 70), ha="center", va="bottom", fontsize=8)
    figure.text(0.5, 1 - 0.04 / height, title, ha="center", va="bottom", weight="bold")
    return Bbox([[0, 0], [width, height + 0.22 + 0.16 * title.count("\n")]])


def _compact(value: float, _: Any = None) -> str:
    for size, suffix in ((1e12, None), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= max(size, 1e4):
            return f"{value / size:.4g}{suffix}" if suffix else f"{value:.2g}"
    return f"{round(value, 12):.5g}"


def _frame(axes: Any, chart: Chart, handles: dict[str, Any]) -> None:
    options = chart.options
    if options.get("log_x") and chart.data["x"].max() >= 20 * chart.data["x"].min():  # or it may have no tick
        axes.set_xscale("log")
        axes.minorticks_off()
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "linear":
            axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        axis.set_major_formatter(_compact)
    axes.grid(True)
    if options.get("diagonal"):
        low, high = max(axes.get_xlim()[0], axes.get_ylim()[0]), min(axes.get_xlim()[1], axes.get_ylim()[1])
        axes.plot([low, high], [low, high], ":", color=FAINT, scalex=False, scaley=False)
    if "level" in options:
        axes.axhline(options["level"], linestyle=":", color=FAINT)
    if point := options.get("point"):
        [handles["chosen threshold"]] = axes.plot(*point, "o", color=INK, markerfacecolor="white", markeredgewidth=2)
    if len(handles) > 1 or options.get("legend"):
        _legend(axes, handles)


def _legend(axes: Any, handles: dict[str, Any]) -> None:
    """Below the plot, where it hides no data."""
    names = [cut(name, 52) for name in handles]
    columns = max(1, min(len(names), int(WIDTH / (0.85 * inches(names) + 0.4))))
    room, (width, height) = 0.05 + 0.18 * -(-len(names) // columns), axes.figure.get_size_inches()
    place(axes, height + room, axes.get_position().x0 * width, axes.get_position().y0 * height + room)
    axes.figure.legend(
        list(handles.values()), names, loc="lower center", ncols=columns, borderaxespad=0, columnspacing=1.2
    )


def _lines(axes: Any, chart: Chart) -> None:
    handles = {}
    if (dots := chart.options.get("dots")) is not None:
        axes.plot(*dots, ".", color=FAINT, markersize=3, alpha=0.6, rasterized=True)
    for index, (name, part) in enumerate(chart.data.groupby("series", sort=False)):
        if index >= len(COLOURS):
            axes.plot(part["x"], part["y"], color=FAINT, linewidth=0.6, zorder=1)
            continue
        colour = colour_of(chart, name, index)
        look = {"color": colour, "linestyle": _DASHES[index % 4], "marker": "o" if len(part) <= 12 else None}
        [handles[f"{name} ({part['area'].iloc[0]:.3f})" if "area" in part else name]] = axes.plot(
            part["x"], part["y"], linewidth=1.4 if index else 2, markersize=4, zorder=3 - index / 10, **look
        )
        if "low" in part:
            axes.fill_between(part["x"], part["low"], part["high"], color=colour, alpha=0.2, linewidth=0)
    _frame(axes, chart, handles)


def _points(axes: Any, chart: Chart) -> None:
    data, handles = chart.data, {}
    size = 7 if len(data) < 50 else 4.5 if len(data) < 400 else 3
    for index, name in enumerate(chart.options.get("order") or data["series"].value_counts().index):
        part = data[data["series"] == name]
        look = {
            "color": colour_of(chart, name, index),
            "markersize": size,
            "markeredgewidth": 0,
            "alpha": 0.9 if len(data) < 50 else 0.65,
        }
        [handles[name]] = axes.plot(
            part["x"], part["y"], _MARKERS[(index + index // 8) % 8], rasterized=len(data) > 100, **look
        )
    if "marked" in data and len(wrong := data[data["marked"]]):
        [handles["predicted wrongly"]] = axes.plot(
            wrong["x"], wrong["y"], "x", color=INK, markersize=size + 0.5, markeredgewidth=0.5, rasterized=True
        )
    _frame(axes, chart, dict(list(handles.items())[:12]))


def _labelled_rows(axes: Any, labels: Any) -> np.ndarray:
    labels, places = [wrapped(label, 26) for label in labels], np.arange(len(labels))
    line = 0.31 if any("\n" in label for label in labels) else 0.2
    place(axes, max(1.7, 0.85 + line * len(labels)), inches(labels), 0.5)
    axes.set_yticks(places, labels, linespacing=0.95)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    if inches(labels) + inches([axes.get_xlabel()]) > WIDTH:
        axes.xaxis.label.set(x=1, ha="right")
    axes.xaxis.set_major_locator(ticker.MaxNLocator(4))
    axes.xaxis.set_major_formatter(_compact)
    axes.grid(True, axis="x")
    return places


def _bars(axes: Any, chart: Chart) -> None:
    data = chart.data.iloc[: chart.options.get("most")]
    places = _labelled_rows(axes, data["label"])
    codes, series = pd.factorize(data["series"] if "series" in data else np.zeros(len(data)))
    colours = np.array([colour_of(chart, series[code], code) for code in codes])
    if chart.options.get("grey_if_unclear"):
        colours[~(data["low"] > 0)] = FAINT
    bars = axes.barh(places, data["value"], 0.68, color=colours)
    if "low" in data:
        axes.hlines(places, data["low"], data["high"], color=INK, linewidth=1.2)
    axes.axvline(0, color=FAINT, linewidth=0.8)
    if len(series) > 1 and not chart.classes:
        _legend(axes, {name: bars[list(codes).index(code)] for code, name in enumerate(series)})


def _gaps(axes: Any, chart: Chart) -> None:
    places, handles = _labelled_rows(axes, chart.data.index), {}
    axes.hlines(places, chart.data.min(axis=1), chart.data.max(axis=1), color=FAINT)
    for index, (name, values) in enumerate(chart.data.items()):
        [handles[name]] = axes.plot(values, places, _MARKERS[index], color=COLOURS[index])
    _legend(axes, handles)


def _matrix(axes: Any, chart: Chart) -> None:
    counts, many = chart.data.to_numpy(), len(chart.data) > 10
    labels = [cut(label, 12 if many else 18) for label in chart.data.index]
    upright = inches(labels) * len(labels) > 3.0
    bottom = 0.35 + (inches(labels) if upright else 0.2)
    place(axes, (3.6 if many else 2.6) + bottom, inches(labels) + 0.3, bottom)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    step = len(labels) // 32 + 1
    size = {"fontsize": 7 if many else 9}
    axes.set_xticks(range(0, len(labels), step), labels[::step], rotation=90 * upright, **size)
    axes.set_yticks(range(0, len(labels), step), labels[::step], **size)
    for (row, column), count in np.ndenumerate(counts if not many else np.empty((0, 0))):
        if count or len(labels) < 5:
            colour = "white" if shares[row, column] > 0.55 else INK
            axes.text(
                column,
                row,
                _compact(count),
                ha="center",
                va="center",
                color=colour,
                fontsize=11 if len(labels) < 5 else 8,
            )
    axes.spines[:].set_visible(False)


def _dendrogram(axes: Any, chart: Chart) -> None:
    from scipy.cluster.hierarchy import dendrogram

    dendrogram(
        chart.data.to_numpy(),
        25,
        "lastp",
        ax=axes,
        link_color_func=lambda _: COLOURS[0],
        leaf_rotation=90,
        leaf_font_size=7,
    )
    place(axes, HEIGHT, 0.7, 0.7)


_KINDS = {
    "lines": _lines,
    "points": _points,
    "bars": _bars,
    "matrix": _matrix,
    "tree": tree,
    "dendrogram": _dendrogram,
    "gaps": _gaps,
    "timeline": timeline,
}
