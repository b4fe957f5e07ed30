import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

from schemas.contract_file import read_contract
from schemas.pipeline_file import merge
from schemas.settings import ExploreSettings, PredictSettings, Settings

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.S)


@pytest.mark.parametrize("name", ["tutorial", "explore", "architecture"])
def test_a_pages_commands_and_snippets_run_in_order(tmp_path, name):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in blocks(ROOT / "docs" / f"{name}.md"):
        command = [sys.executable, "-c", code] if language == "python" else ["sh", "-ec", code]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), code


@pytest.mark.parametrize(
    "text", [code for page in PAGES for language, code in blocks(page) if language == "toml"], ids=len
)
def test_a_toml_sample_is_valid(tmp_path, text):
    (path := tmp_path / "sample.toml").write_text(text)
    assert read_contract(path).has_checks if "[columns" in text else merge(Settings, path, {}).target


def test_every_documented_command_parses():

    from foldwise.cli import _command_parser

    lines = [
        line for page in PAGES for language, code in blocks(page) if language == "sh" for line in code.splitlines()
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
