"""What users have stored must open in every later release. Add an archive for each new format; never remake one."""

import tarfile

import pandas as pd
import pytest
from support import ROOT, foldwise_json


@pytest.mark.parametrize("archive", sorted((ROOT / "tests/released").glob("*.tar.xz")), ids=lambda path: path.name)
def test_a_released_workspace_scores_the_same_and_takes_a_new_version(tmp_path, archive):
    with tarfile.open(archive) as stored:
        stored.extractall(tmp_path, filter="data")
    assert foldwise_json("predict", "loans.csv", "--name", "loans", "--out", "now.csv", cwd=tmp_path)["version"] == 1
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "now.csv"), pd.read_csv(tmp_path / "then.csv"))
    result = foldwise_json("run", "pipeline.toml", "--models", "logistic", "--exhaustive", cwd=tmp_path)
    assert result["version"] == 2 and "on 40 rows that neither was trained on" in result["promotion"]
