import os
import subprocess
import sys

import pytest
from operations_support import SECRET, holding, month, outcomes, receiver, score
from support import codes, foldwise, register

from foldwise import promote
from schemas.errors import InputError
from schemas.pipeline_file import merge, pipeline_keys
from schemas.settings import Settings
from tasks.operations.notices import told
from tasks.operations.schedule_notices import forget_failure, tell_failure, under_way


def test_only_what_calls_for_action_is_told(home):
    with receiver() as (url, notices):
        score(home, month(1), notify=url)
        assert notices == []
        score(home, month(2).assign(age=99), notify=url, fail_on="drift")
        outcomes(home, month(1, changed=True), notify=url)
        with pytest.raises(InputError):
            score(home, month(3).drop(columns="age"), notify=url, name="loans")
    assert [(notice["type"], notice["title"]) for notice in notices] == [
        ("failure", "Foldwise, loans: a gate failed, drift"),
        ("warning", "Foldwise, loans: degraded"),
        ("failure", "Foldwise, loans: scoring failed"),
    ]
    assert "lacks 'age'" in notices[2]["message"]


def test_a_new_champion_is_told_and_the_url_is_stored_nowhere(home):
    with receiver() as (url, notices):
        told([url], register(home, month(1), promote="always", notify=url))
        shown = foldwise("promote", "loans", 1, "--notify", url, "--reason", "A rollback.", cwd=home)
    assert [notice["title"] for notice in notices] == [f"Foldwise, loans: version {n} is the champion" for n in (3, 1)]
    assert "A rollback." in notices[1]["message"] and SECRET not in shown.stdout + shown.stderr
    assert not holding(home, SECRET)


def test_a_promotion_from_python_is_told_and_warns_where_that_fails(home):
    version = register(home, month(1), promote="never").version
    with receiver() as (url, notices):
        before = promote("loans", version, home / "mlruns", notify=url)
    assert [notice["title"] for notice in notices] == [f"Foldwise, loans: version {version} is the champion"]
    with pytest.warns(UserWarning, match="notice"):
        assert promote("loans", before, home / "mlruns", notify=url) == version
    assert promote("loans", before, home / "mlruns", notify="") == before


def test_a_failed_notice_fails_nothing_and_shows_no_secret(home, caplog):
    caplog.set_level("DEBUG")
    with receiver(status=500) as (url, notices):
        refused = score(home, month(2).assign(age=99), notify=url)[0]
    unreachable = score(home, month(2).assign(age=99), notify=url)[0]
    for result in (refused, unreachable):
        assert result.rows == 300 and "notice_failed" in codes(result.findings)
        assert SECRET not in result.model_dump_json() + caplog.text


def test_a_url_that_is_none_is_refused_first_and_not_shown(home):
    with pytest.raises(InputError, match="Apprise URL") as refusal:
        score(home, month(1), notify=f"nosuchservice://{SECRET}")
    assert SECRET not in str(refusal.value)


def test_a_pipeline_file_takes_the_url_from_a_variable_and_no_dump_holds_it(here, monkeypatch):
    monkeypatch.setenv("HOOK", url := f"json://127.0.0.1/{SECRET}")
    (here / "p.toml").write_text('data = "x.csv"\ntarget = "y"\nnotify = "${HOOK}"\n')
    settings = merge(Settings, here / "p.toml", {})
    assert settings.notify == [url]
    assert (
        SECRET
        not in f"{settings} {settings!r} {settings.as_params()} {pipeline_keys(settings)} {settings.model_dump_json()}"
    )


def test_a_schedule_tells_of_a_lasting_failure_once(home):
    with receiver() as (url, notices):
        (pipeline := home / "p.toml").write_text(f'notify = "{url}"')
        for message in ("gone", "gone", "other", "other"):
            tell_failure(pipeline, "mlruns", message)
        forget_failure(pipeline, "mlruns")
        tell_failure(pipeline, "mlruns", "other")
    assert [notice["message"] for notice in notices] == ["gone", "other", "other"]


@pytest.mark.parametrize("schedule_lives", [True, False])
def test_a_crashed_run_either_tells_or_leaves_its_mark_for_the_next_start(tmp_path, schedule_lives):
    """In a process of its own, since Prefect keeps the settings that it is imported with."""
    pipeline, workspace = tmp_path / "p.toml", str(tmp_path / "mlruns")
    crash = (
        "import sys; from types import SimpleNamespace as Fields; from foldwise.deploy import run_pipeline;"
        "run = Fields(parameters={'pipeline': sys.argv[1], 'workspace': sys.argv[2]});"
        "run_pipeline.on_crashed_hooks[0](None, run, Fields(name='Crashed', message='A signal came.'))"
    )
    under_way(pipeline, workspace, True)
    with receiver() as (url, notices):
        pipeline.write_text(f'notify = "{url}"')
        env = {"FOLDWISE_SCHEDULE_PID": str(os.getpid() if schedule_lives else 0), "PREFECT_HOME": str(tmp_path)}
        subprocess.run([sys.executable, "-c", crash, pipeline, workspace], env=os.environ | env, check=True)
    assert (len(notices), under_way(pipeline, workspace, False)) == ((1, False) if schedule_lives else (0, True))
