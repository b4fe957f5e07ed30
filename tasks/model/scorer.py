"""Raw rows to a model's outputs, a chunk at a time. Later releases call the public names here."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from schemas.columns import Column, Finding
from schemas.contract import Breach, Contract, broken_rows, describe
from schemas.errors import InputError, counted, listed
from tasks.model.decision import Decision
from tasks.model.drift import DriftCounter
from tasks.model.parsing.levels import Vocabulary
from tasks.model.parsing.names import find_name
from tasks.model.parsing.spelling import Spelling, file_spelling
from tasks.model.parsing.values import expected, parse, with_options
from tasks.model.ranges import NumberRanges, spelt_sets
from tasks.model.user_features import as_shown

if TYPE_CHECKING:
    from tasks.model.table_model import TableModel

_MOST_UNREADABLE = 0.2
_MOST_SHARED_OUT, _FEWEST_JUDGED = 0.1, 20
_NULLABLE = {"i": "Int64", "b": "boolean"}  # so that a blank does not turn labels into floats


class BatchScorer:
    """Scores one table, and gathers what is worth telling of it.

    An unreadable cell is a typo and is read as blank, as in training. In a column whose type the user stated, or of
    which over a fifth is unreadable, it is a breach. That share is taken of each call's rows, unless the table comes
    in chunks: then `unreadable_columns` names the columns known to be such, and `finish` gives the rest.
    """

    def __init__(
        self,
        model: TableModel,
        bad_rows: str | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
        missing: Collection[str] = (),
        as_written: bool = False,
        watch: bool = True,
        unreadable_columns: Collection[str] | None = None,
        decision: Decision | None = None,
        last_year: int | None = None,
        timezone: str | None = None,
        delimiter: str | None = None,
        interval: float | None = None,
    ) -> None:
        if interval is not None:
            if model.ranges is None:
                raise InputError("A range surrounds a predicted class or number, and this model assigns clusters.")
            model.ranges.check(interval)
        self._interval = interval
        self._model, self._bad_rows, self._as_written = model, bad_rows or model.bad_rows, as_written
        self._predictor = replace(model.predictor, decision=decision) if decision else model.predictor
        self._columns = [with_options(column, date_order, missing, last_year) for column in model.input_columns]
        self._features = [column.name for column in model.featurizer.columns]
        self._spelling = Spelling(decimal, timezone, delimiter)
        watched = [*model.profiles, *model.added_profiles] if watch else []
        self._watches = {profile.column.name: DriftCounter(profile) for profile in watched}
        self._unreadable_columns = unreadable_columns
        self._typos: dict[str, Breach] = {}
        self._breaches: list[Breach] = []
        self._seen: dict[str, set[Any]] = {name: set() for name, rule in model.contract.rules.items() if rule.unique}
        self._rows = self._set_aside = self._explained = 0
        self._moved = self._shared_out = 0.0  # sums of squares over the explained rows

    def score(self, raw: pd.DataFrame) -> pd.DataFrame:
        """One row of outputs for each row of `raw`, whose index holds the rows' positions in the source."""
        typed, bad = self.read(raw)
        outputs = self._predictor.outputs(self._model.featurizer.transform(typed), self._as_written)
        if self._interval is not None:
            outputs |= self._range(typed, outputs, self._interval)
        scored = pd.DataFrame(outputs, raw.index, copy=False)
        if not len(bad):
            return scored
        nullable = {name: _NULLABLE[dtype.kind] for name, dtype in scored.dtypes.items() if dtype.kind in _NULLABLE}
        return scored.astype(nullable).drop(index=bad).reindex(raw.index)

    def _range(self, typed: dict[str, Any], outputs: dict[str, np.ndarray], share: float) -> dict[str, Any]:
        ranges = self._model.ranges
        assert ranges is not None
        if isinstance(ranges, NumberRanges):
            lower, upper = ranges.limits(typed, outputs["prediction"], share)
            return {"lower": lower, "upper": upper}
        target = self._predictor.target
        probabilities = np.column_stack([outputs[f"probability_{label}"] for label in target.labels])
        held = ranges.members(probabilities, self._predictor.decision(probabilities), share)
        return {"classes": pd.array(spelt_sets(held, probabilities, target.labels), dtype="str")}

    def read(self, raw: pd.DataFrame) -> tuple[dict[str, Any], np.ndarray]:
        """The typed columns, the user's features among them, and the rows that break the contract."""
        cells = self._inputs(raw)
        self._rows += len(raw)
        as_named = {cells[column.name].name: column for column in self._columns}
        self._spelling = file_spelling(raw, as_named, self._spelling)
        typed, breaches = {}, list[Breach]()
        for column in self._columns:
            typed[column.name] = self._parse(cells[column.name], column, breaches)
        if self._model.contract.has_checks:
            breaches += self._check(raw, typed)
        bad = broken_rows(breaches, self._bad_rows)
        self._breaches, self._set_aside = self._breaches or breaches, self._set_aside + len(bad)
        typed |= self._added(typed, ~raw.index.isin(bad))
        for name, watch in self._watches.items():
            watch.see(typed[name])
        return typed, bad

    def _added(self, typed: dict[str, Any], sound: np.ndarray) -> dict[str, Any]:
        own = self._model.user_features
        return own.apply(typed, sound) if own else {}

    def _read_again(self, raw: pd.DataFrame) -> dict[str, Any]:
        """For rows that were scored, and so have been counted and checked."""
        cells = self._inputs(raw)
        typed = {column.name: parse(cells[column.name], column, self._spelling).values for column in self._columns}
        return typed | self._added(typed, np.ones(len(raw), bool))

    def explain(self, raw: pd.DataFrame, outputs: pd.DataFrame) -> pd.DataFrame:
        """For rows that were scored: each input's effect, and last `base`. A row adds up to its predicted number, or
        to the probability of the positive class, or of the predicted one among many."""
        explainer, labels = self._model.explainer, self._model.labels
        scored = outputs["prediction"].notna().to_numpy()
        typed, outputs = self._read_again(raw[scored]), outputs[scored]
        values = outputs[[f"probability_{label}" for label in labels] or ["prediction"]].to_numpy(float)
        chosen = self._predictor.decision(values) if len(labels) > 2 else np.full(len(values), values.shape[1] - 1)
        predictions = values[np.arange(len(values)), chosen]
        effects = explainer.effects(self._model.featurizer.transform(typed), predictions, chosen)
        self._explained += len(predictions)
        self._moved += np.square(predictions - effects.base).sum()
        self._shared_out += np.square(effects.shared_out).sum()
        names = ["base (input)" if name == "base" else name for name in self._features]
        return pd.DataFrame(effects.columns, outputs.index, names).assign(base=effects.base).reindex(raw.index)

    def reasons(self, raw: pd.DataFrame, outputs: pd.DataFrame, count: int) -> pd.DataFrame:
        """The name, cell and effect of each row's strongest inputs, of which there are at most all."""
        effects = self.explain(raw, outputs).to_numpy()[:, :-1]
        rows, scored, found = np.arange(len(raw)), ~np.isnan(effects[:, 0]), {}
        columns = self._inputs(raw)
        if own := self._model.user_features:
            added = as_shown(self._read_again(raw[scored]), own.added.values(), {})
            columns |= {name: added[name].set_axis(rows[scored]).reindex(rows) for name in own.names}
        cells = np.column_stack([columns[name].astype(object) for name in self._features])
        for rank, places in enumerate(np.argsort(-np.abs(effects), axis=1, kind="stable").T[:count], 1):
            found[f"reason_{rank}"] = pd.Series(np.array(self._features)[places], dtype="str").where(scored)
            found[f"value_{rank}"] = pd.Series(np.where(scored, cells[rows, places], None), dtype=object)
            found[f"effect_{rank}"] = pd.Series(effects[rows, places])
        return pd.DataFrame(found).set_axis(raw.index)

    def finish(self) -> list[str]:
        """After the last chunk: the columns whose unreadable cells were too many to be typos after all. Their rows
        should have been set aside, so the table must be scored again. Raises where bad rows stop the scoring."""
        breaches = [breach for breach in self._typos.values() if len(breach.cells) > _MOST_UNREADABLE * self._rows]
        broken_rows(breaches, self._bad_rows)
        return [breach.column for breach in breaches]

    def _inputs(self, raw: pd.DataFrame) -> dict[str, pd.Series]:
        present = set(raw.columns)
        names = {name: find_name(name, present) for name in self._model.inputs}
        if absent := [name for name, found in names.items() if found is None]:
            raise InputError(
                f"The data lacks {listed(absent, 10)}, which the model needs. Add that, or retrain with --drop."
            )
        return {name: raw[found] for name, found in names.items()}

    def _parse(self, cells: pd.Series, column: Column, breaches: list[Breach]) -> Any:
        values, unreadable = parse(cells, column, self._spelling)
        if not len(unreadable):
            return values
        breach = Breach(column.name, expected(column), cells.iloc[unreadable])
        if self._unreadable_columns is None:
            too_many = len(unreadable) > _MOST_UNREADABLE * len(cells)
        else:
            too_many = column.name in self._unreadable_columns
        if too_many or column.name in self._model.contract.rules:
            breaches.append(breach)
        elif earlier := self._typos.get(column.name):
            self._typos[column.name] = replace(breach, cells=pd.concat([earlier.cells, breach.cells]))
        else:
            self._typos[column.name] = breach
        return values

    def _check(self, raw: pd.DataFrame, typed: dict[str, Any]) -> list[Breach]:
        """The user's rules, on each of their columns that is here: the target, for one, need not be."""
        cells, rules = {}, {}
        for name, rule in self._model.contract.rules.items():
            if name in typed or (name in self._model.identifiers and name in raw):
                rules[name] = rule
                column = Column(name, rule.type)
                cells[name] = typed[name] if name in typed else parse(raw[name], column, self._spelling).values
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

    def findings_by_row(self, raw: pd.DataFrame) -> list[list[Finding]]:
        """For rows that break no rule: what `findings` would give if each had been scored alone."""
        typed, found = self._read_again(raw), [list[Finding]() for _ in range(len(raw))]
        for name, watch in self._watches.items():
            for row in np.flatnonzero(watch.profile.unusual(typed[name])):
                (alone := DriftCounter(watch.profile)).see(typed[name][row : row + 1])
                found[row] += alone.findings()
        return found

    def findings(self) -> list[Finding]:
        found = [Finding("bad_value", name, f"{breach}. Read as blank.") for name, breach in self._typos.items()]
        if self._breaches:
            message = (
                f"{counted(self._set_aside, 'row')} break the contract and have no prediction: "
                f"{describe(self._breaches)}."
            )
            found.append(Finding("bad_rows", self._breaches[0].column, message))
        if self._explained >= _FEWEST_JUDGED and self._shared_out > max(_MOST_SHARED_OUT * self._moved, 1e-20):
            message = (
                "The reasons are rough: the approximation behind them misses "
                f"{min(1, self._shared_out / (self._moved or 1e-20)):.0%} of the variation in these predictions. "
                "The effects still add up, but their order is unsure."
            )
            found.append(Finding("rough_reasons", None, message))
        return found + [finding for watch in self._watches.values() if watch.rows for finding in watch.findings()]
