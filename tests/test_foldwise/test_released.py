"""What users have stored must open in every later release. Add an archive for each new format; never remake one."""

import re
import tarfile

import pandas as pd
import pytest
from support import ROOT, foldwise_json, loans, register

import foldwise


@pytest.mark.parametrize("archive", sorted((ROOT / "tests/released").glob("*.tar.xz")), ids=lambda path: path.name)
def test_a_released_workspace_scores_the_same_and_takes_a_new_version(tmp_path, archive):
    with tarfile.open(archive) as stored:
        stored.extractall(tmp_path, filter="data")
    assert foldwise_json("predict", "loans.csv", "--name", "loans", "--out", "now.csv", cwd=tmp_path)["version"] == 1
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "now.csv"), pd.read_csv(tmp_path / "then.csv"))
    result = foldwise_json("run", "pipeline.toml", "--models", "logistic", "--exhaustive", cwd=tmp_path)
    assert result["version"] == 2 and "on 40 rows that neither was trained on" in result["promotion"]


def test_own_code_from_another_python_is_refused_before_it_runs(tmp_path):
    register(tmp_path, loans(), features=lambda rows: rows.assign(twice=2 * rows["age"]))
    [description] = tmp_path.glob("mlruns/artifacts/*/models/*/artifacts/MLmodel")
    description.write_text(re.sub(r"python_version: .*", "python_version: 3.11.7", description.read_text()))
    with pytest.raises(foldwise.RunError, match="your own code, compiled for Python 3.11"):
        foldwise.predict(loans(), "loans", workspace=tmp_path / "mlruns")
