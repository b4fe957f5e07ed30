"""A trained model as a saved folder, and each interface that scores with it. No workspace and no server is needed."""

import asyncio
import json

import httpx
import mlflow
import pandas as pd

from schemas.model_info import ModelInfo, Problem
from schemas.settings import PredictSettings
from tasks.operations.known_rows import KnownRows
from tasks.operations.predict import predict_table
from tasks.operations.serving import scoring_app
from tasks.tracking.saved_model import SavedModel
from tasks.tracking.saving import save_model


def save(run, folder):
    target, settings = run.data.target, run.settings
    problem = Problem(target=[column.name for column in target.columns], group=settings.group, time=settings.time)
    info = ModelInfo(kind="run", task=target.task, labels=list(target.labels), problem=problem)
    known = KnownRows.of(run.data, run.split, settings.group, None)
    save_model(folder, run.model, info, known.arrays(), mlflow.models.Model())
    return SavedModel("loans", 3, folder)


def predict(saved, data, **options):
    """The result, and the rows unless they go to a file."""
    return predict_table(PredictSettings.of({"data": data} | options), "out" not in options, saved)


def ask(saved, method, path, **request):
    client = httpx.AsyncClient(transport=httpx.ASGITransport(scoring_app(lambda: saved)), base_url="http://127.0.0.1")
    return asyncio.run(client.request(method, path, **request))


def post(saved, body, content_type="text/csv", **query):
    if isinstance(body, dict):
        body, content_type = json.dumps(body), "application/json"
    return ask(saved, "POST", "/invocations", content=body, headers={"content-type": content_type}, params=query)


def served(saved, body, *content_type, **query):
    answer = post(saved, body, *content_type, **query)
    assert answer.status_code == 200, answer.text
    return pd.DataFrame(answer.json()["predictions"])


def records(frame):
    return json.loads(frame.to_json(orient="records", date_format="iso"))


def pyfunc(saved):
    return mlflow.pyfunc.load_model(str(saved.folder))
