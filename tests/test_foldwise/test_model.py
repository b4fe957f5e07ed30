"""`foldwise.load`, in a user's own process."""

import doctest
import os
import pickle
import subprocess
import sys

import pandas as pd
import pytest
from scoring_support import save
from support import for_task, loans, register, train

import foldwise
import foldwise.estimators


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save(train(loans()), tmp_path_factory.mktemp("exported") / "loans").folder


@pytest.mark.slow
def test_the_examples_in_the_docstrings_run(here):
    register(here, loans())
    names = {"foldwise": foldwise, "applicants": loans(20, seed=1), "history": loans()}
    for module in (foldwise.model, foldwise.api, foldwise.estimators):
        failed, tried = doctest.testmod(module, globs=names)
        assert tried and not failed


def test_answers_keep_the_callers_index(folder):
    model, table = foldwise.load(folder), loans(6, seed=1).set_axis(list("abcdea"))
    for answer in (model.predict(table), model.predict_proba(table), model.explain(table)):
        assert answer.index.equals(table.index)
    assert model.predict(table, top=1).index[0] == model.predict_proba(table)["bad"].idxmax()
    assert (model.version, model.task, model.classes) == (None, "binary", ["good", "bad"])
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(model)).predict(table), model.predict(table))


def test_a_wrong_call_is_named(folder, here):
    amounts = foldwise.load(save(train(for_task("regression"), models="ridge"), here / "amounts").folder)
    for call, words in (
        (lambda: amounts.predict_proba(loans(3)), "no classes"),
        (lambda: amounts.predict(loans(3), version=2), "foldwise.load"),
        (lambda: amounts.explain(loans(3), top=2), "to predict instead"),
        (lambda: amounts.explain(loans(3).drop(columns="age")), "lacks 'age'"),
        (lambda: foldwise.load(here), "not the folder of a Foldwise model"),
        (lambda: foldwise.load(folder, version=2), "holds one version"),
    ):
        with pytest.raises(foldwise.InputError, match=words):
            call()
    assert foldwise.load("amounts").task == "regression"


BESIDE_A_USERS_MODULES = """
import os, sys, tasks, schemas, foldwise, pandas, threadpoolctl
before = {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
model, table = foldwise.load(sys.argv[1]), pandas.read_csv("loans.csv")
assert len(model.predict(table, explain=1)) == len(model.explain("loans.csv")) == foldwise.check(table).rows
assert not [name for name in os.environ if name.endswith("_NUM_THREADS")]
assert all(before.get(p["filepath"], p["num_threads"]) == p["num_threads"] for p in threadpoolctl.threadpool_info())
assert sys.modules["tasks"].MINE and sys.modules["schemas"].MINE and "prefect" not in sys.modules
"""


def test_it_works_beside_a_users_modules_and_leaves_their_threads_alone(folder, tmp_path):
    for name in ("tasks", "schemas"):
        (tmp_path / f"{name}.py").write_text("MINE = True")
    loans(20).to_csv(tmp_path / "loans.csv", index=False)
    env = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    command = [sys.executable, "-c", BESIDE_A_USERS_MODULES, folder]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
