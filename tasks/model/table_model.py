"""What is saved: everything between a raw row and its prediction.

Later releases call a saved model's own copy of this code, so the public names here are part of the stored format.
"""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from schemas.columns import Column, Finding
from schemas.contract import Breach, Contract, broken_rows, describe
from schemas.errors import InputError, counted, listed
from tasks.model.drift import DriftCounter, Profile
from tasks.model.encoding.features import Featurizer
from tasks.model.parsing.levels import Vocabulary
from tasks.model.parsing.names import find_name
from tasks.model.parsing.values import EXPECTED, parse

_MOST_UNREADABLE = 0.2


@dataclass
class TableModel:
    featurizer: Featurizer
    predictor: Any  # has `outputs`; and `target`, unless it assigns clusters
    contract: Contract
    profiles: list[Profile]
    identifiers: list[str]
    source_columns: list[str]
    spellings: dict[str, str]  # of inputs, where the training file's differ from the tidied names
    bad_rows: str
    strict: bool = False  # a server has nowhere to put a finding, so it refuses what `predict` would report

    @property
    def inputs(self) -> list[str]:
        return [column.name for column in self.featurizer.columns]

    def predict(self, model_input: Any, params: Any = None) -> pd.DataFrame:
        """MLflow's entry point."""
        frame = pd.DataFrame(model_input)
        if self.spellings:
            frame = frame.rename(columns={spelt: name for name, spelt in self.spellings.items() if name not in frame})
        scorer = BatchScorer(self, bad_rows="stop" if self.strict else None, watch=False)
        scored = scorer.score(frame.set_axis(range(len(frame))))
        for finding in scorer.findings():
            if self.strict:
                raise InputError(finding.message.removesuffix(" Read as blank."))
            warnings.warn(finding.message, stacklevel=2)
        return scored.set_axis(frame.index)

    def scorer(self, **options: Any) -> "BatchScorer":
        return BatchScorer(self, **options)


class BatchScorer:
    """Scores one table, a chunk at a time, and gathers what is worth telling of it."""

    def __init__(
        self,
        model: TableModel,
        bad_rows: str | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
        missing: tuple[str, ...] = (),
        as_written: bool = False,
        watch: bool = True,
    ) -> None:
        self._model, self._bad_rows, self._as_written = model, bad_rows or model.bad_rows, as_written
        self._columns = model.featurizer.columns
        if decimal or date_order or missing:
            given: dict[str, Any] = {"decimal": decimal} if decimal else {}
            given |= {"day_first": date_order == "dmy"} if date_order else {}
            blanks = {spelling.strip().lower() for spelling in missing}
            self._columns = [replace(column, blanks=column.blanks | blanks, **given) for column in self._columns]
        self._watches = {profile.column.name: DriftCounter(profile) for profile in model.profiles} if watch else {}
        self._unreadable: dict[str, Breach] = {}
        self._breaches: list[Breach] = []
        self._seen: dict[str, set[Any]] = {name: set() for name, rule in model.contract.rules.items() if rule.unique}
        self._rows = self._set_aside = 0

    def score(self, raw: pd.DataFrame) -> pd.DataFrame:
        """One row of outputs for each row of `raw`, whose index holds the rows' positions in the source."""
        typed, bad = self.read(raw)
        outputs = self._model.predictor.outputs(self._model.featurizer.transform(typed), self._as_written)
        scored = pd.DataFrame(outputs, raw.index, copy=False)
        return scored.convert_dtypes(convert_floating=False).drop(index=bad).reindex(raw.index) if len(bad) else scored

    def read(self, raw: pd.DataFrame) -> tuple[dict[str, Any], np.ndarray]:
        """The typed columns, and the rows that break the contract."""
        present = set(raw.columns)
        names = {column.name: find_name(column.name, present) for column in self._columns}
        if absent := [name for name, found in names.items() if found is None]:
            raise InputError(
                f"The data lacks {listed(absent, 10)}, which the model needs. Add that, or retrain with --drop."
            )
        self._rows += len(raw)
        typed, breaches = {}, list[Breach]()
        for column in self._columns:
            typed[column.name] = self._parse(raw[names[column.name]], column, breaches)
            if self._watches:
                self._watches[column.name].see(typed[column.name])
        if self._model.contract.has_checks:
            breaches += self._check(raw, typed)
        bad = broken_rows(breaches, self._bad_rows)
        self._breaches, self._set_aside = self._breaches or breaches, self._set_aside + len(bad)
        return typed, bad

    def _parse(self, cells: pd.Series, column: Column, breaches: list[Breach]) -> Any:
        values, unreadable = parse(cells, column)
        if len(unreadable):
            breach = Breach(column.name, EXPECTED[column.kind], cells.iloc[unreadable])
            # A typo is read as blank, as in training. A stated type, or a column of another kind, is a breach.
            if column.name in self._model.contract.rules or len(unreadable) > _MOST_UNREADABLE * self._rows:
                breaches.append(breach)
            else:
                earlier = self._unreadable.get(column.name)
                self._unreadable[column.name] = (
                    replace(breach, cells=pd.concat([earlier.cells, breach.cells])) if earlier else breach
                )
        return values

    def _check(self, raw: pd.DataFrame, typed: dict[str, Any]) -> list[Breach]:
        """The user's rules, on each of their columns that is here: the target, for one, need not be."""
        cells, rules = {}, {}
        for name, rule in self._model.contract.rules.items():
            if name in typed or (name in self._model.identifiers and name in raw):
                rules[name] = rule
                cells[name] = typed[name] if name in typed else parse(raw[name], Column(name, rule.type)).values
            if name in cells and rule.type == "categorical" and rule.allowed:
                allowed = [str(level) for level in rule.allowed]
                levels = cells[name].categories.tolist()
                spelt = [
                    allowed[code] if code >= 0 else level
                    for level, code in zip(levels, Vocabulary(allowed).codes(levels), strict=True)
                ]
                cells[name] = pd.Categorical(np.array([*spelt, None], object)[cells[name].codes])
        frame = pd.DataFrame(cells, raw.index)
        breaches = Contract(rules).breaches(frame)
        for name in self._seen.keys() & rules.keys():
            known = frame[name].dropna()
            if len(again := known[[value in self._seen[name] for value in known]]):
                breaches.append(Breach(name, "must be unique", again))
            self._seen[name].update(known)
        return breaches

    def findings(self) -> list[Finding]:
        found = [Finding("bad_value", name, f"{breach}. Read as blank.") for name, breach in self._unreadable.items()]
        if self._breaches:
            message = (
                f"{counted(self._set_aside, 'row')} break the contract and have no prediction: "
                f"{describe(self._breaches)}."
            )
            found.append(Finding("bad_rows", self._breaches[0].column, message))
        return found + [finding for watch in self._watches.values() if watch.rows for finding in watch.findings()]
