"""The settings of `check`, `run` and `explore`."""

import re
from typing import Any, Literal, Self

from pydantic import field_serializer, model_validator

from schemas.settings.job import JobSettings
from schemas.settings.notices import NoticeSettings
from schemas.settings.options import Columns, Names, Text, option
from schemas.settings.table import TableSettings


def requirement(rule: str) -> tuple[str, str, float]:
    """The metric, the comparison and the bar of a `--require`."""
    if not (found := re.fullmatch(r"\s*(\w+)\s*([<>]=?)\s*(-?\d*\.?\d+(?:e[+-]?\d+)?)\s*", rule, re.I)):
        raise ValueError(f'--require takes a rule such as "roc_auc>=0.75", in quotes, not {rule!r}.')
    return found[1].lower(), found[2], float(found[3])


def function_name(function: Any) -> str:
    """MODULE:FUNCTION, for a function that was given as such or as an object."""
    if isinstance(function, str):
        return function
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}:{named.__qualname__}"


class CheckSettings(TableSettings):
    """What is to be predicted, and how the rows are split."""

    target: Columns = option([], "COL", "the column to predict; repeat it to join columns into one label")
    task: Literal["auto", "classification", "regression"] = option("auto", "", "the kind of problem")
    positive: Text | None = option(None, "LABEL", "the positive class (default: the rarer one)")
    test_size: float = option(0.2, "SHARE", "the share of rows kept for the test; 0 trains on all", ge=0, le=0.9)
    group: Text | None = option(None, "COL", "keep rows that share this value on one side of every split")
    time: Text | None = option(None, "COL", "train on earlier rows and score later ones")
    weight: Text | None = option(None, "COL", "row weights for fitting, metrics, thresholds and costs; not a feature")
    features: Any = option(None, "MODULE:FUNCTION", "your function from DataFrame to DataFrame, saved with the model")

    @field_serializer("features")
    def _show_features(self, features: Any) -> str | None:
        return None if features is None else function_name(features)


class Settings(JobSettings, NoticeSettings, CheckSettings):
    """A training run."""

    models: Names = option([], "A,B", "models to compare, by name or import path (default: a portfolio)")
    resamplers: Names = option([], "A,B", "resamplers to compare")
    reducers: Names = option([], "A,B", "reducers to compare")
    representations: Names = option([], "A,B", "representations to compare, or none (default: those that may help)")
    text_model: Text | None = option(None, "NAME", "sentence embeddings from a folder, a Hugging Face name, or default")
    params: dict[str, dict[str, Any]] = option({}, "METHOD.KEY=VALUE", "a hyper-parameter, or a list to compare")
    multiclass: Literal["native", "ovr", "ovo"] = option("native", "", "how classifiers take many classes")
    monotone: dict[str, Literal["up", "down"]] = option(
        {}, "COL=up|down", "predictions never move the other way with it"
    )
    exhaustive: bool = option(False, "", "exactly the named grid on every fold: no racing, tuning or blending")
    metric: str | None = option(None, "NAME", "what ranks the candidates (default: roc_auc, log_loss or rmse)")
    split: Literal["kfold", "holdout", "loo", "bootstrap"] = option("kfold", "", "how candidates are validated")
    folds: int | None = option(None, "N", "folds, or bootstrap rounds (default: 5; 3 on large tables)", ge=2, le=1000)
    repeats: int | None = option(None, "N", "repeats of the folds (default: by size)", ge=1, le=100)
    threshold: Text | None = option(None, "RULE", "a number, f1, f1_macro (the default), cost, or a floor: recall>=0.9")
    cost_miss: float | None = option(None, "COST", "the cost of a missed positive", gt=0)
    cost_false_alarm: float | None = option(None, "COST", "the cost of a false alarm", gt=0)
    cost_matrix: dict[str, dict[str, float]] = option({}, "TRUE.PREDICTED=COST", "costs among many classes")
    choose: Literal["best", "simplest"] = option("best", "", "the top candidate, or the simplest one tied with it")
    time_limit: float | None = option(None, "SECONDS", "a limit on the whole process", gt=0)
    max_predict_ms: float | None = option(None, "MS", "the most that the model may take to score 1,000 rows", gt=0)
    dask: str | None = option(None, "ADDRESS", "send the fits to this Dask scheduler")
    segment: Columns = option([], "COL", "scores for each value or band of a column; repeat for several")
    adapt: bool | None = option(None, "", "under --time, let recent rows compete (default: on, unless --exhaustive)")
    refit: bool | None = option(None, "", "after the test, fit the winner on all rows (default: only under --time)")
    promote: Literal["if_better", "never", "always"] = option("if_better", "", "when the new version becomes champion")
    require: Columns = option([], "RULE", "a bar for a test score, such as roc_auc>=0.75; repeat for several")
    margin: float = option(0.0, "SCORE", "how much a new version must beat the champion by")
    force: bool = option(False, "", "run even if data, settings and code are unchanged")
    diagnose: bool = option(False, "", "add the learning curve and the bias-variance split to the report")
    show_rows: bool = option(False, "", "list the worst-predicted rows, with their values, in the report")
    effect_of: Columns = option([], "COL", "draw this column's effect in the report; repeat for several")
    cache_size: float = option(2.0, "GB", "the bound on the store of finished fits", ge=0)

    @property
    def refits(self) -> bool:
        """With no test rows, the tested model has already seen them all."""
        return self.test_size > 0 and (self.time is not None if self.refit is None else self.refit)

    @property
    def adapts(self) -> bool:
        return self.time is not None and (not self.exhaustive if self.adapt is None else self.adapt)

    @field_serializer("models")
    def _show_models(self, models: list[Any]) -> list[str]:
        return [model if isinstance(model, str) else type(model).__name__ for model in models]

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        if not self.target:
            raise ValueError("Name the column to predict with --target COL; `foldwise check` lists the columns.")
        if self.time and self.split in ("loo", "bootstrap"):
            raise ValueError(f"--split {self.split} would train on the future. With --time use kfold or holdout.")
        if self.adapt and not self.time:
            raise ValueError("--adapt favours recent rows, and needs --time COL to tell which those are.")
        if [requirement(rule) for rule in self.require] and not self.test_size:
            raise ValueError("--require is judged on the test rows, and --test-size 0 leaves none.")
        return self


class ExploreSettings(JobSettings):
    """A run with no target."""

    clusterers: Names = option([], "A,B", "clusterers to compare (default: all)")
    clusters: int | None = option(None, "N", "the number of clusters (default: found)", ge=2, le=200)
    labels: Text | None = option(None, "COL", "a column of known labels, to score against and leave out")
    min_support: float = option(0.02, "SHARE", "the least share of rows that a rule covers", gt=0, le=1)
    min_confidence: float = option(0.6, "SHARE", "the least confidence of a rule", gt=0, le=1)

    @property
    def model_name(self) -> str:
        return super().model_name + ("" if self.name else "-clusters")
