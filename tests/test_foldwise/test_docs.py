import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT

from schemas.contract_file import read_contract
from schemas.pipeline_file import merge
from schemas.settings import ExploreSettings, PredictSettings, Settings

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.S)


def follow(name, tmp_path):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in blocks(ROOT / "docs" / f"{name}.md"):
        command = [sys.executable, "-c", code] if language == "python" else ["sh", "-ec", code]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), code


@pytest.mark.parametrize(
    "name",
    ["architecture", *(pytest.param(name, marks=pytest.mark.slow) for name in ("tutorial", "explore", "python"))],
)
def test_a_pages_commands_and_snippets_run_in_order(tmp_path, name):
    follow(name, tmp_path)


@pytest.mark.slow
def test_the_call_list_is_ranked_and_has_reasons(tmp_path):
    random, rows = np.random.default_rng(0), 700
    cards = pd.DataFrame({"LIMIT_BAL": 10_000 * random.integers(1, 30, rows), "SEX": random.integers(1, 3, rows)})
    cards = cards.assign(AGE=random.integers(21, 70, rows), PAY_0=random.integers(-2, 5, rows))
    cards.tail(200).to_csv(tmp_path / "this_month.csv", index=False)
    cards["default_payment_next_month"] = (cards["PAY_0"] + random.logistic(size=rows) > 3).astype(int)
    cards.head(500).to_csv(tmp_path / "cards.csv", index=False)
    follow("call-list", tmp_path)
    calls = pd.read_csv(tmp_path / "calls.csv")
    assert len(calls) == 100 and calls["probability_1"].is_monotonic_decreasing and calls["reason_1"][0] == "PAY_0"
    assert len(pd.read_csv(tmp_path / "flagged.csv")) == 200


@pytest.mark.slow
def test_the_forecast_has_its_hours_and_a_range_that_holds(tmp_path):
    random, hours = np.random.default_rng(0), pd.date_range("2011-01-01", periods=24 * 42, freq="h")
    rentals = pd.DataFrame({"dteday": hours.date, "hr": hours.hour, "workingday": (hours.day_of_week < 5) * 1})
    rentals[["temp", "hum"]] = random.random((len(hours), 2)).round(2)
    rentals.tail(168).to_csv(tmp_path / "next_week.csv", index=False)
    rush = rentals["hr"].isin([7, 8, 17, 18]) * rentals["workingday"]
    rentals["cnt"] = random.poisson(20 + 200 * rush + 60 * rentals["temp"])
    rentals.head(-168).to_csv(tmp_path / "rentals.csv", index=False)
    follow("demand-forecast", tmp_path)
    forecast = pd.read_csv(tmp_path / "forecast.csv")
    assert list(forecast) == ["dteday", "hr", "prediction", "lower", "upper"]
    assert (
        0.8
        < rentals["cnt"].tail(168).reset_index(drop=True).between(forecast["lower"], forecast["upper"]).mean()
        < 0.99
    )


@pytest.mark.parametrize(
    "text", [code for page in PAGES for language, code in blocks(page) if language == "toml"], ids=len
)
def test_a_toml_sample_is_valid(tmp_path, monkeypatch, text):
    monkeypatch.setenv("ALERTS", "")
    (path := tmp_path / "sample.toml").write_text(text)
    if "\nout = " in text:
        assert merge(PredictSettings, path, {}).out
    else:
        assert read_contract(path).has_checks if "[columns" in text else merge(Settings, path, {}).target


def test_every_documented_command_parses():

    from foldwise.cli import _command_parser

    lines = [
        line
        for page in PAGES
        for language, code in blocks(page)
        if language == "sh"
        for line in code.replace("\\\n", "").splitlines()
    ]
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("foldwise ")]
    assert len(commands) > 5
    for _, command, *words in commands:
        _command_parser(command)[0].parse_args(words)


def test_every_setting_is_documented_in_its_own_words():
    page = (ROOT / "docs/settings.md").read_text()
    for kind in (Settings, PredictSettings, ExploreSettings):
        for name, field in kind.model_fields.items():
            assert name == "data" or re.search(rf"\| `{name}` \|.*\| {re.escape(field.description)} \|", page), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^)]+)\)", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
