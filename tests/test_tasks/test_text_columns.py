"""Free text, in any script."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from support import train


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


@pytest.mark.parametrize(
    ("good", "bad", "filler", "joint"),
    [
        ("好吃", "吃好", ["米饭", "包装", "朋友", "外卖", "今天"], ""),
        ("อร่อย", "แย่", ["ข้าว", "ร้าน", "วันนี้", "เพื่อน"], ""),
        ("मिला", "मेला", ["रोटी", "दुकान", "चाय", "सेवा", "खाना"], " "),
    ],
    ids=["Chinese", "Thai", "Hindi"],
)
def test_the_words_of_any_script_are_learned(good, bad, filler, joint):
    table = reviews(good, bad, filler, joint)
    run = train(table, "liked")
    assert (run.data.columns["review"].kind, run.data.roles["review"]) == ("text", "feature")
    assert (run.model.predict(table)["prediction"] == table["liked"]).mean() > 0.97


def test_long_labels_that_recur_are_levels_and_words():
    labels = [" ".join(order) for order in permutations(["head", "of", "the", "night", "shift"])]
    table = pd.DataFrame({"title": labels * 10, "noise": np.arange(1200) / 7 % 1, "liked": [0, 1] * 600})
    run = train(table, "liked")
    assert run.fitter.featurizer.texts == ["title"]
    assert (run.model.predict(table)["prediction"] == table["liked"]).all()


def test_a_saved_model_keeps_no_word_that_singles_out_a_row():
    import cloudpickle
    from support import loans, train

    table = loans(200)
    table["note"] = [f"the customer asked us to call back on zq{7919 * row}qz about the loan" for row in range(200)]
    run = train(table, types={"note": "text"})
    assert "note" in run.model.inputs and b"zq7919qz" not in cloudpickle.dumps(run.model.background)
    assert b"zq15838qz" not in cloudpickle.dumps(run.model.background)
