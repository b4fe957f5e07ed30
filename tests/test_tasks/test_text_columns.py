"""Free text, in any script."""

import numpy as np
import pandas as pd

from tests.support import train


def reviews(good, bad, filler, joint=" ", rows=200):
    random = np.random.default_rng(0)
    liked = random.integers(2, size=rows)
    texts = [joint.join(random.permutation([good if like else bad, *random.choice(filler, 6)])) for like in liked]
    return pd.DataFrame({"review": texts, "liked": liked})


def test_a_table_with_text_trains_without_test_rows_and_scores_no_rows():
    table = reviews("great", "awful", ["the", "app", "was", "really", "today", "again"])
    run = train(table, "liked", test_size=0)
    assert run.data.columns["review"].kind == "text"
    assert len(run.model.predict(table.head(0))) == 0
