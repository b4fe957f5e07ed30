"""What the Python calls return."""

from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foldwise.packages import in_this_process

if TYPE_CHECKING:
    import pandas as pd

    from foldwise.model import Model


class Result(dict[str, Any]):
    """What `--json` prints, with its keys also as attributes: `result.winner.model`, `result["test"]["roc_auc"]`."""

    def __init__(self, content: dict[str, Any]) -> None:
        super().__init__({key: _wrapped(value) for key, value in content.items()})

    def __getattr__(self, key: str) -> Any:
        try:
            return self[key]
        except KeyError:
            raise AttributeError(key) from None

    def __repr__(self) -> str:
        report = [f"Report: {self['report']}"] if "report" in self else []
        return "\n".join([*self["verdict"], *report]) if "verdict" in self else super().__repr__()

    def _repr_html_(self) -> str | None:
        if not (rows := self.get("leaderboard") or self.get("columns")):
            return None
        import pandas as pd

        shown = (
            "label",
            "mean",
            "interval",
            "tied",
            "status",
            "clusterer",
            "clusters",
            "name",
            "type",
            "missing",
            "role",
            "summary",
        )
        table = pd.DataFrame(
            [
                {key: row[key] for key in shown if key in row} | ({} if "mean" in row else row.get("metrics", {}))
                for row in rows
            ]
        )
        if "interval" in table:
            table["interval"] = ["{:.4g} to {:.4g}".format(*row["interval"]) if row["interval"] else "" for row in rows]
        table = table.rename(columns={"label": "candidate", "mean": self.get("metric")})
        lines = [*self.get("verdict", []), *(finding["message"] for finding in self["findings"])]
        return "".join(f"<p>{escape(line)}</p>" for line in lines) + table.to_html(
            index=False, na_rep="", float_format="{:.4g}".format, max_rows=40
        )


def _wrapped(value: Any) -> Any:
    return (
        Result(value) if isinstance(value, dict) else list(map(_wrapped, value)) if isinstance(value, list) else value
    )


class RunResult(Result):
    """Of `foldwise.run`. The model and the tables are read from the workspace when they are first asked for."""

    @cached_property
    def model(self) -> Model:
        """The version that this run saved, whether or not it became champion."""
        from foldwise.model import load

        return load(self["name"], self["version"], self._workspace)

    @cached_property
    def out_of_fold(self) -> pd.DataFrame:
        """The winner's prediction for each training row, from a model that was fitted without it."""
        return self._table("out_of_fold")

    @cached_property
    def test_predictions(self) -> pd.DataFrame:
        """The same columns for the test rows, from the model that was tested."""
        return self._table("test_predictions")

    @cached_property
    def importance(self) -> pd.DataFrame:
        """How much worse the winner gets when each column is shuffled, the most important first."""
        return self._table("importance")

    @property
    def _workspace(self) -> Path:
        return Path(self["report"]).parent.parent

    def _table(self, name: str) -> pd.DataFrame:
        with in_this_process():
            from tasks.tracking.run_tables import logged_table
            from tasks.tracking.workspace import Workspace

            return logged_table(Workspace.existing(self._workspace), self["run_id"], f"{name}.parquet")
