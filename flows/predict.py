"""The scoring flow, for schedules. `foldwise predict` scores one table in the same way, with no server."""

from pathlib import Path

from prefect import flow

from flows.stage import stage
from schemas.settings import OutcomesSettings, PredictSettings
from tasks.operations.scheduled_scoring import Taken, take_new_files


@flow(name="predict", validate_parameters=False, persist_result=False)
def predict_flow(pipeline: Path, settings: PredictSettings, outcomes: OutcomesSettings | None) -> Taken:
    return stage("score", take_new_files)(pipeline, settings, outcomes)
