"""Draws a tree from left to right. Each leaf has a line of its own and each depth a column, so no boxes overlap."""

from typing import Any

from tasks.reporting.chart import Chart
from tasks.reporting.look import FAINT, INK, WIDE, colour_of, cut, place, wrapped

_LINE = 0.66  # inches


def tree(axes: Any, chart: Chart) -> None:
    nodes = list(chart.data.itertuples())
    children: dict[int, list[int]] = {node.Index: [] for node in nodes}
    path: list[int] = []
    for node in nodes:
        del path[node.depth :]
        if path:
            children[path[-1]].append(node.Index)
        path.append(node.Index)
    lines: dict[int, float] = {index: line for line, index in enumerate(i for i in children if not children[i])}
    count = len(lines)
    for index in reversed(children):
        if children[index]:
            lines[index] = sum(lines[child] for child in children[index]) / 2
    place(axes, 0.35 + _LINE * count, 0.05, 0.05, width=WIDE)
    axes.set(xlim=(0, 3.5), ylim=(count - 0.5, -0.5))
    axes.set_axis_off()
    for node in nodes:
        left, right = (node.depth - 0.5, node.depth + 0.42) if node.depth else (0, 0.42)
        line, colour = lines[node.Index], colour_of(chart, node.label, 0)
        axes.fill_between([left, right], line - 0.44, line + 0.44, color=colour, alpha=0.13, linewidth=0)
        condition = wrapped(node.condition, 36)
        axes.text(left + 0.02, line - 0.14, condition, va="center", fontsize=8, color=INK, linespacing=1.1)
        outcome = f"{cut(node.answer, 24)}, {node.rows}" if node.depth else cut(node.answer, 16)
        axes.text(left + 0.02, line + 0.27, outcome, va="center", fontsize=7.5, color="#566173")
        for child in children[node.Index]:
            xs = [right, right + 0.04, right + 0.04, right + 0.08]
            axes.plot(xs, [line, line, lines[child], lines[child]], color=FAINT, linewidth=1)
