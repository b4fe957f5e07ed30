from schemas.errors import TrackingAway
from schemas.results import PredictResult
from schemas.settings import PredictSettings
from tasks.ingestion.database import SourceAway
from tasks.scoring.predict import predict_table
from tasks.stage import retrying, stage


@stage(**retrying(SourceAway, TrackingAway))
def score(settings: PredictSettings) -> PredictResult:
    return predict_table(settings)[0]
