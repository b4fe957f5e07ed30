"""MLflow's and Prefect's UIs in a browser, on other ports than the run was trained with."""

import re

import pytest
from report_support import chromium, needs_chromium
from support import FOLDWISE, background, foldwise_json, free_port, loans, sql, wait_for

pytestmark = [pytest.mark.slow, needs_chromium]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("sites")


@pytest.fixture(scope="module")
def result(home):
    loans(600, rate=0.15).to_csv(home / "loans.csv", index=False)
    grid = ["--models", "logistic", "--resamplers", "none,smote", "--exhaustive", "--jobs", 1]
    return foldwise_json("run", "loans.csv", "--target", "status", *grid, cwd=home)


@pytest.fixture(scope="module")
def links(home, result):
    """Those that `foldwise ui` prints."""
    with background(FOLDWISE, "ui", "--port", free_port(), "--prefect-port", free_port(), cwd=home) as ui:
        wait_for(lambda: "Ctrl-C" in ui.log.read_text() or ui.poll(), 240)
        yield dict(re.findall(r"(MLflow|Prefect) +(http\S+)", ui.log.read_text()))


@pytest.fixture
def page(links):
    with chromium(viewport={"width": 1800, "height": 1000}) as page:
        page.set_default_timeout(45_000)
        yield page


def test_the_printed_link_shows_scores_and_leads_to_a_comparison_of_smote(page, links, result):
    page.goto(links["MLflow"])
    page.get_by_role("link", name=f"v1: {result['winner']['label']}").wait_for()
    cells = page.locator(".ag-center-cols-container .ag-row").first.inner_text()
    assert str(result["test"]["roc_auc"])[:6] in cells and result["winner"]["label"] in cells
    rows = page.locator(".ag-pinned-left-cols-container .ag-row")
    rows.first.get_by_role("button").click()
    for label in ("logistic", "logistic + smote"):
        rows.filter(has=page.get_by_role("link", name=label, exact=True)).locator(".ag-checkbox-input").check()
    page.get_by_role("button", name="Compare", exact=True).click()
    # The table of metrics draws only the rows that are in view, and the pair's are near its end.
    page.get_by_role("link", name="pair_smote_accuracy").wait_for()
    values = page.locator(".ReactVirtualized__Grid").last
    values.evaluate("grid => (grid.scrollTop = grid.scrollHeight)")
    for row in result["leaderboard"][:2]:
        values.get_by_text(f"{round(row['metrics']['recall'], 3):g}", exact=True).first.wait_for()
    page.get_by_text("pair_smote.png").first.click()
    page.locator("img[src^='data:image'], img[src^='blob:'], img[src*='pair_smote.png']").first.wait_for(
        state="attached"
    )


def test_the_reports_section_links_work_inside_mlflow(page, links, result):
    page.goto(f"{links['MLflow'].partition('?')[0]}/{result['run_id']}/artifacts/report.html")
    report = page.frame_locator("iframe")
    report.get_by_role("link", name="Why").click()
    assert abs(report.locator("#part-4").evaluate("section => section.getBoundingClientRect().top")) < 60


def follow(page, name):
    page.goto(page.get_by_role("link", name=name).first.get_attribute("href"))


def test_the_two_sites_link_to_each_other(page, home, links, result):
    run = f"{links['MLflow'].partition('?')[0]}/{result['run_id']}"
    page.goto(run)
    follow(page, "The flow run in Prefect")
    assert page.url.startswith(links["Prefect"].removesuffix("runs"))
    page.locator("input[type=password]").fill((home / "mlruns/prefect/secret").read_text())
    page.keyboard.press("Enter")
    page.get_by_text("Reading the table").wait_for()
    [(artifact,)] = sql(home / "mlruns/prefect/prefect.db", "select id from artifact")
    page.goto(f"{links['Prefect'].removesuffix('/runs')}/artifacts/artifact/{artifact}")
    follow(page, result["run_id"])
    assert page.url.startswith(run)
    page.get_by_text("It was made champion").first.wait_for()
