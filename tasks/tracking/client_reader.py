"""The questions of `SqlReader`, put to MLflow's client: for a remote store, or a schema that is not known."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mlflow.exceptions import MlflowException

from tasks.tracking.client import reaching
from tasks.tracking.sql import Version
from tasks.tracking.workspace import Workspace


@dataclass(frozen=True)
class ClientReader:
    workspace: Workspace

    def _ask(self, question: Callable[[Any], Any]) -> Any:
        """None where the thing asked about does not exist."""
        with reaching(self.workspace) as client:
            try:
                return question(client)
            except MlflowException as error:
                if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                    return None
                raise

    def _all(self, search: Callable[[Any, str | None], Any]) -> list[Any]:
        found, token = [], None
        with reaching(self.workspace) as client:
            while True:
                found += (page := search(client, token))
                if not (token := page.token):
                    return found

    def aliased(self, name: str, alias: str) -> int | None:
        version = self._ask(lambda client: client.get_registered_model(name).aliases.get(alias))
        return None if version is None else int(version)

    def model_names(self) -> list[str]:
        models = self._all(lambda client, token: client.search_registered_models(max_results=1000, page_token=token))
        return sorted(model.name for model in models)

    def location(self, name: str, version: int) -> str | None:
        return self._ask(lambda client: client.get_model_version_download_uri(name, str(version)))

    def versions(self, name: str) -> list[Version]:
        # MLflow's filters have no escape for a quote, so any character may stand in its place.
        pattern = name.replace("'", "_").replace('"', "_")
        wanted = f"name {'=' if pattern == name else 'LIKE'} '{pattern}'"
        found = self._all(lambda client, token: client.search_model_versions(wanted, page_token=token))
        versions = [
            Version(int(one.version), one.run_id or None, one.creation_timestamp, dict(one.tags))
            for one in found
            if one.name == name
        ]
        return sorted(versions, key=lambda version: version.number)

    def run_facts(self, run_id: str) -> dict[str, str]:
        run = run_id and self._ask(lambda client: client.get_run(run_id).data)
        return {key: str(value) for key, value in (run.params | run.tags | run.metrics).items()} if run else {}

    def recent_experiments(self, most: int) -> list[tuple[str, str]]:
        found = self._ask(lambda client: client.search_experiments(max_results=most + 1))
        return [(one.experiment_id, one.name) for one in found if one.experiment_id != "0"][:most]
