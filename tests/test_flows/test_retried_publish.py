import mlflow
from mlflow.exceptions import MlflowException
from support import loans, sql

from flows.train import train_steps
from schemas.errors import TrackingAway
from schemas.settings import Settings
from tasks.operations.context import look_up


def test_a_publish_that_is_retried_after_the_alias_moved_keeps_its_version_and_its_decision(tmp_path, monkeypatch):
    real, lost = mlflow.MlflowClient.set_terminated, []

    def unanswered(client, run_id, *status):
        real(client, run_id, *status)
        if not status and not lost:  # the parent's end, which is the last request
            lost.append(run_id)
            raise MlflowException("timed out")

    def retrying(name, step):
        def twice(*arguments, **keywords):
            try:
                return step(*arguments, **keywords)
            except TrackingAway:
                return step(*arguments, **keywords)

        return twice

    monkeypatch.setattr(mlflow.MlflowClient, "set_terminated", unanswered)
    options = {"target": "status", "exhaustive": True, "models": "logistic", "folds": 3, "jobs": 1}
    context = look_up(Settings.of(options | {"data": loans(), "workspace": tmp_path}), False, None, None)
    result = train_steps(context, {"prefect.flow_run_id": "f"}, retrying)
    assert (result.run_id, result.version, result.promotion) == (lost[0], 1, "It is now the champion.")
    assert sql(tmp_path / "mlflow.db", "select version from model_versions") == [(1,)]
