"""An MLflow server whose artifacts are in S3, both on loopback.

FOLDWISE_TEST_MLFLOW names another environment's `mlflow` program, to try an older server.
"""

import os
import sys
from pathlib import Path

import pytest
from operations_support import batches, month, outcomes, s3_bucket, score
from support import background, free_port, listening, register, wait_for

import foldwise as api
from schemas.errors import RunError

pytestmark = pytest.mark.slow
MLFLOW = os.environ.get("FOLDWISE_TEST_MLFLOW", Path(sys.executable).with_name("mlflow"))


def test_a_model_in_s3_is_trained_scored_monitored_exported_and_pruned(here, monkeypatch):
    with s3_bucket("other") as (env, s3):
        port = free_port()  # only now, or the bucket's server could be given the same one
        server = ["server", "--backend-store-uri", "sqlite:///server.db", "--host", "127.0.0.1", "--port", port]
        server += ["--workers", 1, "--no-serve-artifacts", "--default-artifact-root", "s3://models/mlflow"]
        for name, value in (env | {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{port}"}).items():
            monkeypatch.setenv(name, value)

        def pickles():
            pages = s3.get_paginator("list_objects_v2").paginate(Bucket="models")
            return sum(one["Key"].endswith("model.pkl") for page in pages for one in page["Contents"])

        with background(MLFLOW, *server, cwd=here, env={"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}) as process:
            wait_for(lambda: listening(port) or process.poll() is not None, 300)
            assert process.poll() is None, process.log.read_text()
            with pytest.raises(RunError, match="artifact store.*NoSuchBucket"):
                register(here, month(0))
            s3.create_bucket(Bucket="models")
            assert register(here, month(0)).promoted
            assert register(here, month(0), promote="never").version == 2 == pickles()
            score(here, month(1).drop(columns="status"))
            assert outcomes(here, month(1)).scores["roc_auc"] > 0.7 and batches(here)[0].logged
            assert api.history("loans").champion == 1
            assert len(api.load(api.export("loans", "out").folder).predict(month(2))) == 300
            with pytest.raises(api.InputError, match="other people's models"):
                api.prune(keep=0)
            assert [one.version for one in api.prune("loans", keep=0).removed] == [2] and pickles() == 1
