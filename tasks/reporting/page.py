"""Fills the templates."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from schemas.columns import SERIOUS
from schemas.figures import number, span
from tasks.reporting.chart import Drawn
from tasks.reporting.standing import full_scores, in_the_past, leading_metrics, partial_scores, standing
from tasks.runtime.output import inert


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": lambda value: "–" if value is None or not np.isfinite(value) else number(value),
        "span": span,
        "count": lambda value: f"{value:,}",
    }
    helpers = full_scores, in_the_past, leading_metrics, partial_scores, standing
    environment.globals |= {"SERIOUS": SERIOUS} | {helper.__name__: helper for helper in helpers}
    return environment


def render(template: str, **content: Any) -> str:
    return _templates().get_template(template).render(content)


def csv_file(table: pd.DataFrame) -> bytes:
    return inert(table)[0].to_csv(index=False).encode()


def figure_files(figures: list[Drawn]) -> dict[str, bytes]:
    """The main figures as PNG, each with its data as CSV."""
    files = {}
    for figure in figures:
        if figure.png:
            chart = figure.chart
            name = "plots/" + "".join(letter if letter.isalnum() else "_" for letter in chart.name)
            files[f"{name}.png"] = figure.png
            if len(chart.data):
                data = chart.data.reset_index(allow_duplicates=True) if chart.kind == "matrix" else chart.data
                files[f"{name}.csv"] = csv_file(data)
    return files
