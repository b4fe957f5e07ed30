"""Monthly tables with a key, and servers on loopback that stand in for a chat service and for S3."""

import json
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from support import loans

from schemas.settings import OutcomesSettings, PredictSettings
from tasks.operations.outcomes import record_outcomes
from tasks.operations.predict import predict_table
from tasks.tracking.batches import BatchStore
from tasks.tracking.workspace import Workspace

SECRET = "s3cr3t-t0ken"


def month(number, rows=300, changed=False):
    """Where the rule has changed, the columns look as they did, and what made a loan bad now makes it good."""
    table = loans(rows, seed=100 + number)
    table.insert(0, "loan_id", [f"L{number:02}-{row:04}" for row in range(rows)])
    if changed:
        table["status"] = np.where(table["status"] == "bad", "good", "bad")
    return table


def copied(home, folder):
    shutil.copytree(home / "mlruns", folder / "mlruns")
    return folder


def score(home, data, **options):
    settings = PredictSettings.of({"data": data, "workspace": home / "mlruns", "track": True} | options)
    return predict_table(settings, keep="out" not in options)


def outcomes(home, data, **options):
    return record_outcomes(OutcomesSettings.of({"data": data, "workspace": home / "mlruns"} | options))


def batches(home, name="loans"):
    return BatchStore(Workspace.existing(home / "mlruns"), name).all()


def holding(folder, text):
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


@contextmanager
def serving(handler):
    quiet = type("Quiet", (handler,), {"log_message": lambda *_: None})
    with ThreadingHTTPServer(("127.0.0.1", 0), quiet) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def receiver(status=200):
    """An Apprise URL with a secret in it, and the notices that it has been sent."""
    notices = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            notices.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(status)
            self.end_headers()

    with serving(Handler) as server:
        yield f"json://127.0.0.1:{server.server_port}/{SECRET}", notices


@contextmanager
def s3_bucket(bucket):
    """The environment that leads to a local S3 server with this bucket, and a client of it."""
    import boto3
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        env = dict.fromkeys(("AWS_ENDPOINT_URL", "MLFLOW_S3_ENDPOINT_URL"), endpoint) | {
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        client = boto3.client(
            "s3", "us-east-1", endpoint_url=endpoint, aws_access_key_id="test", aws_secret_access_key="test"
        )
        client.create_bucket(Bucket=bucket)
        yield env, client
    finally:
        server.stop()
