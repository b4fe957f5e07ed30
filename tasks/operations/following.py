"""The champion of the moment, for a server that must not stop to load it."""

import threading
from collections.abc import Callable

from schemas.errors import first_line
from tasks.tracking.registry import champion_version, find_model
from tasks.tracking.saved_model import SavedModel
from tasks.tracking.workspace import Workspace

_SECONDS = 2.0


class ChampionFollower:
    """Call it for the current model. A new champion takes over once it has loaded; until then the old one answers."""

    def __init__(self, workspace: Workspace, saved: SavedModel, say: Callable[[str], None]) -> None:
        self._workspace, self._saved, self._say = workspace, saved, say
        self._trouble: str | None = None
        self._stopped = threading.Event()

    def __call__(self) -> SavedModel:
        return self._saved

    def __enter__(self) -> ChampionFollower:
        threading.Thread(target=self._follow, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()

    def _follow(self) -> None:
        while not self._stopped.wait(_SECONDS):
            self.refresh()

    def refresh(self) -> None:
        name = self._saved.name
        try:
            if (version := champion_version(self._workspace, name)) not in (None, self._saved.version):
                champion = find_model(self._workspace, name, version)
                champion.model  # noqa: B018 - loads it
                self._saved = champion
                self._say(f"Now serving version {version} of {name}.")
            self._trouble = None
        except Exception as error:
            if (trouble := first_line(error)) != self._trouble:
                self._trouble = trouble
                self._say(
                    f"Still serving version {self._saved.version}, since the champion cannot be loaded: {trouble}"
                )
