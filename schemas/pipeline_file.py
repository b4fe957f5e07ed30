"""TOML files that people edit, and the merging of a pipeline file with flags."""

import os
import re
import tomllib
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from schemas.errors import InputError, unknown
from schemas.examples import example_settings
from schemas.settings import ExploreSettings, OutcomesSettings, PredictSettings, ReadSettings, Settings
from schemas.settings.scoring import DECISION_OPTIONS
from schemas.urls import is_url, replace_secrets

PIPELINE_FORMAT = 1
_PATHS = ("data", "contract", "workspace", "out", "outcomes")
_MENTION = re.compile(r"\$\{(\w+)\}")
_SHARED_WITH_OUTCOMES = ("name", "workspace", "notify", "fail_on")


def read_toml(path: Path, newest_format: int) -> dict[str, Any]:
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    version = content.pop("format", 1)
    if not isinstance(version, int) or version > newest_format:
        raise InputError(f"{path} has format {version!r}; this release reads up to {newest_format}. Upgrade Foldwise.")
    return content


def is_pipeline(source: object) -> bool:
    return isinstance(source, str | Path) and str(source).lower().endswith(".toml")


def read_pipeline(path: Path) -> dict[str, Any]:
    """A pipeline file's keys, with its paths made absolute."""
    content = {key.replace("-", "_"): value for key, value in read_toml(path, PIPELINE_FORMAT).items()}
    kinds = (Settings, ExploreSettings, PredictSettings, OutcomesSettings)
    known = {"outcomes", *(name for kind in kinds for name in kind.model_fields)}
    for key in content.keys() - known:
        raise unknown(f"key in {path.name}:", key, known)
    for key in content.keys() & {*_PATHS, "notify"}:
        resolve = _with_variables if key == "notify" else partial(_place, path.resolve().parent)
        value = content[key]
        content[key] = [resolve(str(one)) for one in value] if isinstance(value, list) else resolve(str(value))
    # Any other text model is a name on Hugging Face.
    if "text_model" in content and Path(folder := _place(path.resolve().parent, str(content["text_model"]))).is_dir():
        content["text_model"] = folder
    return content


def _place(folder: Path, value: str) -> str:
    if is_url(value):
        return _with_variables(value)
    return value if value.startswith("example:") else str(folder / Path(value).expanduser())


def _with_variables(url: str) -> str:
    """A variable stands for a whole URL, or for a part of one, which is then escaped."""
    if whole := _MENTION.fullmatch(url):
        return _variable(whole[1])
    return _MENTION.sub(lambda mention: quote(_variable(mention[1]), safe=""), url)


def _variable(name: str) -> str:
    if name not in os.environ:
        raise InputError(f"The pipeline file needs the environment variable {name}, which is not set.")
    return os.environ[name]


def pipeline_keys(settings: ReadSettings) -> dict[str, Any]:
    """The settings that depart from the defaults, for writing to a file. A secret becomes a variable."""
    content = {
        key: value
        for key, value in settings.model_dump(mode="json", exclude_defaults=True).items()
        if value not in (None, [])
    }
    data = replace_secrets(settings.data, _mention) if is_url(settings.data) else content["data"]
    return {"format": PIPELINE_FORMAT} | content | {"data": data}


def _mention(secret: str) -> str:
    return "${DB_" + re.sub(r"\W", "_", secret).upper() + "}"


def merge[S: ReadSettings](kind: type[S], source: Any, options: dict[str, Any]) -> S:
    """Settings from a source (a pipeline file or the data itself) and options, which win over the file."""
    given = {key: value for key, value in options.items() if value is not None}
    stored = read_pipeline(Path(source)) if is_pipeline(source) else {"data": source}
    if kind is ExploreSettings and "target" in stored:
        stored.pop("name", None)  # it is the trained model's
    if kind is PredictSettings and "target" in stored and "out" not in stored:
        # A training file's decision is already in its model.
        stored = {key: value for key, value in stored.items() if key not in DECISION_OPTIONS}
    if kind is OutcomesSettings and "outcomes" in stored:
        # The other keys of a scoring file describe the files that it scores.
        stored = {key: stored[key] for key in _SHARED_WITH_OUTCOMES if key in stored} | {"data": stored["outcomes"]}
    usual = example_settings(stored.get("data"), "target" in given | stored)
    if kind is ExploreSettings and "target" in usual:
        usual["labels"] = usual["target"][0]
    values = {key: value for key, value in (usual | stored).items() if key in kind.model_fields}
    return kind.of(_overlay(values, given))


def _overlay(below: Any, above: Any) -> Any:
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {key: _overlay(below.get(key), value) for key, value in above.items()}
    return above
