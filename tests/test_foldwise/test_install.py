import io
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT

pytestmark = pytest.mark.slow
UV = Path(sys.executable).with_name("uv")


def sh(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def environment(folder, name, *requirements):
    sh(UV, "venv", "-q", "--python", sys.executable, name, cwd=folder)
    sh(
        UV,
        "pip",
        "install",
        "-q",
        "--python",
        f"{name}/bin/python",
        "-c",
        ROOT / "constraints.txt",
        *requirements,
        cwd=folder,
    )
    return folder / name / "bin"


@pytest.mark.skipif(not UV.exists(), reason="uv is not beside this Python; use `make test-all`")
def test_a_wheel_runs_beside_decoys_and_its_model_needs_only_its_own_requirements(tmp_path):
    sh(UV, "build", "-q", "--wheel", "-o", tmp_path, ROOT, cwd=tmp_path)
    installed = environment(tmp_path, "with", next(tmp_path.glob("*.whl")))
    (tmp_path / "flows").mkdir()
    for decoy in ("tasks.py", "flows/__init__.py"):
        (tmp_path / decoy).write_text("raise ImportError('decoy')")
    sh(installed / "python", "-m", "foldwise", "run", "example:crabs", cwd=tmp_path)
    sh(installed / "foldwise", "predict", "example:crabs", "--out", "o.csv", cwd=tmp_path)

    [model] = tmp_path.glob("mlruns/artifacts/*/models/*/artifacts")
    bare = environment(tmp_path, "without", "-r", model / "requirements.txt")
    code = f"""
import importlib.util, mlflow, pandas
assert not any(map(importlib.util.find_spec, ["foldwise", "prefect", "mlalgos"]))
print(mlflow.pyfunc.load_model("{model}").predict(pandas.read_csv("{ROOT}/foldwise/examples/crabs.csv")).to_csv(index=False))
"""
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(sh(bare / "python", "-c", code, cwd=tmp_path))), pd.read_csv(tmp_path / "o.csv")
    )
