"""A pretrained sentence model, run by ONNX Runtime. It holds its own weights, so a saved model needs no download."""

import hashlib
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from joblib import cpu_count

TEXT_LIBRARIES = ("onnxruntime", "tokenizers")
_MOST_TOKENS = 256
_MOST_CHARACTERS = 20 * _MOST_TOKENS
_MOST_REMEMBERED = 400_000


@dataclass(frozen=True, eq=False)
class TextModel:
    graph: bytes = field(repr=False)  # the ONNX file
    tokenizer: str = field(repr=False)  # tokenizer.json
    first_token: bool = False  # the first token stands for the text, and not the mean of them all

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.graph, self.tokenizer, self.first_token)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """A vector of length 1 for each. A text that was met before is not run again."""
        keys, known = [hashlib.blake2b(text.encode(errors="replace"), digest_size=16).digest() for text in texts], {}
        for key in keys:
            known[key] = self._remembered.get(key)
        new = {key: text for key, text in zip(keys, texts, strict=True) if known[key] is None}
        # One text a call: padding to a batch's longest would change the last digits of the others.
        with ThreadPoolExecutor(cpu_count()) as threads:
            found = dict(zip(new, threads.map(self._run, new.values()), strict=True))
        if len(self._remembered) + len(found) > _MOST_REMEMBERED:
            self._remembered.clear()
        self._remembered.update(found)
        known |= found
        return np.array([known[key] for key in keys], np.float16)

    @cached_property
    def _remembered(self) -> dict[bytes, np.ndarray]:
        return {}

    @cached_property
    def _run(self) -> Callable[[str], np.ndarray]:
        # ONNX Runtime reports to its makers unless this is set before it is imported.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        session = onnxruntime.InferenceSession(self.graph, options, ["CPUExecutionProvider"])
        tokenizer, wanted = Tokenizer.from_str(self.tokenizer).compile(), [one.name for one in session.get_inputs()]
        outputs = [one.name for one in session.get_outputs()]
        output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]

        def run(text: str) -> np.ndarray:
            tokens = tokenizer.encode(text[:_MOST_CHARACTERS], padding=None, truncation=Truncation(_MOST_TOKENS))
            ids = np.array([list(tokens.ids) or [0]], np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            vector = session.run([output], {name: inputs[name] for name in wanted})[0][0]
            if vector.ndim == 2:
                vector = vector[0] if self.first_token else vector.mean(axis=0)
            return (vector / (np.linalg.norm(vector) or 1)).astype(np.float16)

        return run
