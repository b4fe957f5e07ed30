from schemas.results import PredictResult
from schemas.settings import PredictSettings
from tasks.ingestion.database import SourceAway
from tasks.scoring.predict import predict_table
from tasks.stage import retrying, stage
from tasks.tracking.client import TrackingAway


@stage(**retrying(SourceAway, TrackingAway))
def score(settings: PredictSettings) -> PredictResult:
    return predict_table(settings)[0]
