"""The scoring flow, for schedules. `foldwise predict` does the same work with no server."""

from prefect import flow

from schemas.results import PredictResult
from schemas.settings import PredictSettings
from tasks.scoring.task import score


@flow(name="predict", validate_parameters=False, persist_result=False)
def predict_flow(settings: PredictSettings) -> PredictResult:
    return score(settings)
