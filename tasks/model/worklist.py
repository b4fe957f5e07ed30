"""A model's outputs as a list to work from: beside the columns that say which row it is, and perhaps only the top."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from schemas.errors import unknown
from tasks.model.parsing.names import find_name

Chunk = tuple[pd.DataFrame, pd.DataFrame]  # raw rows and their outputs, both indexed by position in the source


@dataclass(frozen=True)
class Worklist:
    usual: Sequence[str]  # carried where the rows have them
    carry: Sequence[str]  # asked for by name
    top: int | None
    explain: int | None
    labels: Sequence[str]

    def rows(self, chunks: Iterable[Chunk], scorer: Any) -> Iterator[pd.DataFrame]:
        """`scorer` made the outputs. It is asked for reasons last, so that only the rows that stay need any."""
        for raw, outputs in [self._highest(chunks)] if self.top else chunks:
            if self.explain:
                outputs = pd.concat([outputs, scorer.reasons(raw, outputs, self.explain)], axis=1)
            if self.top:
                outputs = pd.concat([pd.DataFrame({"row": raw.index + 1}, raw.index), outputs], axis=1)
            carried = raw[self._carried(raw)]
            clashes = {name: f"{name} (input)" for name in carried if name in outputs}
            yield pd.concat([carried.rename(columns=clashes), outputs], axis=1)

    def _carried(self, raw: pd.DataFrame) -> list[str]:
        present = [name for name in raw.columns if isinstance(name, str)]
        for name in self.carry:
            if find_name(name, present) is None:
                raise unknown("column for --carry:", name, present)
        found = (find_name(name, present) for name in [*self.usual, *self.carry])
        return list(dict.fromkeys(name for name in found if name is not None))

    def _highest(self, chunks: Iterable[Chunk]) -> Chunk:
        """Holds no more than the top rows and one chunk. Of equal rows the earlier is first."""
        best: Chunk | None = None
        for raw, outputs in chunks:
            if best is None:
                self._carried(raw)  # so that a misspelt name is refused before the whole file is scored
            else:
                raw, outputs = pd.concat([best[0], raw]), pd.concat([best[1], outputs])
            heights = self._heights(outputs)
            order = np.argsort(-heights, kind="stable")[: self.top]
            order = order[~np.isnan(heights[order])]
            best = raw.iloc[order], outputs.iloc[order]
        assert best is not None
        return best

    def _heights(self, outputs: pd.DataFrame) -> np.ndarray:
        """The positive class's probability, the likeliest class's, the predicted number or the outlier score."""
        if self.labels:
            names = [f"probability_{label}" for label in (self.labels[1:] if len(self.labels) == 2 else self.labels)]
        else:
            names = ["outlier_score" if "outlier_score" in outputs else "prediction"]
        return outputs[names].to_numpy(float, na_value=np.nan).max(axis=1)
