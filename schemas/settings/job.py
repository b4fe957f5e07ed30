"""Where results are kept, and the workers that make them."""

import re
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, model_validator

from schemas.settings.options import Text, option
from schemas.settings.table import TableSettings
from schemas.urls import hide_secrets, is_database


class StoreSettings(BaseModel):
    model_config = ConfigDict(defer_build=True)

    name: Text | None = option(None, "NAME", "the experiment and the registered model (default: the file's stem)")
    workspace: Path = option(Path("mlruns"), "DIR", "the folder that holds runs and models")


def _common_name(files: Any) -> str:
    """A name that stays as files are added: loans/2024-*.csv and loans/loans_2024-01.csv both give `loans`."""
    first = Path(hide_secrets(str(files if isinstance(files, str | Path) else next(iter(files), ""))))
    starts = (re.split(r"[*?[.\d]", part)[0].rstrip("-_ ") for part in reversed(first.absolute().parts))
    return next(filter(None, starts), "table")


class JobSettings(StoreSettings, TableSettings):
    """What training and exploring share."""

    jobs: int | None = option(None, "N", "worker processes (default: one a core)", ge=1)
    fit_limit: float | None = option(None, "SECONDS", "stop any one fit after this long (default: by size)", gt=0)

    @property
    def workers(self) -> int:
        from joblib import cpu_count  # which also heeds a container's quota

        return self.jobs or cpu_count()

    @property
    def model_name(self) -> str:
        if self.name is not None:
            return self.name
        source = self.source_name.removeprefix("example:").split("?")[0]
        is_glob = isinstance(self.data, str | Path) and "*" in Path(source).name and not is_database(self.data)
        if is_glob or isinstance(self.data, list | tuple):
            source = _common_name(self.data)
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
