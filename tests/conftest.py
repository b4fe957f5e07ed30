import os

import pytest
from hypothesis import HealthCheck, settings

import schemas.errors  # noqa: F401 - before `foldwise`, so that tests and the Python calls share its classes
from tasks.runtime.environment import prepare_environment

prepare_environment()
for variable in ("MLFLOW_TRACKING_URI", "PREFECT_API_URL"):
    os.environ.pop(variable, None)
os.environ["PREFECT_PROFILES_PATH"] = os.devnull  # a developer's own server must not get the tests' flows
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=30, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
pytest.register_assert_rewrite("support")


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path
