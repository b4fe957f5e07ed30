"""Sentence embeddings, from a model that the tests build: each word is a point, and synonyms are close."""

import json
import pickle
import shutil

import numpy as np
import onnx
import pandas as pd
import pytest
from onnx import TensorProto, helper, numpy_helper
from support import register, train

from schemas.errors import InputError
from tasks.training.text_models import load_text_model

GOOD, BAD = [f"good{n}" for n in range(300)], [f"bad{n}" for n in range(300)]
FILLER = ["the", "app", "was", "today"]


@pytest.fixture
def folder(tmp_path):
    # Spellings that share nothing with their synonyms, so that only the embedding can relate them.
    words = ["[UNK]", *FILLER, *map(spelt, GOOD + BAD)]
    points = np.random.default_rng(0).normal(0, 0.2, (len(words), 8)).astype(np.float32)
    points[-600:, 0] += np.repeat([1, -1], 300)
    graph = helper.make_graph(
        [helper.make_node("Gather", ["points", "input_ids"], ["last_hidden_state"])],
        "words",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "tokens"])],
        [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, ["texts", "tokens", 8])],
        [numpy_helper.from_array(points, "points")],
    )
    (folder := tmp_path / "model").mkdir()
    onnx.save(
        helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]), folder / "model.onnx"
    )
    vocabulary = {"type": "WordLevel", "vocab": {word: n for n, word in enumerate(words)}, "unk_token": "[UNK]"}
    tokenizer = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "Whitespace"}, "model": vocabulary}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


def spelt(word):
    return "".join(np.random.default_rng(list(word.encode())).choice(list("abcdefghijklmnopqrstuvwxyz"), 9))


def reviews(start, stop):
    words = [spelt(word) for pair in zip(GOOD[start:stop], BAD[start:stop], strict=True) for word in pair]
    return pd.DataFrame(
        {"review": [f"the app was {word} today" for word in words], "status": ["good", "bad"] * (stop - start)}
    )


def test_a_saved_model_understands_new_words_without_the_folder(folder, tmp_path):
    import foldwise

    register(tmp_path, reviews(0, 100), text_model=str(folder), representations="text,embeddings")
    shutil.rmtree(folder)
    new = reviews(100, 150)
    assert (foldwise.load("loans", workspace=tmp_path / "mlruns").predict(new)["prediction"] == new["status"]).all()
    [requirements] = (tmp_path / "mlruns").rglob("requirements.txt")
    assert "onnxruntime==" in requirements.read_text() and "tokenizers==" in requirements.read_text()


def test_a_winner_that_does_without_it_is_saved_without_it(folder):
    run = train(reviews(0, 50), text_model=str(folder), representations="text")
    assert run.fitter.featurizer.text_model and run.model.featurizer.text_model is None
    assert run.model.scorer().score(reviews(0, 2)).shape[0] == 4


def test_a_text_is_run_once_and_has_one_vector_in_any_batch(folder):
    model, calls = load_text_model(str(folder)), []
    run = vars(model)["_run"]
    vars(model)["_run"] = lambda text: calls.append(text) or run(text)
    together = model.embed(["the app", "was", "the app", "today " * 1_000])
    np.testing.assert_array_equal(model.embed(["was"]), together[[1]])
    assert len(calls) == 3
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).embed(["the app"]), together[[0]])


def test_a_folder_that_holds_no_usable_model_is_refused(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    with pytest.raises(InputError, match="is no folder"):
        train(reviews(0, 50), text_model="model/absent")
    (folder / "model.onnx").write_bytes(b"not a model")
    with pytest.raises(InputError, match="cannot be run"):
        load_text_model(str(folder))
    (folder / "tokenizer.json").unlink()
    with pytest.raises(InputError, match="lacks"):
        load_text_model(str(folder))
