"""`foldwise promote`: change the champion on a person's word, and tell of it."""

from dataclasses import dataclass
from pathlib import Path

from schemas.settings.notices import NoticeSettings
from tasks.operations.notices import Notice, check_urls, send
from tasks.tracking.champions import promote
from tasks.tracking.workspace import Workspace


@dataclass(frozen=True)
class ManualPromotion:
    before: int | None  # the champion until now
    sentence: str
    delivered: bool  # the notice, where there was one to send


def promote_by_hand(
    folder: Path, name: str, version: int, reason: str | None, notify: str | list[str]
) -> ManualPromotion:
    check_urls(urls := NoticeSettings.model_validate({"notify": notify}).notify)
    before = promote(Workspace.existing(folder), name, version, reason)
    replaced = f", in place of version {before}" if before not in (None, version) else ""
    sentence = f"Version {version} of {name} is the champion{replaced}."
    notice = Notice("success", f"Foldwise, {name}: version {version} is the champion", f"{sentence} {reason or ''}")
    return ManualPromotion(before, sentence, before == version or send(urls, notice))
