import io
import os
from datetime import date
from functools import partialmethod
from http.server import SimpleHTTPRequestHandler

import pandas as pd
import pytest
from operations_support import SECRET, batches, holding, month, s3_bucket, score, serving
from support import foldwise_json, read, sql

from schemas.errors import InputError, RunError, SourceAway
from schemas.pipeline_file import merge
from schemas.settings import OutcomesSettings, PredictSettings, Settings
from tasks.ingestion.digest import take_snapshot
from tasks.operations.scheduled_scoring import take_new_files
from tasks.tracking.batches import BatchStore


def put(path, table, **options):
    """As a file that has been there for a while."""
    path.parent.mkdir(exist_ok=True)
    table.to_csv(path, index=False, **options)
    os.utime(path, (1e9, 1e9))


@pytest.fixture
def months(here):
    folder = here / "loans [eu]"
    put(folder / "m2.csv", month(2, 30))
    put(folder / "m10.csv", month(10, 30).iloc[:, ::-1].rename(columns=str.upper), sep=";")
    put(folder / "m3.csv", month(3, 30)[:0])
    (folder / "README.txt").write_text("Monthly extracts.")
    (folder / ".m2.csv.swp").write_bytes(b"\0")
    return folder


def test_a_folder_a_glob_and_a_list_are_one_table_with_columns_matched_by_name(months):
    whole = pd.concat([month(2, 30), month(10, 30)], ignore_index=True)
    for source in (months, f"{months}/m*.csv", [months / "m2.csv", str(months / "m10.csv")]):
        pd.testing.assert_frame_equal(read(source).frame, read(whole).frame)
        assert Settings.of({"data": source, "target": "status"}).model_name in ("m", "loans [eu]")


def test_a_mismatch_is_named_by_file(months):
    put(months / "m4.csv", month(4, 30).rename(columns={"age": "years"}))
    with pytest.raises(InputError, match=r"m4\.csv lacks 'age' and has 'years'"):
        read(months)
    with pytest.raises(InputError, match="no data file in"):
        read(f"{months}/*.tsv")


def test_a_new_file_changes_the_digest(months):
    settings = Settings.of({"data": months, "target": "status"})
    before = take_snapshot(settings).digest
    assert take_snapshot(settings).digest == before
    put(months / "m4.csv", month(4, 30))
    assert take_snapshot(settings).digest != before


def test_the_command_takes_several_files_and_a_pipeline_file_a_list(months):
    assert foldwise_json("check", "m2.csv", "m10.csv", cwd=months)["rows"] == 60
    (months / "p.toml").write_text('data = ["m2.csv", "m1*.csv"]\ntarget = "status"')
    assert len(read(merge(Settings, months / "p.toml", {}).data).frame) == 60


def test_a_web_address_is_read_and_its_token_is_never_shown(months):
    handler = type(
        "Files",
        (SimpleHTTPRequestHandler,),
        {"__init__": partialmethod(SimpleHTTPRequestHandler.__init__, directory=months)},
    )
    with serving(handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        pd.testing.assert_frame_equal(read(f"{address}/m2.csv?token={SECRET}").frame, read(months / "m2.csv").frame)
        with pytest.raises(InputError, match=r"no file .*m5\.csv\?token=\*\*\*"):
            read(f"{address}/m5.csv?token={SECRET}")
    with pytest.raises(SourceAway) as away:
        read(f"{address}/m2.csv?token={SECRET}")
    assert SECRET not in str(away.value)


@pytest.mark.slow
def test_s3_is_read_as_a_folder_or_a_glob_and_written(home, monkeypatch):
    with s3_bucket("bank") as (env, client):
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        for number in (1, 2):
            client.put_object(Bucket="bank", Key=f"new/m{number}.csv", Body=month(number, 30).to_csv(index=False))
        assert [len(read(f"s3://bank/{key}").frame) for key in ("new", "new/", "new/m*.csv", "new/m1.csv")] == [
            60,
            60,
            60,
            30,
        ]
        with pytest.raises(InputError, match="no file s3://bank/old.csv"):
            read("s3://bank/old.csv")
        assert [len(tick(home, "s3://bank/new", "s3://bank/out/v{version}.csv").scored) for _ in range(2)] == [2, 0]
        written = pd.read_csv(io.BytesIO(client.get_object(Bucket="bank", Key="out/v1-2.csv")["Body"].read()))
        assert written["loan_id"].tolist() == month(2, 30)["loan_id"].tolist()


def test_out_holds_the_date_the_version_and_the_file(home, months):
    result = score(home, months / "m2.csv", out="out/{date}/{file}-v{version}{other}.csv")[0]
    assert result.out == f"out/{date.today()}/m2-v1{{other}}.csv" and len(pd.read_csv(result.out)) == 30


def test_out_may_not_land_among_the_inputs(home, months):
    for source in (months, f"{months}/*.csv", [months / "m2.csv", months / "scored.csv"]):
        with pytest.raises(InputError, match="input file"):
            score(home, source, out=months / "scored.csv")
    with pytest.raises(InputError, match="input file"):
        score(home, months / "m2.csv", out=months / "{file}.csv")
    assert len(tick(home, f"{months}/m*.csv", months / "{file}-scored.csv").refused) == 3


def test_a_database_table_takes_a_whole_batch_or_none_of_it(home, months):
    url, table = f"sqlite:///{home}/bank.db", 'my "scores"; drop'
    put(home / "broken/m1.csv", month(1, 30))
    put(home / "broken/m2.csv", month(2, 30).drop(columns="age"))
    with pytest.raises(InputError, match="m2.csv"):
        score(home, home / "broken", out=url, table=table)
    assert sql("bank.db", "select name from sqlite_master") == []
    for _ in range(2):
        score(home, months, out=url, table=table)
    with pytest.raises(InputError, match="m2.csv"):
        score(home, home / "broken", out=url, table=table)
    stored = pd.read_sql_table(table, url)
    assert len(stored) == 120 and stored["scored_at"].nunique() == 2 and set(stored["model_version"]) == {1}
    assert stored["probability_bad"][:60].tolist() == score(home, months)[1]["probability_bad"].tolist()


def test_a_users_own_table_keeps_its_rules(home):
    sql("bank.db", "create table predictions (loan_id text primary key, prediction, probability_good, probability_bad)")
    score(home, month(1, 30), out="sqlite:///bank.db")
    with pytest.raises(RunError, match="Nothing was written.*UNIQUE"):
        score(home, pd.concat([month(2, 30), month(1, 30)]), out="sqlite:///bank.db")
    with pytest.raises(InputError, match="lacks 'city'"):
        score(home, month(3, 30), out="sqlite:///bank.db", carry="city")
    assert sql("bank.db", "select count(*) from predictions") == [(30,)] and len(batches(home)) == 1


def tick(home, data, out, truths=None):
    shared = {"workspace": home / "mlruns"}
    outcomes = truths and OutcomesSettings.of(shared | {"data": truths})
    return take_new_files(home / "score.toml", PredictSettings.of(shared | {"data": data, "out": out}), outcomes)


def test_a_schedule_takes_each_file_once_and_overwrites_nothing(home):
    def take():
        taken = tick(home, "new", "scored.csv", "truth")
        return list(taken.scored), list(taken.outcomes), list(taken.refused)

    (home / "new").mkdir(), (home / "truth").mkdir()
    assert take() == ([], [], [])
    put(home / "new/1.csv", month(1).drop(columns="status"))
    put(home / "new/2.csv", month(2).drop(columns=["status", "age"]))
    put(home / "new/3.csv", month(3).drop(columns="status"))
    assert take() == (["new/1.csv", "new/3.csv"], [], ["new/2.csv"])
    put(home / "new/2.csv", month(2).drop(columns="status"))
    put(home / "new/1 (copy).csv", month(1).drop(columns="status"))
    put(home / "truth/1.csv", month(1)[["loan_id", "status"]])
    assert take() == (["new/2.csv"], ["truth/1.csv"], [])
    assert take() == ([], [], [])
    assert [pd.read_csv(f"scored{end}.csv")["loan_id"][0][:3] for end in ("", "-2", "-3")] == ["L01", "L03", "L02"]
    assert [batch.matched for batch in batches(home)] == [300, 0, 0]


@pytest.mark.parametrize("out", ["scored.csv", "sqlite:///bank.db"])
@pytest.mark.parametrize("recorded", [False, True])
def test_a_run_that_dies_after_writing_leaves_one_batch_in_the_end(home, monkeypatch, out, recorded):
    put(home / "new/1.csv", month(1, 30))
    add = BatchStore.add

    def dying(*arguments):
        if recorded:
            add(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(BatchStore, "add", dying)
        tick(home, "new", out)
    tick(home, "new", out)
    assert len(batches(home)) == 1 and not (home / "scored-2.csv").exists()
    assert len(pd.read_csv(out) if out.endswith("csv") else pd.read_sql_table("predictions", out)) == 30


def test_a_databases_password_is_not_stored_with_its_batch(home):
    with pytest.raises((InputError, RunError)) as refusal:
        score(home, month(1, 30), out=f"nosuchdialect://me:{SECRET}@127.0.0.1/bank")
    assert SECRET not in str(refusal.value) and not holding(home, SECRET)
