import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from report_support import FIREFOX, OVERFLOW, chromium, firefox_output, needs_chromium
from sklearn.metrics import confusion_matrix
from support import for_task, loans, register

import foldwise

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


@needs_chromium
def test_in_a_browser_the_threshold_panel_is_right_and_text_stays_text(run):
    rows = pd.read_parquet(artifacts(run) / "out_of_fold.parquet")
    with chromium() as page:
        faults, requests = [], []
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(Path(run.report).as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [Path(run.report).as_uri()]
        for field, threshold in (("#threshold", 0.123), ("#threshold-value", 0.0125), ("#threshold-value", 0.9)):
            page.fill(field, str(threshold))
            expected = confusion_matrix(rows["actual"] == FORMULA, rows[f"probability_{FORMULA}"] >= threshold).ravel()
            assert [int(page.inner_text(f"#{cell}")) for cell in ("tn", "fp", "fn", "tp")] == expected.tolist()
            assert page.inner_text("#command").endswith(f"--threshold {threshold}")
        page.fill("#cost-miss", "5")
        assert float(page.inner_text("#cost")) == pytest.approx((5 * expected[2] + expected[1]) / len(rows), abs=1e-3)
        page.goto("about:blank")
        page.go_back()
        cost = int(page.inner_text("#fn")) * float(page.input_value("#cost-miss")) + int(page.inner_text("#fp"))
        assert float(page.inner_text("#cost")) == pytest.approx(cost / len(rows), abs=1e-3)
        page.fill("#cost-miss", "-5")
        assert page.inner_text("#cost") == "–" and "0 or more" in page.inner_text("#threshold-fault")
        for direction in (-1, 1):
            page.click("#leaderboard th:nth-child(2)")
            scores = [float(text) for text in page.locator("#leaderboard td:nth-child(2)").all_inner_texts()]
            assert (direction * np.diff(scores) >= 0).all()
        assert page.evaluate("window.broken") is None and page.locator("img").count() == 0
        assert "_$\\frac{$ [é] </svg>" in page.locator("svg text").all_text_contents()
    assert faults == []


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """Long names in other scripts, and a table of rows with many columns."""
    table = loans(300).rename(columns={"income": "申込者本人および同居家族の年間総収入の合計金額" * 2})
    table["status"] = table["status"].map(
        {"bad": "Просрочен_более_чем_на_девяносто_дней_подряд", "good": "مسدد بالكامل"}
    )
    table = table.join(pd.DataFrame(np.random.default_rng(0).normal(size=(300, 20))).add_prefix("measurement_"))
    folder = tmp_path_factory.mktemp("wide")
    return Path(register(folder, table, models="logistic,tree", show_rows=True, segment="city").report)


@needs_chromium
def test_nothing_widens_the_page_or_vanishes_on_a_phone_or_on_paper(wide):
    with chromium() as page:
        page.goto(wide.as_uri())
        for media, width in (("screen", 1280), ("screen", 360), ("print", 718)):  # A4, less its margins
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 800})
            overflow = page.evaluate(OVERFLOW)
            assert not overflow["wider"] and "leaderboard" not in overflow["cut"]
            assert "ms / 1,000 rows" in page.inner_text("#leaderboard")
        assert overflow["cut"] == []


@pytest.mark.slow
@pytest.mark.skipif(FIREFOX is None, reason="no Firefox on PATH")
def test_in_firefox_the_page_fits_each_size_and_its_panel_works(wide, tmp_path):
    """Playwright drives only its own build of Firefox, so a page of frames does the checking and prints the result."""
    probe = f"""<script>addEventListener("load", () => {{
      const typed = document.getElementById("threshold-value");
      typed.value = 0;
      typed.dispatchEvent(new Event("input", {{ bubbles: true }}));
      const found = {{ width: innerWidth, recall: document.getElementById("recall").textContent, ...{OVERFLOW} }};
      dump("FOUND " + JSON.stringify(found) + "\\n");
    }})</script>"""
    page = wide.read_text() + probe
    (tmp_path / "screen.html").write_text(page)
    (tmp_path / "paper.html").write_text(page.replace("@media print", "@media screen"))
    sizes = {1280: "screen", 360: "screen", 718: "paper"}
    frames = "".join(f'<iframe src="{name}.html" width="{width}"></iframe>' for width, name in sizes.items())
    (tmp_path / "frames.html").write_text(frames)
    printed = firefox_output(tmp_path / "frames.html", tmp_path / "profile")
    found = {one["width"]: one for one in map(json.loads, re.findall(r"FOUND (.*)", printed))}
    assert found.keys() == sizes.keys() and found[718]["cut"] == []
    assert all(not one["wider"] and one["recall"] == "1.000" for one in found.values())
