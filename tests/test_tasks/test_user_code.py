"""A user's own estimator: the modules that it needs, and what it may do to its input."""

import importlib
import pickle
import subprocess
import sys
import uuid

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from support import ROOT, loans, train

from schemas.errors import InputError
from schemas.model_info import ModelInfo
from tasks.model.user_code import find_user_code
from tasks.tracking.model_files import write_code, write_data
from tasks.training.candidates import Candidate, Step
from tasks.training.own_models import load_own

# PKG stands for a name that no other test has imported.
PROJECT = {
    "PKG_models.py": """
from sklearn.linear_model import LogisticRegression
import PKG_helper
from PKG_constants import SHIFT

class Model(LogisticRegression):
    def fit(self, X, y):
        return super().fit(self.prepared(X), y)

    def predict_proba(self, X):
        return super().predict_proba(self.prepared(X))

    def prepared(self, X):
        from PKG.late import clipped
        return clipped(PKG_helper.scaled(X)) + SHIFT
""",
    "PKG_constants.py": "SHIFT = 1\n",
    "PKG_helper.py": "import PKG.maths\ndef scaled(X):\n    return X * PKG.maths.factor()\n",
    "PKG/__init__.py": "BASE = 1\nfrom . import maths\n",
    "PKG/maths.py": "import functools, PKG\n@functools.cache\ndef factor():\n    return PKG.BASE + 1\n",
    "PKG/late.py": "def clipped(X):\n    import tzlocal\n    from . import bounds\n    return X.clip(max=bounds.TOP)\n",
    "PKG/bounds.py": "TOP = 1\nNAMES = {'a', 'b', 'c', 'd'}\n",
}


class Project:
    def __init__(self, folder):
        self.folder, self.name = folder, f"p{uuid.uuid4().hex[:8]}"
        for file, text in PROJECT.items():
            self.write(file, text)

    def write(self, file, text):
        (path := self.folder / file.replace("PKG", self.name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace("PKG", self.name))

    def forget(self):
        for module in [module for module in sys.modules if module.startswith(self.name)]:
            del sys.modules[module]
        importlib.invalidate_caches()

    def model(self):
        self.forget()
        return importlib.import_module(f"{self.name}_models").Model()


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    project = Project(tmp_path / "project")
    monkeypatch.syspath_prepend(project.folder)
    yield project
    project.forget()


def test_a_saved_model_predicts_where_neither_its_helpers_nor_foldwise_are(project, tmp_path):
    run = train(loans(), models=[f"{project.name}_models:Model"], folds=2)
    code = write_code(tmp_path)
    requirements = write_data(tmp_path / "data", run.model, ModelInfo.model_construct(), {})
    assert any(line.startswith("tzlocal==") for line in requirements)
    loans(20).to_pickle(tmp_path / "rows.pkl")
    script = f"""
import sys, pandas
sys.modules.update(dict.fromkeys(["foldwise", "tasks", "mlalgos", "schemas"]))
from {code.name}.tasks.model.loader import _load_pyfunc
_load_pyfunc("data").predict(pandas.read_pickle("rows.pkl")).to_pickle("scored.pkl")"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    scored = pickle.loads((tmp_path / "scored.pkl").read_bytes())
    np.testing.assert_allclose(scored["probability_bad"], run.model.predict(loans(20))["probability_bad"])


def test_a_model_keeps_the_helper_that_it_was_trained_with(project):
    model = train(loans(), models=[project.model()], folds=2).model
    before = model.predict(loans(20))
    project.write("PKG/bounds.py", "TOP = -5\n")
    project.forget()
    edited = importlib.import_module(f"{project.name}.bounds")
    assert model.predict(loans(20)).equals(before)
    assert importlib.import_module(f"{project.name}.bounds") is edited


@pytest.mark.parametrize("file", PROJECT)
def test_editing_any_module_that_an_estimator_needs_changes_its_digest(project, file):
    before = find_user_code(project.model()).digest
    assert find_user_code(project.model()).digest == before
    project.write(file, PROJECT[file].replace("1", "2") + "EDITED = True\n")
    assert find_user_code(project.model()).digest != before


def test_the_digest_is_of_the_code_that_runs_and_not_only_of_its_file(project):
    loaded = project.model()
    project.write("PKG_helper.py", PROJECT["PKG_helper.py"].replace("X *", "X /"))
    assert find_user_code(loaded).digest != find_user_code(project.model()).digest


def test_the_digest_is_the_same_in_another_process(project):
    script = f"""
import sys; sys.path.append({str(ROOT)!r})
from tasks.model.user_code import find_user_code
from {project.name}.late import clipped
print(find_user_code(clipped).digest)"""
    other = subprocess.check_output([sys.executable, "-c", script], cwd=project.folder, text=True)
    assert find_user_code(importlib.import_module(f"{project.name}.late").clipped).digest == other.strip()


def test_a_helper_that_cannot_be_saved_is_refused_before_training(project):
    project.write("PKG_helper.py", PROJECT["PKG_helper.py"] + "import threading\nLOCK = threading.Lock()\n")
    with pytest.raises(InputError, match="cannot be saved with the model.*lock"):
        train(loans(), models=[project.model()])


class Overwriting(LogisticRegression):
    def fit(self, X, y):
        super().fit(X, y)
        X[:], y[:] = 0, y[::-1].copy()
        return self

    def predict_proba(self, X):
        shares = super().predict_proba(X)
        X[:] = 0
        return shares


def test_an_estimator_that_writes_to_its_input_harms_no_other():
    fitter, other = train(loans(), folds=2).fitter, Candidate(Step("logistic"))
    fit, pipeline = fitter.fit_fold(other, 0)
    _, own = fitter.fit_fold(Candidate(Step("Overwriting"), own=load_own(Overwriting())), 0)
    np.testing.assert_array_equal(fitter.fit_fold(other, 0)[0].predictions, fit.predictions)
    own.predict(fitter.features, shared := {})
    np.testing.assert_array_equal(pipeline.predict(fitter.features, shared), pipeline.predict(fitter.features))
