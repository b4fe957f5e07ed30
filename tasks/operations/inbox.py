"""What a scoring schedule has taken, so that each file is scored once, also across a kill."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from schemas.errors import InputError
from schemas.settings import ReadSettings
from schemas.urls import hide_secrets, is_url
from tasks.ingestion import remote
from tasks.ingestion.digest import content_digest
from tasks.ingestion.files import source_files
from tasks.ingestion.source import source_file
from tasks.runtime.files import write_whole

INBOX_FORMAT = 1
_SETTLING_SECONDS = 3


class Attempt(BaseModel):
    """Noted before a batch is written, so that the next run repeats it and does not add another."""

    time: str
    version: int
    number: int  # among the outputs of one name
    out: str


class Inbox(BaseModel):
    format: int = INBOX_FORMAT
    scored: list[str] = []  # digests
    outcomes: dict[str, str] = {}  # each file's digest when it was last taken
    seen: dict[str, tuple[str, str]] = {}  # each file's stamp and digest, so that it is not read again in every run
    attempts: dict[str, Attempt] = {}  # by digest

    @classmethod
    def read(cls, path: Path) -> Inbox:
        if not path.exists():
            return cls()
        content = json.loads(path.read_bytes())
        if content["format"] > INBOX_FORMAT:
            raise InputError(f"{path} was written by a later release. Upgrade Foldwise.")
        return cls(**content)

    def write(self, path: Path) -> None:
        write_whole(path, self.model_dump_json())

    def digest(self, arrival: Arrival, settings: ReadSettings) -> str:
        if arrival.stamp is None or self.seen.get(arrival.name, ("", ""))[0] != arrival.stamp:
            self.seen[arrival.name] = (
                arrival.stamp or "",
                content_digest(settings.model_copy(update={"data": arrival.place})),
            )
        return self.seen[arrival.name][1]


@dataclass(frozen=True)
class Arrival:
    place: str
    stamp: str | None  # changes when the content does; None where only reading it can tell

    @property
    def name(self) -> str:
        return hide_secrets(self.place)


def arrivals(settings: ReadSettings) -> Iterator[Arrival]:
    """Each file of a source, or the query. A file that is still being written is left for the next run."""
    files = source_files(settings.data, each_part=True)
    for place in [str(settings.data)] if files is None else files:
        if files is not None and is_url(place):
            yield Arrival(place, remote.stamp(place))
        elif (path := source_file(settings.model_copy(update={"data": place}))) is None or path.is_dir():
            yield Arrival(place, None)
        elif stamp := _settled_stamp(path):
            yield Arrival(place, stamp)


def _settled_stamp(path: Path) -> str | None:
    before = path.stat()
    time.sleep(min(_SETTLING_SECONDS, max(0, before.st_mtime + _SETTLING_SECONDS - time.time())))
    after = path.stat()
    settled = (before.st_size, before.st_mtime_ns) == (after.st_size, after.st_mtime_ns)
    return f"{after.st_size} {after.st_mtime_ns} {after.st_ctime_ns}" if settled else None
