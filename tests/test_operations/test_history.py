import tarfile

import pandas as pd
import pytest
from operations_support import month, outcomes, score
from sklearn.metrics import roc_auc_score
from support import ROOT, codes, foldwise, loans

import foldwise as api
from schemas.settings import PredictSettings
from tasks.operations.scheduled_scoring import Taken, take_new_files


def test_history_tells_versions_changes_and_batches(home):
    score(home, month(1).drop(columns="status"))
    api.promote("loans", 2, reason="<script>asked</script>")
    score(home, month(2).drop(columns="status").assign(age=99))
    outcomes(home, month(1, changed=True))
    result = api.history("loans")
    assert result.champion == 2 and [one.version for one in result.versions] == [1, 2]
    assert result.versions[0].test["roc_auc"] > 0.7 and "--promote never" in result.versions[1].promotion
    assert [(one.before, one.version) for one in result.changes] == [(None, 1), (1, 2)]
    assert [(one.version, one.rows, one.degraded, one.drift) for one in result.batches] == [
        (1, 300, True, []),
        (2, 300, False, ["age"]),
    ]
    assert result.batches[1].scores == {}
    page = (home / result.report).read_text()
    assert page.count("<svg") == 2 and "&lt;script&gt;asked" in page and "<script>asked" not in page
    shown = foldwise("history", "--out", "page.html", cwd=home).stdout
    assert all(words in shown for words in ("Version 2 is the champion", "degraded", "drift: age", "Page: page.html"))


def test_an_unknown_model_is_named(home):
    with pytest.raises(api.InputError, match="Did you mean 'loans'"):
        api.history("loan")


def test_a_model_of_the_first_format_has_a_history_and_can_be_found_degraded(here):
    with tarfile.open(ROOT / "tests/released/format-1.tar.xz") as stored:
        stored.extractall(here, filter="data")
    table = loans(300, seed=5).assign(n=range(300))
    assert "degraded" not in codes(score(here, table, key="n")[0].findings)
    assert "degraded" in codes(
        outcomes(here, table.assign(status=table["status"].map({"bad": "good", "good": "bad"}))).findings
    )
    [version] = api.history().versions
    assert version.test["roc_auc"] > 0.5 and version.promotion == "It is now the champion."
    assert api.export("loans", "out").holds_training_rows is None


@pytest.mark.parametrize("archive", sorted((ROOT / "tests/released/batches").iterdir()), ids=lambda path: path.name)
def test_released_batches_keep_their_outcomes_and_their_schedule_its_place(here, archive):
    for path in (ROOT / "tests/released/format-1.tar.xz", archive):
        with tarfile.open(path) as stored:
            stored.extractall(here, filter="data")
    assert take_new_files(here / "score.toml", PredictSettings.of({"data": "new", "out": "again.csv"}), None) == Taken()
    truth, scored = pd.read_csv("all.csv"), pd.read_csv("scored.csv")
    [batch] = outcomes(here, truth[30:]).batches
    assert batch.matched == 60
    assert batch.score == pytest.approx(roc_auc_score(truth["status"] == "bad", scored["probability_bad"]))
