"""Single rows that `serve` scores together get the answers that they would get alone."""

import asyncio
import json

import httpx
import numpy as np
import pytest
from support import loans, register

from tasks.operations import serving
from tasks.operations.answering import answer_together
from tasks.tracking.registry import find_model
from tasks.tracking.workspace import Workspace

ODD = [{"city": "Rome"}, {"income": None}, {"income": 1e6}, {"age": -999}, {"city": 7}, {"flag": 1}, {"age": 30.5}]
FAULTY = [{"income": "abc"}, {"income": "2,125"}, {"opened": "2024-13-45"}, {"income": [1]}]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    register(folder, rows(1_000, 0))
    return find_model(Workspace.existing(folder / "mlruns"), "loans", None)


def rows(count, seed):
    days = np.datetime64("2024-01-01") + np.random.default_rng(seed).integers(300, size=count).astype("m8[D]")
    return loans(count, seed).assign(opened=days.astype(str), flag=lambda rows: (rows.index % 400 == 0).astype(int))


@pytest.mark.parametrize("changes", [ODD, ODD + FAULTY])
@pytest.mark.parametrize("params", [{}, {"explain": 2, "interval": 0.9, "carry": ["age"], "bad_rows": "set_aside"}])
def test_a_row_has_one_answer_among_other_clients(saved, monkeypatch, changes, params):
    records = rows(30, 1).to_dict("records")
    records = [record | change for record, change in zip(records, changes + [{}] * 30, strict=False)]
    bodies = [{"dataframe_records": [record], "params": params} for record in records]
    bodies.append({"dataframe_split": {"columns": list(records[0]), "data": [list(records[0].values())]}})
    sizes = []
    monkeypatch.setattr(
        serving, "answer_together", lambda *given: sizes.append(len(given[1])) or answer_together(*given)
    )

    async def answers():
        transport = httpx.ASGITransport(serving.scoring_app(lambda: saved))
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
            replies = await asyncio.gather(*(client.post("/invocations", json=body) for body in bodies))
        return [
            (one.status_code, json.loads(one.text, parse_float=lambda text: round(float(text), 6))) for one in replies
        ]

    together = asyncio.run(answers())
    monkeypatch.setattr(serving, "company", lambda saved, request: None)
    assert together == asyncio.run(answers()) and max(sizes) > 10
    codes = {finding["code"] for _, answer in together for finding in answer.get("findings", [])}
    assert {"unseen_category", "new_blanks", "drift", "sentinel"} <= codes
