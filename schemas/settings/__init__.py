"""Every option, defined once: these models serve the flags, the pipeline file and the Python calls."""

from schemas.settings.job import JobSettings
from schemas.settings.monitoring import OutcomesSettings
from schemas.settings.scoring import PredictSettings
from schemas.settings.table import ReadSettings, TableSettings
from schemas.settings.training import CheckSettings, ExploreSettings, Settings

__all__ = [
    "CheckSettings",
    "ExploreSettings",
    "JobSettings",
    "OutcomesSettings",
    "PredictSettings",
    "ReadSettings",
    "Settings",
    "TableSettings",
]
