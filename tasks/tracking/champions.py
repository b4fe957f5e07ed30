"""Changes of champion. Each is recorded, with its time and reason, as a tag of the version that took over."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

from tasks.reporting.standing import in_the_past
from tasks.tracking.registry import CHAMPION, champion_version, find_model, versions
from tasks.tracking.sql import Version
from tasks.tracking.workspace import Workspace

PROMOTION_TAG = "promotion"  # what its own run decided of a version
_CHANGE_TAG = "made_champion."
_FORMAT = 1


@dataclass(frozen=True)
class ChampionChange:
    time: str  # ISO 8601, in UTC
    version: int
    before: int | None
    reason: str


def make_champion(workspace: Workspace, name: str, version: int, reason: str) -> int | None:
    """Returns the version that was champion. Call under the model's lock."""
    from tasks.tracking.client import reaching

    before, recorded = champion_version(workspace, name), champion_changes(workspace, name)
    last = recorded[-1].version if recorded else None
    # An earlier try may have moved the alias and then failed to write the record.
    if before != version or last != version:
        now = datetime.now(UTC)
        change = asdict(
            ChampionChange(
                now.isoformat(timespec="milliseconds"), version, last if before == version else before, reason[:2_000]
            )
        )
        key, record = (
            f"{_CHANGE_TAG}{now:%Y%m%dT%H%M%S.%f}",
            json.dumps(change | {"format": _FORMAT}, ensure_ascii=False),
        )
        with reaching(workspace) as client:
            client.set_registered_model_alias(name, CHAMPION, str(version))
            client.set_model_version_tag(name, str(version), key, record)
            _reword_first_format(client, versions(workspace, name))
    return before


def _reword_first_format(client: Any, known: list[Version]) -> None:
    """The run of a version of model format 1 says in the present tense that it is the champion."""
    from mlflow.exceptions import MlflowException

    for version in known:
        if version.run_id and PROMOTION_TAG not in version.tags:
            with suppress(MlflowException):  # the run may have been deleted
                tags = client.get_run(version.run_id).data.tags
                for key in tags.keys() & {PROMOTION_TAG, "mlflow.note.content"}:
                    if (past := in_the_past(tags[key])) != tags[key]:
                        client.set_tag(version.run_id, key, past)


def champion_changes(workspace: Workspace, name: str) -> list[ChampionChange]:
    """The oldest first."""
    tags = {key: value for version in versions(workspace, name) for key, value in version.tags.items()}
    records = [json.loads(value) for key, value in tags.items() if key.startswith(_CHANGE_TAG)]
    changes = [ChampionChange(one["time"], one["version"], one["before"], one["reason"]) for one in records]
    return sorted(changes, key=lambda change: change.time)


def keep_changes(workspace: Workspace, name: str, version: Version) -> None:
    """Copy a version's records to the champion, before it is removed with its tags."""
    from tasks.tracking.client import reaching

    if (champion := champion_version(workspace, name)) is not None:
        with reaching(workspace) as client:
            for key, record in version.tags.items():
                if key.startswith(_CHANGE_TAG):
                    client.set_model_version_tag(name, str(champion), key, record)


def was_champion(version: Version) -> bool:
    return any(key.startswith(_CHANGE_TAG) for key in version.tags)


def promote(workspace: Workspace, name: str, version: int, reason: str | None = None) -> int | None:
    """On a person's word, though only a model that loads. Returns the version that was champion."""
    with workspace.lock("model", name):
        find_model(workspace, name, version).model  # noqa: B018 - loads it
        return make_champion(workspace, name, version, f"Promoted by hand: {reason}" if reason else "Promoted by hand.")
