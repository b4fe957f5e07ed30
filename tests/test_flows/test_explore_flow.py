from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from support import foldwise, foldwise_json, sql


def test_an_exploration_is_logged_and_its_model_assigns_new_rows(tmp_path):
    points, truth = make_blobs(300, centers=[[0, 0], [12, 0], [6, 12]], random_state=0)
    table = pd.DataFrame(points, columns=["x", "y"]).assign(id=np.arange(300), kind=np.array(["a", "b", "<c>"])[truth])
    table.loc[::40, "x"] = np.nan
    table.to_csv(tmp_path / "t.csv", index=False)
    result = foldwise_json("explore", "t.csv", cwd=tmp_path)
    assigned = pd.read_csv(result["assignments"])
    assert result["clusters"] == 3 and list(assigned) == ["id", "cluster", "outlier_score"]
    assert adjusted_rand_score(truth, assigned["cluster"]) > 0.9
    assert sql(tmp_path / "mlruns/mlflow.db", "select count(*) from runs") == [(len(result["leaderboard"]) + 1,)]
    [(verdict,)] = sql(tmp_path / "mlruns/prefect/prefect.db", "select data from artifact")
    assert f"/#/experiments/{result['experiment_id']}/runs/{result['run_id']}" in verdict
    [(note,)] = sql(tmp_path / "mlruns/mlflow.db", "select value from tags where key = 'mlflow.note.content'")
    assert "3 real clusters" in note and "/runs/flow-run/" in note
    page = Path(result["report"]).read_text()
    assert 'id="omitted"' not in page and "kind is &lt;c&gt; in 100% of its rows" in page
    assert all(title in page for title in ("t-SNE map", "Isomap map", "MDS map", "PCA map", "Dendrogram"))
    foldwise("predict", "t.csv", "--name", "t-clusters", "--out", "again.csv", cwd=tmp_path)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "again.csv"), assigned)
