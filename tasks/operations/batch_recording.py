"""`--track`: keep a batch's keys and predictions as it is scored, so that outcomes can be matched to them."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from schemas.columns import Finding
from schemas.errors import counted, listed, unknown
from tasks.model.parsing.cells import as_text, cell_text
from tasks.model.parsing.names import find_name
from tasks.model.worklist import Chunk
from tasks.operations.keys import joined_key
from tasks.tracking.batches import ROWS, table_writer
from tasks.tracking.saved_model import SavedModel

_SAMPLED_CELLS = 5_000


class BatchRecorder:
    """Writes the rows of one batch in `folder`. Without a named key, it takes the model's identifier columns."""

    def __init__(self, folder: Path, saved: SavedModel, key: list[str]) -> None:
        self._path, self._saved, self._named = folder / ROWS, saved, key
        self.key: list[str] = []
        self.rows = self.matchable = self._predicted = 0
        self.content = ""

    def tap(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        self.rows = self._predicted = 0
        keys = []
        with ExitStack() as stack:
            writer = None
            for raw, outputs in chunks:
                if writer is None:
                    self.key, self.content = self._key_columns(raw), _sample_digest(raw)
                table = self._table(raw, outputs)
                writer = writer or stack.enter_context(table_writer(self._path, table.schema))
                writer.write_table(table)
                self.rows, self._predicted = self.rows + len(raw), self._predicted + len(table)
                if self.key:
                    keys += joined_key(table.columns[: len(self.key)]).chunks
                yield raw, outputs
        counts = pc.value_counts(pa.chunked_array(keys, pa.large_string()).drop_null()).field("counts")
        self.matchable = int((counts.to_numpy() == 1).sum())
        self.content += f"-{self.rows}"

    def _key_columns(self, raw: pd.DataFrame) -> list[str]:
        present = list(raw.columns)
        for name in self._named:
            if find_name(name, present) is None:
                raise unknown("column for --key:", name, present)
        found = (find_name(name, present) for name in self._named or self._saved.model.identifiers)
        return list(dict.fromkeys(filter(None, found)))[: None if self._named else 1]

    def _table(self, raw: pd.DataFrame, outputs: pd.DataFrame) -> pa.Table:
        """Of the rows that have a prediction."""
        labels, answers = self._saved.info.labels, outputs["prediction" if "prediction" in outputs else "cluster"]
        columns = {f"key_{place}": as_text(raw[name]) for place, name in enumerate(self.key)}
        if self._saved.info.task == "regression":
            columns["prediction"] = pa.array(answers.to_numpy(float, na_value=float("nan")))
        else:
            codes, spellings = pd.factorize(answers)
            columns["prediction"] = pa.array(map(str, spellings), pa.string()).take(pa.array(codes, mask=codes < 0))
        for name in (f"probability_{label}" for label in labels):
            columns[name] = pa.array(outputs[name].to_numpy(float, na_value=float("nan")))
        return pa.table(columns).filter(answers.notna().to_numpy()) if answers.hasnans else pa.table(columns)

    def findings(self) -> list[Finding]:
        if self._saved.info.task is None:
            return []
        if not self.key:
            message = "The batch has no key, so no outcome can be matched to it. Name a column with --key."
            return [Finding("no_key", None, message)]
        if self.matchable == self._predicted:
            return []
        message = (
            f"The key {listed(self.key)} is blank or repeated in {counted(self._predicted - self.matchable, 'row')}, "
            "to which no outcome can be matched. Name another with --key, or repeat --key to add a column."
        )
        return [Finding("repeated_key", self.key[0], message)]


def _sample_digest(raw: pd.DataFrame) -> str:
    """Of rows spread over the first chunk. A digest of every cell would take as long as the scoring."""
    sample = raw.iloc[:: raw.size // _SAMPLED_CELLS + 1]
    return hashlib.sha256(repr(list(map(cell_text, sample.to_numpy(object).ravel()))).encode()).hexdigest()[:24]
