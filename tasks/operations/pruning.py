"""`foldwise prune`: remove old versions with their files, and never one that is still needed."""

from pathlib import Path

from schemas.errors import InputError
from schemas.monitoring import KeptVersion, PrunedVersion, PruneResult
from tasks.tracking.batches import BatchStore
from tasks.tracking.champions import champion_changes
from tasks.tracking.registry import CHAMPION, model_name, model_names, versions
from tasks.tracking.removal import aliases, footprint, remove_version
from tasks.tracking.sql import Version
from tasks.tracking.version_facts import summary
from tasks.tracking.workspace import Workspace


def prune(folder: Path, name: str | None, keep: int, dry_run: bool) -> PruneResult:
    """Of each model, or of the one named, keep the newest `keep` versions and those that are needed."""
    if isinstance(keep, bool) or not isinstance(keep, int) or keep < 0:
        raise InputError(f"--keep takes a number of versions, 0 or more, not {keep!r}.")
    workspace = Workspace.existing(folder)
    if name is None and not workspace.is_local:
        raise InputError("A remote registry may hold other people's models. Name the one to prune.")
    removed, kept = [], []
    for one in model_names(workspace) if name is None else [model_name(workspace, name)]:
        # Under these locks no version becomes champion, and no batch is added.
        with workspace.lock("model", one), (store := BatchStore(workspace, one)).lock():
            registered = versions(workspace, one)
            needed = _needed(workspace, store, registered)
            for version in registered[: max(0, len(registered) - keep)]:
                files = footprint(workspace, one, version)
                if reason := needed.get(version.number) or (files is None and "Foldwise did not train it"):
                    kept.append(KeptVersion(name=one, version=version.number, reason=reason))
                elif files is not None:
                    removed.append(PrunedVersion(name=one, version=version.number, bytes=files.bytes))
                    if not dry_run:
                        remove_version(workspace, one, version, files)
    return PruneResult(removed=removed, kept=kept, freed=sum(one.bytes or 0 for one in removed), dry_run=dry_run)


def _needed(workspace: Workspace, store: BatchStore, registered: list[Version]) -> dict[int, str]:
    named = aliases(workspace, store.name)
    needed = {
        batch.version: f"its batch {batch.number} awaits outcomes" for batch in store.all() if batch.awaits_outcomes
    }
    needed |= {version: f"it has the alias {alias!r}" for alias, version in named.items()}
    if (champion := named.get(CHAMPION)) is not None:
        needed |= dict.fromkeys(
            _predecessors(workspace, store.name, champion, registered), "it was the champion before"
        )
        needed[champion] = "it is the champion"
    return needed


def _predecessors(workspace: Workspace, name: str, champion: int, registered: list[Version]) -> list[int]:
    changes = champion_changes(workspace, name)
    if changes:
        # An alias that was moved in MLflow's own UI leaves no record, so the last recorded champion came before it.
        return list(filter(None, [changes[-1].before if changes[-1].version == champion else changes[-1].version]))
    # Model format 1 recorded only what each run decided, as a sentence: "The champion stays ..." where it lost.
    others = [version for version in registered if version.number != champion]
    promoted = [one.number for one in others if "stays" not in summary(workspace, one).promotion]
    return promoted[-1:]
