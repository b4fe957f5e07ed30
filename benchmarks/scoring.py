"""A default model at work: `predict` on half a million rows beside pandas, and `serve` under 50 clients."""

import argparse
import asyncio
import json
import os
import re
import subprocess
import tempfile
import time

import numpy as np
import pandas as pd
from harness import FOLDWISE, QUIET, mixed_table, timed, timed_with_memory, write_csv

ROWS, CLIENTS, SECONDS = 500_000, 50, 5


def batch(table):
    write_csv(table, "large.csv")
    start = time.perf_counter()
    pd.read_csv("large.csv").to_csv("copy.csv", index=False)
    plain = time.perf_counter() - start
    seconds, memory = timed_with_memory([*FOLDWISE, "predict", "large.csv", "--name", "model", "--out", "out.csv"])
    beside = f"{seconds / plain:.1f} times pandas' {plain:.1f} s"
    print(f"predict, {len(table):,} rows: {seconds:.1f} s and {memory:.2f} GB; {beside}")


async def client(port, bodies, until):
    """On a bare socket, since an HTTP library would take more of the two cores than the server does."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    waits = []
    while (start := time.perf_counter()) < until:
        body = bodies[len(waits) % len(bodies)]
        head = f"POST /invocations HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        writer.write(f"{head}\r\n\r\n{body}".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        answer = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        assert head.startswith(b"HTTP/1.1 200"), answer
        waits.append(time.perf_counter() - start)
    writer.close()
    return waits


async def load(port, bodies, clients, seconds):
    until = time.perf_counter() + seconds
    return np.concatenate(await asyncio.gather(*(client(port, bodies[n::clients], until) for n in range(clients))))


def serving(table, port):
    bodies = [json.dumps({"dataframe_records": [row]}) for row in json.loads(table.to_json(orient="records"))]
    command = [*FOLDWISE, "serve", "--name", "model", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | QUIET) as server:
        try:
            server.stdout.readline()
            asyncio.run(load(port, bodies, 1, 3))  # the model loads
            for clients in (1, CLIENTS):
                waits = asyncio.run(load(port, bodies, clients, seconds := SECONDS if clients > 1 else 1))
                median, late = 1e3 * np.quantile(waits, [0.5, 0.99])
                print(
                    f"serve, {clients} at once: {len(waits) / seconds:.0f} a second; {median:.0f} ms, 99% in {late:.0f}"
                )
        finally:
            server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="a Parquet file, repeated to that size (default: 19,000 rows of 12 columns)")
    parser.add_argument("--target", default="target")
    parser.add_argument("--port", type=int, default=5081)
    given = parser.parse_args()
    known = pd.read_parquet(given.data) if given.data else mixed_table(19_000, 12)
    new = known.sample(ROWS, replace=True, random_state=0) if given.data else mixed_table(ROWS, 12, seed=1)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        known.to_parquet("model.parquet")
        seconds, printed = timed([*FOLDWISE, "run", "model.parquet", "--target", given.target, "--json"])
        winner = json.loads(printed)["winner"]
        print(
            f"run: {seconds:.1f} s; {winner['predict_ms']:.0f} ms for 1,000 rows; {winner['label']} {winner['params']}"
        )
        batch(new.drop(columns=given.target))
        serving(new.drop(columns=given.target).head(5_000), given.port)
