"""Every option, defined once: these models serve the flags, the pipeline file and the Python calls."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_serializer, model_validator

from schemas.errors import InputError, unknown

PIPELINE_FORMAT = 1
_SECRETS = re.compile(r"://[^:/@]*:(.*)@|[?&;](?:\w*(?:pass|pwd|secret|token|key)\w*|odbc_connect)=([^&]*)", re.I)


def is_url(source: object) -> bool:
    return isinstance(source, str) and re.match(r"[\w+]{2,}://", source) is not None


def hide_secrets(url: str, text: str | None = None) -> str:
    """The text (by default the URL itself) with the URL's passwords starred out."""
    if text is None:
        return _SECRETS.sub(lambda hit: hit[0].replace(f":{hit[1]}@", ":***@").replace(f"={hit[2]}", "=***"), url)
    for secret in filter(None, (group for groups in _SECRETS.findall(url) for group in groups)):
        text = text.replace(secret, "***")
    return text


def _as_list(value: Any) -> Any:
    return list(value) if isinstance(value, list | tuple) else [value]


def _split_commas(value: Any) -> list[Any]:
    parts = [item.split(",") if isinstance(item, str) else [item] for item in _as_list(value)]
    return [name.strip() if isinstance(name, str) else name for part in parts for name in part if name != ""]


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, bool | int | float) else value


Text = Annotated[str, BeforeValidator(_as_text)]
Columns = Annotated[list[Text], BeforeValidator(_as_list)]
Names = Annotated[list[Any], BeforeValidator(_split_commas)]
Format = Literal["csv", "parquet", "excel", "json", "arff", "svmlight"]


def option(default: Any, metavar: str, description: str, **bounds: Any) -> Any:
    return Field(default, description=description, json_schema_extra={"metavar": metavar}, **bounds)


class ReadSettings(BaseModel):
    """Where the table is, and overrides for each guess about it."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    data: Any = Field(description="a data file, a SQLAlchemy URL or example:NAME")
    file_format: Format | None = option(None, "", "the file's format (default: by its content)")
    encoding: str | None = option(None, "NAME", "the text encoding, such as cp1252")
    delimiter: str | None = option(None, "CHAR", "the field separator; also 'tab' or 'space'")
    decimal: Literal[".", ","] | None = option(None, "CHAR", "the decimal mark, . or ,")
    header: bool | None = option(None, "", "whether the first row holds the column names")
    skip_rows: int | None = option(None, "N", "lines above the table", ge=0)
    keep_footer: bool = option(False, "", "read notes and totals below the table as rows")
    sheet: Text | None = option(None, "NAME", "the workbook's sheet, by name or number from 1")
    query: str | None = option(None, "SQL", "the query to send to a database URL")
    date_order: Literal["dmy", "mdy"] | None = option(None, "", "the order of dates such as 01/02/2024")
    missing: Columns = option([], "TEXT", "one more spelling of a blank cell; repeat for several")

    @classmethod
    def of(cls, values: dict[str, Any]) -> Self:
        """Validate, and word any fault for the person who typed it."""
        for key in values.keys() - cls.model_fields.keys():
            raise unknown("setting", key, cls.model_fields)
        try:
            return cls(**values)
        except ValidationError as error:
            fault = error.errors()[0]
            message = fault["msg"].removeprefix("Value error, ")
            if not fault["loc"]:
                raise InputError(message) from None
            given = "" if fault["type"] == "missing" else f" (got {fault['input']!r})"
            raise InputError(f"Setting {fault['loc'][0]!r}: {message}{given}.") from None

    @property
    def source_name(self) -> str:
        """The source as it may be shown and stored: never with a password."""
        return hide_secrets(str(self.data)) if isinstance(self.data, str | Path) else "DataFrame"

    @field_serializer("data")
    def _show_data(self, _: Any) -> str:
        return self.source_name

    def __repr_args__(self) -> Any:
        return self.model_dump(exclude_defaults=True).items()


class TableSettings(ReadSettings):
    """What the columns are."""

    drop: Columns = option([], "COL", "leave a column out; repeat for several")
    keep: Columns = option([], "COL", "use a column that the audit would leave out")
    types: dict[str, Literal["numeric", "categorical", "datetime", "text"]] = option(
        {}, "COL=TYPE", "a column's type: numeric, categorical, datetime or text"
    )
    ordered: dict[str, Annotated[list[Text], BeforeValidator(_split_commas)]] = option(
        {}, "COL=A,B,C", "the levels of an ordered category, lowest first"
    )
    contract: Path | None = option(None, "FILE", "a contract file with rules for the columns")
    bad_rows: Literal["stop", "set_aside"] = option("stop", "", "what a row that breaks the contract does")
    seed: int = option(0, "N", "the seed of every random choice", ge=0, lt=2**31 - 1000)


class CheckSettings(TableSettings):
    """What is to be predicted, and how the rows are split."""

    target: Columns = option([], "COL", "the column to predict; repeat it to join columns into one label")
    task: Literal["auto", "classification", "regression"] = option("auto", "", "the kind of problem")
    positive: Text | None = option(None, "LABEL", "the positive class (default: the rarer one)")
    test_size: float = option(0.2, "SHARE", "the share of rows kept for the test; 0 trains on all", ge=0, le=0.9)
    group: Text | None = option(None, "COL", "keep rows that share this value on one side of every split")
    time: Text | None = option(None, "COL", "train on earlier rows and score later ones")


class StoreSettings(BaseModel):
    model_config = ConfigDict(defer_build=True)

    name: Text | None = option(None, "NAME", "the experiment and the registered model (default: the file's stem)")
    workspace: Path = option(Path("mlruns"), "DIR", "the folder that holds runs and models")


class JobSettings(StoreSettings, TableSettings):
    """What training and exploring share."""

    jobs: int | None = option(None, "N", "worker processes (default: one a core)", ge=1)
    fit_limit: float | None = option(None, "SECONDS", "stop any one fit after this long (default: by size)", gt=0)

    @property
    def model_name(self) -> str:
        if self.name is not None:
            return self.name
        source = self.source_name.removeprefix("example:").split("?")[0]
        stem = Path(re.sub(r"\.(gz|zip)$", "", source, flags=re.I)).stem
        return re.sub(r"[/:\\]", "_", stem).strip() or "table"

    def as_params(self) -> dict[str, Any]:
        return {
            key: value for key, value in self.model_dump(exclude={"workspace"}).items() if value not in (None, [], {})
        }

    @model_validator(mode="after")
    def _check_name(self) -> Self:
        if self.name is not None and not re.fullmatch(r"[^/:\\\x00-\x1f]{1,200}", self.name.strip(" .")):
            raise ValueError(f"The name {self.name!r} needs 1 to 200 characters and no '/', '\\' or ':'.")
        return self


class Settings(JobSettings, CheckSettings):
    """A training run."""

    models: Names = option([], "A,B", "models to compare, by name or import path (default: a portfolio)")
    resamplers: Names = option([], "A,B", "resamplers to compare")
    reducers: Names = option([], "A,B", "reducers to compare")
    params: dict[str, dict[str, Any]] = option({}, "METHOD.KEY=VALUE", "a hyper-parameter, or a list to compare")
    multiclass: Literal["native", "ovr", "ovo"] = option("native", "", "how classifiers take many classes")
    exhaustive: bool = option(False, "", "exactly the named grid on every fold: no racing, tuning or blending")
    metric: str | None = option(None, "NAME", "what ranks the candidates (default: roc_auc, log_loss or rmse)")
    split: Literal["kfold", "holdout", "loo", "bootstrap"] = option("kfold", "", "how candidates are validated")
    folds: int | None = option(None, "N", "folds, or bootstrap rounds (default: 5; 3 on large tables)", ge=2, le=1000)
    repeats: int | None = option(None, "N", "repeats of the folds (default: by size)", ge=1, le=100)
    threshold: Text | None = option(None, "RULE", "a number, f1, cost, or a floor such as recall>=0.9")
    cost_miss: float | None = option(None, "COST", "the cost of a missed positive", gt=0)
    cost_false_alarm: float | None = option(None, "COST", "the cost of a false alarm", gt=0)
    cost_matrix: dict[str, dict[str, float]] = option({}, "TRUE.PREDICTED=COST", "costs among many classes")
    choose: Literal["best", "simplest"] = option("best", "", "the top candidate, or the simplest one tied with it")
    time_limit: float | None = option(None, "SECONDS", "a limit on the whole process", gt=0)
    dask: str | None = option(None, "ADDRESS", "send the fits to this Dask scheduler")
    margin: float = option(0.0, "SCORE", "how much a new version must beat the champion by")
    force: bool = option(False, "", "run even if data, settings and code are unchanged")
    diagnose: bool = option(False, "", "add the learning curve and the bias-variance split to the report")
    show_rows: bool = option(False, "", "list the worst-predicted rows, with their values, in the report")
    cache_size: float = option(2.0, "GB", "the bound on the store of finished fits", ge=0)

    @field_serializer("models")
    def _show_models(self, models: list[Any]) -> list[str]:
        return [model if isinstance(model, str) else type(model).__name__ for model in models]

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        if not self.target:
            raise ValueError("Name the column to predict with --target COL; `foldwise check` lists the columns.")
        if self.time and self.split in ("loo", "bootstrap"):
            raise ValueError(f"--split {self.split} would train on the future. With --time use kfold or holdout.")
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


class PredictSettings(StoreSettings, ReadSettings):
    """Scoring a table with a saved model."""

    version: int | None = option(None, "N", "the model's version (default: the champion)", ge=1)
    out: Path | None = option(None, "FILE", "where to write: .csv, .csv.gz, .tsv, .jsonl or .parquet")
    bad_rows: Literal["stop", "set_aside"] | None = option(None, "", "set_aside leaves a bad row's prediction blank")
