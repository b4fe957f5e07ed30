"""Draws scores along a sequence of batches or versions."""

from typing import Any

from tasks.reporting.chart import Chart
from tasks.reporting.look import COLOURS

WIDTH, HEIGHT = 11.0, 3.2
_BLUE, _RED, _GREY = COLOURS[0], COLOURS[1], "#566173"
_MOST_TICKS, _MOST_NAMED_SERIES = 12, 14


def timeline(axes: Any, chart: Chart) -> None:
    """`data` has x, label, series, y and marked, and may add low, high and level. The options hold the legend."""
    data, names = chart.data, chart.options
    axes.figure.set_size_inches(WIDTH, HEIGHT)
    axes.set_position((0.065, 0.21, 0.925, 0.7))
    stretches = data.groupby((data["series"] != data["series"].shift()).cumsum())
    for place, (_, part) in enumerate(stretches):
        left, right = part["x"].min() - 0.5, part["x"].max() + 0.5
        if "level" in part:
            axes.plot(
                [left, right], [part["level"].iloc[0]] * 2, "--", color=_GREY, label=None if place else names["level"]
            )
            axes.plot(part["x"], part["y"], color=_BLUE, linewidth=1)
        if place % 2:
            axes.axvspan(left, right, color="#f0f3f7", zorder=0)
        if stretches.ngroups <= _MOST_NAMED_SERIES:
            axes.text(
                (left + right) / 2, 1.02, part["series"].iloc[0], transform=axes.get_xaxis_transform(), ha="center"
            )
    for marked, colour, marker in ((False, _BLUE, "o"), (True, _RED, "X")):
        if len(part := data[data["marked"] == marked]):
            if "low" in part:
                axes.vlines(part["x"], part["low"], part["high"], color=colour, linewidth=1.2)
            axes.plot(
                part["x"],
                part["y"],
                marker,
                color=colour,
                markersize=6 + 2 * marked,
                label=names["marked" if marked else "point"],
            )
    ticks = data.iloc[:: -(-len(data) // _MOST_TICKS)]
    axes.set_xticks(ticks["x"], ticks["label"])
    axes.set_xlim(data["x"].min() - 0.5, data["x"].max() + 0.5)
    # Or a difference in the third digit would fill the plot.
    (low, high), middle = axes.get_ylim(), data["y"].mean()
    axes.set_ylim(min(low, middle - 0.05 * abs(middle)), max(high, middle + 0.05 * abs(middle)))
    axes.grid(True, axis="y")
    axes.figure.legend(loc="lower right", ncols=3, borderaxespad=0)
