"""The scoring flow, for schedules. `foldwise predict` does the same work with no server."""

from prefect import flow

from flows.stage import stage
from schemas.results import PredictResult
from schemas.settings import PredictSettings
from tasks.operations.predict import predict_table


@flow(name="predict", validate_parameters=False, persist_result=False)
def predict_flow(settings: PredictSettings) -> PredictResult:
    return stage("score", predict_table)(settings)[0]
