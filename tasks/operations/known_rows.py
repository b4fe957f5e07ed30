"""The rows that a model was trained and tested on, as hashes, and the finding of them in another table."""

import json
from dataclasses import asdict, dataclass, fields
from typing import Self

import numpy as np
import pandas as pd

from tasks.metrics.definitions import Scored
from tasks.operations.row_signatures import Signature, choose_signatures, finest_step
from tasks.preprocessing.split_plan import Split
from tasks.validation.dataset import Dataset
from tasks.validation.repeats import cell_hashes, mix, occurrence, row_hashes

NEW = -1  # in place of a row's number


@dataclass(frozen=True)
class KnownRows:
    """Rows are numbered with the training rows first. A pattern is a distinct row of the model's inputs."""

    steps: dict[str, float]  # each input, with the step to which its numbers were rounded
    signatures: list[Signature]
    trained: int  # how many are training rows
    latest: float | None  # of the --time column
    exact: np.ndarray  # each pattern's hash
    coarse: np.ndarray  # signature x pattern
    recurring: np.ndarray  # whether a pattern repeats by nature
    patterns: np.ndarray  # each row's
    outcomes: np.ndarray  # each row's class, hashed, which tells apart the rows of a recurring pattern
    train_groups: np.ndarray  # hashes of the --group column
    test_groups: np.ndarray
    test_values: np.ndarray  # the tested model's predictions, where the saved one is a refit
    test_labels: np.ndarray

    @classmethod
    def of(cls, data: Dataset, split: Split, group: str | None, tested: Scored | None) -> Self:
        """`tested` is given where the saved model is a refit, which has also seen the rows that the split left out."""
        train = split.train if tested is None else np.setdiff1d(np.arange(len(data.y)), split.test)
        order, names = np.concatenate([train, split.test]), data.inputs
        patterns, exact = pd.factorize(row_hashes(data.frame, names)[order])
        firsts = order[np.flatnonzero(~pd.Series(patterns).duplicated())]
        distinct = data.frame[names].iloc[firsts]
        signatures = choose_signatures(distinct, data.units[firsts])
        groups = group_hashes(data.frame, group)
        return cls(
            steps={name: column_step(cells) for name, cells in distinct.items()},
            signatures=signatures,
            trained=len(train),
            latest=None if data.time is None else float(data.time.max()),
            exact=exact,
            coarse=np.array([signature.hashes(distinct) for signature in signatures], np.uint32),
            recurring=np.bincount(patterns, data.keys[order] != data.keys[firsts][patterns]) > 0,
            patterns=patterns.astype(np.int32),
            outcomes=outcome_hashes(data.y, data.target.labels)[order],
            train_groups=np.trim_zeros(np.unique(groups[train])),
            test_groups=np.trim_zeros(np.unique(groups[split.test])),
            test_values=np.empty(0) if tested is None else tested.values,
            test_labels=np.empty(0) if tested is None else tested.labels,
        )

    def arrays(self) -> dict[str, np.ndarray]:
        content = vars(self) | {"signatures": [asdict(signature) for signature in self.signatures]}
        arrays = {name: value for name, value in content.items() if isinstance(value, np.ndarray)}
        rest = json.dumps({name: value for name, value in content.items() if name not in arrays})
        return arrays | {"rest": np.frombuffer(rest.encode(), np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        content = arrays | json.loads(arrays["rest"].tobytes())
        content["signatures"] = [Signature(**signature) for signature in content["signatures"]]
        return cls(**{field.name: content[field.name] for field in fields(cls)})

    @property
    def chance(self) -> float:
        """The share of new rows that equal a training row by nature, going by the rows that were stored."""
        return float(self.recurring[self.patterns].mean())

    def find(self, inputs: pd.DataFrame, outcomes: np.ndarray) -> tuple[np.ndarray, bool]:
        """Each row's number, or NEW; and whether a known row would surely have been found.

        `inputs` holds those of the model's inputs that are sound, as the model reads them.
        """
        patterns, sure = np.full(len(inputs), NEW), False
        if self.steps.keys() <= set(inputs.columns):
            patterns = pd.Index(self.exact).get_indexer(row_hashes(inputs, list(self.steps)))
            sure = not rounded_anew(inputs, self.steps)
        for signature, hashes in zip(self.signatures, self.coarse, strict=True):
            rows, missing = np.flatnonzero(patterns == NEW), np.setdiff1d(np.arange(len(self.exact)), patterns)
            if not len(rows) or not len(missing):
                return self._rows(patterns, outcomes), True
            if signature.edges.keys() <= set(inputs.columns):
                found = _match(signature, inputs[list(signature.edges)].iloc[rows], hashes[missing], len(hashes))
                if found is not None:
                    patterns[rows], sure = np.where(found == NEW, NEW, missing[found]), True
        return self._rows(patterns, outcomes), sure

    def _rows(self, patterns: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
        """A recurring pattern is known only as often as it was seen with that outcome. Further rows of it are new."""
        rows = np.append(np.flatnonzero(~pd.Series(self.patterns).duplicated()), NEW)[patterns]
        if len(again := np.flatnonzero((patterns != NEW) & self.recurring[patterns])):
            seen = np.flatnonzero(self.recurring[self.patterns])
            index = pd.Index(_numbered(self.patterns[seen], self.outcomes[seen]))
            rows[again] = np.append(seen, NEW)[index.get_indexer(_numbered(patterns[again], outcomes[again]))]
        return rows


def _match(signature: Signature, frame: pd.DataFrame, hashes: np.ndarray, stored: int) -> np.ndarray | None:
    """Each row's first position among the hashes, so a training row where there is doubt. None if it cannot tell."""
    if (probes := signature.probes(frame)) is None:
        return None
    probed, rows = probes
    distinct, firsts = np.unique(hashes, return_index=True)
    hits = pd.Index(distinct).get_indexer(probed)
    found = np.full(len(frame), len(hashes))
    np.minimum.at(found, rows[hits != NEW], firsts[hits[hits != NEW]])
    matched = found < len(hashes)
    by_chance = len(probed) * len(hashes) * (signature.chance / stored + 2.0**-32)
    return np.where(matched & (matched.sum() > 3 * by_chance + 3), found, NEW)


def _numbered(patterns: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    labelled = mix(pd.util.hash_array(patterns.astype(np.int64)), outcomes)
    return mix(labelled, occurrence(labelled) + 1)


def outcome_hashes(y: np.ndarray, labels: tuple[str, ...] | list[str]) -> np.ndarray:
    if not labels:
        return np.zeros(len(y), np.uint8)
    return cell_hashes(pd.Series(pd.Categorical.from_codes(y, list(labels)))).astype(np.uint8)


def group_hashes(frame: pd.DataFrame, group: str | None) -> np.ndarray:
    """0 for a row with no group."""
    return np.where(frame[group].isna(), 0, cell_hashes(frame[group])) if group else np.zeros(len(frame), np.uint64)


def column_step(cells: pd.Series) -> float:
    return finest_step(cells.to_numpy()[:: len(cells) // 2_000 + 1]) if cells.dtype.kind == "f" else 0.0


def rounded_anew(inputs: pd.DataFrame, steps: dict[str, float]) -> bool:
    return any(column_step(inputs[name]) > step for name, step in steps.items())
