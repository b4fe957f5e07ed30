import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix
from support import for_task, loans

import foldwise

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
SCRIPT, FORMULA = "<script>window.broken=1</script>", "=cmd() $x^$ 病"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    table = loans(400).assign(secret=[f"private-{n}" for n in range(400)])
    table["status"] = table["status"].map({"bad": FORMULA, "good": "<img src=x onerror=window.broken=1>"})
    table["city"] = table["city"].replace("Paris", SCRIPT)
    table = table.rename(columns={"income": "_$\\frac{$ [é] </svg>", "age": SCRIPT})
    options = {
        "models": "logistic,tree,find_s,perceptron",
        "reducers": "none,pca",
        "exhaustive": True,
        "diagnose": True,
    }
    return foldwise.run(table, "status", **options, workspace=tmp_path_factory.mktemp("report"))


def artifacts(run):
    return next(Path(run.report).parent.parent.glob(f"artifacts/*/{run.run_id}/artifacts"))


def test_the_page_is_whole_and_holds_no_raw_rows(run):
    page = Path(run.report).read_text()
    assert len(page.encode()) < 3_000_000 and 'id="omitted"' not in page and "private-" not in page
    for title in (
        "ROC curves",
        "Calibration",
        "Lift",
        "Permutation importance",
        "Diagram of tree",
        "The rules of tree",
        "Coefficients of logistic",
        "The boundaries of find_s",
        "Loss curve of perceptron",
        "explained variance",
        "Learning curve",
        "Bias and variance",
        "Class balance",
        "A map of the rows",
    ):
        assert title in page
    assert "'=cmd()" in (artifacts(run) / "plots/confusion_matrix.csv").read_text()


def test_a_regression_page_has_its_own_figures_and_rows_on_request(here):
    table = for_task("regression").assign(secret=[f"private-{n}" for n in range(240)])
    page = Path(
        foldwise.run(table, "status", models="linear,lasso,ridge", exhaustive=True, show_rows=True).report
    ).read_text()
    assert 'id="omitted"' not in page and "private-" in page
    for title in (
        "Predicted against actual",
        "Residuals",
        "The fitted line of linear",
        "Regularisation path of lasso",
        "Regularisation path of ridge",
    ):
        assert title in page


@pytest.mark.skipif(CHROMIUM is None, reason="no Chromium on PATH")
def test_in_a_browser_the_slider_is_right_and_text_stays_text(run):
    from playwright.sync_api import sync_playwright

    rows = pd.read_parquet(artifacts(run) / "out_of_fold.parquet")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(viewport={"width": 390, "height": 800})
        faults, requests = [], []
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(Path(run.report).as_uri())
        for threshold in (0.123, 0.5, 0.9):
            page.fill("#threshold", str(threshold))
            expected = confusion_matrix(rows["actual"] == FORMULA, rows[f"probability_{FORMULA}"] >= threshold).ravel()
            assert [int(page.inner_text(f"#{cell}")) for cell in ("tn", "fp", "fn", "tp")] == expected.tolist()
        page.fill("#cost-miss", "5")
        assert float(page.inner_text("#cost")) == pytest.approx((5 * expected[2] + expected[1]) / len(rows), abs=1e-3)
        page.click("#leaderboard th:nth-child(2)")
        assert (
            np.diff([float(text) for text in page.locator("#leaderboard td:nth-child(2)").all_inner_texts()]) >= 0
        ).all()
        assert page.evaluate("window.broken") is None and page.locator("img").count() == 0
        assert "_$\\frac{$ [é] </svg>" in page.locator("svg text").all_text_contents()
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert faults == []
    assert [url for url in requests if not url.startswith("data:")] == [Path(run.report).as_uri()]
