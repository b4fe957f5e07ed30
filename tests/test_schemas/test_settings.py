import pytest
import tomli_w

from schemas.errors import InputError
from schemas.pipeline_file import merge, pipeline_keys
from schemas.settings import Settings
from schemas.urls import hide_secrets


def test_flags_win_over_the_file_and_paths_are_relative_to_it(tmp_path):
    (tmp_path / "p.toml").write_text('data = "d/x.csv"\ntarget = "y"\nfolds = 3\nseed = 4\n[params.knn]\np = 1\n')
    settings = merge(Settings, tmp_path / "p.toml", {"folds": 7, "params": {"knn": {"n_neighbors": 2}}})
    assert (settings.data, settings.folds, settings.seed) == (str(tmp_path / "d/x.csv"), 7, 4)
    assert settings.params == {"knn": {"p": 1, "n_neighbors": 2}}
    assert settings.model_name == "x"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('data = "x"\ntarget = "y"\nmodles = []', "Did you mean 'models'"),
        ('data = "x"\ntarget = "y"\nfolds = 1', "'folds'.*greater than or equal to 2"),
        ('data = "x"', "--target"),
        ('data = "x"\ntarget = "y"\nname = "a/b"', "no '/'"),
        ("data = ", "not valid TOML"),
        ("format = 2", "Upgrade Foldwise"),
    ],
)
def test_a_wrong_pipeline_file_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        merge(Settings, tmp_path / "p.toml", {})


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:s3cr@t@db/x",
        "mysql://db/x?user=me&password=s3cr@t",
        "mssql+pyodbc:///?odbc_connect=PWD%3Ds3cr@t",
    ],
)
def test_a_password_is_in_no_form_of_the_settings(url):
    settings = Settings.of({"data": url, "target": "y"})
    for text in (
        repr(settings),
        str(settings),
        settings.model_dump_json(),
        settings.model_name,
        hide_secrets(url, f"no {url}"),
    ):
        assert "s3cr" not in text


def test_a_password_is_written_as_a_variable_and_read_from_it(tmp_path, monkeypatch):
    keys = pipeline_keys(Settings.of({"data": "postgresql://me:a%40b@db/x", "target": "y"}))
    (tmp_path / "p.toml").write_text(tomli_w.dumps(keys))
    with pytest.raises(InputError, match="variable DB_PASSWORD"):
        merge(Settings, tmp_path / "p.toml", {})
    monkeypatch.setenv("DB_PASSWORD", "a@b")
    assert merge(Settings, tmp_path / "p.toml", {}).data == "postgresql://me:a%40b@db/x"
