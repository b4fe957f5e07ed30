import os

import pytest

from schemas.errors import InputError
from schemas.pipeline_file import merge
from schemas.settings import Settings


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


def test_workers_follow_a_containers_quota(tmp_path, monkeypatch):
    import joblib  # noqa: F401 - before `open` is replaced

    quota, real_open, real_exists = "/sys/fs/cgroup/cpu.max", open, os.path.exists
    (stand_in := tmp_path / "cpu.max").write_text("250000 100000\n")
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(os.path, "exists", lambda path: path == quota or real_exists(path))
    monkeypatch.setattr("builtins.open", lambda path, *rest: real_open(stand_in if path == quota else path, *rest))
    assert Settings.of({"data": "x", "target": "y"}).workers == 3
