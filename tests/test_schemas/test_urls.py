import subprocess
import sys
from urllib.parse import quote

import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT

from schemas.errors import InputError
from schemas.pipeline_file import merge, pipeline_keys
from schemas.settings import Settings
from schemas.urls import hide_secrets, parse_url, without_login

SHAPES = [
    "postgresql://me:{}@db/loans",
    "postgresql://me@corp.com:{}@db:5432/loans?sslmode=require",
    "postgresql://me:{}@db",
    "https://me:{}@mlflow.example/team",
    "jdbc:postgresql://me:{}@db/loans",
    "mssql://CORP/me:{}@db/loans",
    "mysql://db/loans?user=me&password={}",
    "mysql://db?password={}",
    "postgresql://db:5432/loans?user=me@corp.com&password={}",
    "trino://me@db:443/loans?access_token={}",
    "mssql+pyodbc:///?odbc_connect=UID%3Dme%3BPWD%3D{}",
]


def shown_forms(url):
    given = Settings.of({"data": url, "target": "y"})
    forms = [repr(given), given.model_dump_json(), given.model_name, str(given.as_params()), str(pipeline_keys(given))]
    return [*forms, hide_secrets(url, f"no {url}"), without_login(url)]


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=60)
@given(signs=st.lists(st.sampled_from(["", *"@/:#%?=", "%40"]), min_size=2, max_size=2))
def test_no_part_of_a_secret_is_in_any_form_of_the_settings(shape, signs):
    for text in shown_forms(shape.format(f"s3c{signs[0]}s3d{signs[1]}s3e")):
        assert "s3" not in text


@pytest.mark.parametrize("password", ["a@b", "a@b@c", "a/b", "a:b", "a#b", "100%", "a?b", "a/b@c"])
def test_a_password_is_read_as_typed_or_escaped(password):
    for typed in (password, quote(password, safe="")):
        url = parse_url(f"postgresql://me@corp.com:{typed}@db:5432/loans?application_name=a@b")
        assert (url.username, url.password, url.host, url.database) == ("me@corp.com", password, "db", "loans")


def test_a_url_that_reads_two_ways_is_refused_without_being_shown():
    with pytest.raises(InputError, match="write @ as %40") as error:
        parse_url("postgresql://me:s3c@s3d/s3e@db/loans")
    assert "s3" not in str(error.value)


def test_a_drivers_message_loses_the_secret_in_each_spelling():
    assert hide_secrets("mysql://me:s3c%40t@db/x", "bad s3c@t or s3c%40t") == "bad *** or ***"
    assert hide_secrets("mssql:///?odbc_connect=UID%3Dme%3BPWD%3Ds3c", "bad s3c for me") == "bad *** for me"


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("postgresql://me:pw@db/données", "données"),
        ("postgresql://me:pw@db/my%20db?sslmode=require", "my%20db"),
        ("sqlite:////home/me@corp.com/loans.db", "loans"),
    ],
)
def test_hiding_secrets_leaves_the_models_name_alone(url, name):
    assert Settings.of({"data": url, "target": "y"}).model_name == name


def test_each_secret_is_written_as_a_variable_and_read_from_it(tmp_path, monkeypatch):
    url = "trino://me@corp.com:a%40b@db/x?access_token=t%2F1&source=s"
    (tmp_path / "p.toml").write_text(tomli_w.dumps(pipeline_keys(Settings.of({"data": url, "target": "y"}))))
    with pytest.raises(InputError, match="variable DB_PASSWORD"):
        merge(Settings, tmp_path / "p.toml", {})
    monkeypatch.setenv("DB_PASSWORD", "a@b")
    monkeypatch.setenv("DB_ACCESS_TOKEN", "t/1")
    assert parse_url(merge(Settings, tmp_path / "p.toml", {}).data) == parse_url(url)


def test_naming_a_file_does_not_import_sqlalchemy():
    script = (
        "import sys; from schemas.settings import Settings;"
        "Settings.of({'data': 'a@b=c.csv', 'target': 'y'}).model_dump(); assert 'sqlalchemy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
