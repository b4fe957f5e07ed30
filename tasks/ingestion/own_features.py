"""`--features` in training: load the user's function, see that it works row by row, and find the columns it needs."""

import sys
import warnings
from collections.abc import Collection, Iterator
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd

from schemas.errors import InputError, first_line, listed
from schemas.settings.training import function_name
from tasks.model.parsing.names import find_name
from tasks.model.user_code import find_user_code
from tasks.model.user_features import FeatureFunction, as_cells, where_raised

_SAMPLE_ROWS, _PROBED_COLUMNS, _ORDINARY_ROWS = 200, 12, 5


@dataclass(frozen=True)
class Derived:
    cells: pd.DataFrame  # the columns that the function added or changed
    needs: list[str]
    left_out: list[str]  # of the columns that it was shown


def load_function(features: Any) -> FeatureFunction:
    name = function_name(features)
    try:
        function = resolve_name(features) if isinstance(features, str) else features
    except Exception as error:  # importing runs the user's code
        place = where_raised(error, {name.replace(":", ".").partition(".")[0]}, {})
        advice = "" if place else " Give MODULE:FUNCTION, such as my_features:add for `add` in my_features.py."
        raise InputError(f"Cannot load the features function {name}{place}: {first_line(error)}.{advice}") from None
    if not callable(function):
        raise InputError(f"--features {name} is no function. Give MODULE:FUNCTION, such as my_features:add.")
    code = find_user_code(function)
    packages = {*code.packages, "__main__"}
    own = {key: module for key, module in sys.modules.copy().items() if key.partition(".")[0] in packages}
    files = {key: Path(file).name for key, module in own.items() if (file := getattr(module, "__file__", None))}
    return FeatureFunction(name, function, code, files)


def derive(function: FeatureFunction, shown: pd.DataFrame, targets: Collection[str]) -> Derived:
    answer = _without_target(function, shown, targets)
    unchanged = {name for name in answer if name in shown and answer[name].equals(shown[name])}
    cells = as_cells(answer, [name for name in answer if name not in unchanged])
    if cells.columns.empty:
        raise InputError(f"{function} adds no column and changes none. To leave columns out, use --drop.")
    probe = _Probe(function, shown, cells)
    with warnings.catch_warnings(action="ignore"), redirect_stdout(StringIO()):  # the first call has said it all
        needs = probe.needed_columns()
        probe.check_row_by_row(needs)
    # An answer that holds none of the table's own columns is meant as an addition to them.
    return Derived(cells, needs, [name for name in shown if name not in answer] if unchanged else [])


def _without_target(function: FeatureFunction, shown: pd.DataFrame, targets: Collection[str]) -> pd.DataFrame:
    try:
        answer = function(shown)
    except InputError as error:
        cause = error.__cause__
        words = str(cause).replace('"', "'")
        if isinstance(cause, LookupError | AttributeError | NameError) and (
            asked := [name for name in targets if f"'{name}'" in words or words.endswith(f": {name}")]
        ):
            raise InputError(f"{error}. It reads the target {asked[0]!r}, which no row to score will have.") from None
        raise
    if clashes := [name for name in answer if name not in shown and find_name(name, targets)]:
        raise InputError(f"{function} returned a column {clashes[0]!r}, which is the target's name. Choose another.")
    return answer


class _Probe:
    """Calls the function on parts of the table, and compares with what it gave for the whole."""

    def __init__(self, function: FeatureFunction, shown: pd.DataFrame, cells: pd.DataFrame) -> None:
        self._function, self._shown, self._cells = function, shown, cells
        self._order = np.random.default_rng(0).permutation(len(shown))

    def needed_columns(self) -> list[str]:
        """Found on a sample; or on every row, where the sample hid a column that seldom matters."""
        names = list(self._shown)
        needs = self._fewest(names, names, self._order[:_SAMPLE_ROWS])
        every_row = np.arange(len(self._shown))
        if needs == names or self._suffice(needs, every_row):
            return needs
        return self._fewest(names, names, every_row)

    def _fewest(self, kept: list[str], doubted: list[str], rows: np.ndarray) -> list[str]:
        spared = set(doubted)
        if self._suffice(others := [name for name in kept if name not in spared], rows):
            return others
        if (half := len(doubted) // 2) == 0:
            return kept
        return self._fewest(self._fewest(kept, doubted[:half], rows), doubted[half:], rows)

    def _suffice(self, names: list[str], rows: np.ndarray) -> bool:
        try:
            return not _differing(self._function(self._shown[names].iloc[rows]), self._cells.iloc[rows])
        except InputError:
            return False

    def check_row_by_row(self, needs: list[str]) -> None:
        for rows in self._batches(needs):
            try:
                answer = self._function(self._shown.iloc[rows])
            except InputError as error:
                batch = "one row" if len(rows) == 1 else "some of the rows"
                raise InputError(f"{error}. That was on {batch} alone, so it depends on the other rows.") from None
            self._refuse(_differing(answer, self._cells.iloc[rows]))
        # A blank that is filled from the other rows shows only once there is one.
        for name in needs[:_PROBED_COLUMNS]:
            sample = self._shown.iloc[self._order[:_SAMPLE_ROWS]]
            sample = sample.assign(**{name: sample[name].where(np.arange(len(sample)) > 0)})
            differing = []
            with suppress(InputError, KeyError):  # it need not take blanks where the table has none
                among_others = as_cells(self._function(sample), self._cells.columns).iloc[:1]
                differing = _differing(self._function(sample.iloc[:1]), among_others)
            self._refuse(differing)

    def _batches(self, needs: list[str]) -> Iterator[np.ndarray]:
        """Half of the rows, shuffled; some rows twice; and single rows: ordinary, blank, least and greatest."""
        yield self._order[: len(self._order) // 2 + 1]
        yield np.tile(self._order[:_SAMPLE_ROWS], 2)
        singles = set(self._order[:_ORDINARY_ROWS])
        for name in needs[:_PROBED_COLUMNS]:
            cells = self._shown[name]
            singles.add(cells.isna().argmax())
            if cells.dtype.kind in "fM" and cells.notna().any():
                singles |= {cells.argmin(), cells.argmax()}
        yield from (np.array([row]) for row in sorted(singles))

    def _refuse(self, differing: list[str]) -> None:
        if differing:
            raise InputError(
                f"{self._function} gives a row another {listed(differing)} when the other rows change. A mean, rank, "
                "lag, count or random draw would differ in each file that is scored, and could carry the test rows "
                "into training. Compute each row from its own cells and constants."
            )


def _differing(answer: pd.DataFrame, wanted: pd.DataFrame) -> list[str]:
    if absent := [name for name in wanted if name not in answer]:
        return absent
    cells = as_cells(answer, wanted.columns)
    return [name for name in wanted if not _same(cells[name], wanted[name])]


def _same(ours: pd.Series, theirs: pd.Series) -> bool:
    known = ours.notna().to_numpy()
    if (known != theirs.notna().to_numpy()).any():
        return False
    ours, theirs = ours[known], theirs[known]
    if ours.dtype.kind in "fiub" and theirs.dtype.kind in "fiub":
        # Vectorised maths may round the last digits by a row's place in the batch.
        tolerance = 1e-5 if ours.dtype == np.float32 else 1e-12
        return np.allclose(ours.to_numpy(float), theirs.to_numpy(float), tolerance, tolerance)
    if ours.dtype == theirs.dtype and ours.dtype != object:
        return bool((ours.array == theirs.array).all())
    return ours.astype(object).map(str).tolist() == theirs.astype(object).map(str).tolist()
