"""Under `--time`: has the rule changed, perhaps so lately that only the test rows would show it?

Quick models look ever nearer to the end of the table. The rows that lie beyond the look which finds a change have had
no part in finding it, and become the test rows.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from mlalgos import portfolio
from schemas.columns import Finding
from schemas.errors import InputError
from schemas.settings import Settings
from tasks.model.encoding.features import Featurizer
from tasks.model.monotone import FREE
from tasks.model.parsing.names import find_name
from tasks.preprocessing.sampling import sample_rows
from tasks.preprocessing.split_plan import Change, Split, split_after
from tasks.preprocessing.splits import Fold, Rows
from tasks.training.candidates import Candidate, Step
from tasks.training.fold_fitter import FoldFitter
from tasks.validation.dataset import Dataset

_MOST_ROWS, _MOST_CELLS = 40_000, 1_500_000
_FEWEST_TEST_ROWS, _FEWEST_NEW_ROWS, _PLENTY = 40, 100, 2_000
_LOOKS = 5  # each leaves half as many test rows as the one before
_LONG_PERIOD = 0.02  # of the rows
_RISE_ERRORS, _GAIN_ERRORS = 2.75, 2.0  # standard errors
_STRETCHES = 6
_SWINGS = 1.25  # a rise must be this many times the largest earlier one
_LEAST_GAIN = 0.04  # of the loss


def after_any_change(data: Dataset, split: Split, settings: Settings) -> tuple[Dataset, Split]:
    """As they are, unless there is a change and its rows can be split."""
    spread = _with_periods_spread(data, settings.seed)
    if (change := _find_change(data, spread, settings)) is None:
        return data, split
    try:
        after = split_after(change, spread, settings)
    except InputError:
        return data, split
    assert spread.time is not None
    learned = int((spread.time[after.train] >= change.since).sum())
    if learned < _FEWEST_NEW_ROWS / 2:  # under --group, those that reach into the test rows are not learned from
        return data, split
    tested = f"the newest {len(after.test):,} are the test rows, and " if len(after.test) else ""
    message = (
        f"The rule changed at about {change.date}: older rows mislead about later ones. Of the rows since, {tested}"
        f"{learned:,} choose the model. --no-adapt treats all the rows alike."
    )
    return spread.with_findings([Finding("rule_changed", None, message)]), after


def _with_periods_spread(data: Dataset, seed: int) -> Dataset:
    """Where one time holds very many rows, as a month's number does, they get an order, so a split can part them."""
    assert data.time is not None
    times, period, sizes = np.unique(data.time, return_inverse=True, return_counts=True)
    long = sizes[period] >= _LONG_PERIOD * len(period)
    places = np.random.default_rng(seed).random(data.units.max() + 1)[data.units]
    return replace(data, time=data.time + long * places * np.diff(times).min() / 2)


def _find_change(data: Dataset, spread: Dataset, settings: Settings) -> Change | None:
    """The latest change. `spread` is the same table after `_with_periods_spread`."""
    assert data.time is not None and spread.time is not None
    clock = find_name(str(settings.time), data.columns)
    # With the date, trees would follow a change by themselves, and hide it from the models that cannot.
    if not (names := [name for name in data.named("feature") if name != clock]):
        return None
    most = int(np.clip(_MOST_CELLS / len(names) / max(1, len(data.target.labels) - 1), 4_000, _MOST_ROWS))
    sample = sample_rows(data.y, len(data.target.labels), most, settings.seed)
    sample = sample[np.argsort(spread.time[sample], kind="stable")]
    stream = _Stream(spread, sample, data.time[sample], names, settings.seed)
    tested = [int(len(sample) * settings.test_size / 2**look) for look in range(_LOOKS)]
    ends = [len(sample) - rows for rows in dict.fromkeys(tested) if rows >= _FEWEST_TEST_ROWS or rows == tested[0]]
    start, end = 0, 0
    while found := stream.next_change(start, [later for later in ends if later >= end]):
        start, end = found
    if not start:
        return None
    first = data.frame[clock].iloc[sample[start]]
    date = f"{first:%Y-%m-%d}" if isinstance(first, pd.Timestamp) else f"{clock} {first:.12g}"
    return Change(float(data.time[sample[start]]), stream.time_at(end), date)


class _Stream:
    """A sample of the rows in the order of their time. Rows are named by their places in it."""

    def __init__(self, data: Dataset, sample: np.ndarray, periods: np.ndarray, names: list[str], seed: int) -> None:
        frame, self._rows = data.frame[names].iloc[sample], Rows.of(data).take(sample)
        featurizer, whole = Featurizer([data.columns[name] for name in names], frame), np.arange(len(sample))
        self._fitter = FoldFitter(
            featurizer,
            featurizer.transform(frame),
            self._rows,
            [Fold(whole, whole[:0])],
            data.target.labels,
            seed,
            FREE,
        )
        self._starts = np.flatnonzero(np.diff(periods)) + 1  # a change falls between two periods
        linear = portfolio.rows_for(portfolio.Problem(self._fitter.shape))[0].model  # the first row is the quickest
        self._models = [Candidate(Step(linear)), Candidate(Step(portfolio.STAND_IN_MODEL, portfolio.WATCHING_SETTINGS))]

    def time_at(self, place: int) -> float:
        assert self._rows.time is not None
        return float(self._rows.time[place]) if place < len(self._rows.time) else np.inf

    def next_change(self, start: int, ends: list[int]) -> tuple[int, int] | None:
        """Where the rule that held from `start` changes, and the first of the `ends` that shows it."""
        total, taught = len(self._rows.y), start + (ends[-1] - start) // 3
        if taught - start < _FEWEST_NEW_ROWS:
            return None
        # One pair of models for every look; each look reads only the losses before its end.
        losses = self._losses(np.arange(start, taught), np.arange(taught, total))
        if losses is None:
            return None
        settled = taught
        for end in ends:
            starts = self._starts[(self._starts > settled) & (self._starts < end)] - settled
            if (rise := _rise(losses[-1, settled - taught : max(0, end - taught)], starts)) is None:
                continue
            # Most of the new rule's rows must be left to learn from, unless they are plenty as it is.
            enough = end - (change := settled + rise) >= min(2 * (total - end), _PLENTY) or end == ends[-1]
            if enough and total - change >= _LONG_PERIOD * total and self._pays_to_forget(start, change, end):
                return change, end
            # A rise that plenty of rows have shown to be no change gets no second chance; a later one still does.
            settled = change if end - change >= _PLENTY else settled
        return None

    def _pays_to_forget(self, start: int, change: int, end: int) -> bool:
        """Whether the rows since the change predict later ones clearly better alone. Rows may just have got harder."""
        parts = []
        edges = np.linspace(change, end, 4).astype(int)[1:]
        for first, last in pairwise(edges):
            valid = np.arange(first, last)
            new, every = (self._losses(np.arange(oldest, first), valid) for oldest in (change, start))
            if new is None or every is None:
                return False
            parts.append(np.stack([every, new]))
        every, new = (losses[losses.mean(axis=1).argmin()] for losses in np.concatenate(parts, axis=2))
        gain = every - new
        return bool(gain.mean() > max(_GAIN_ERRORS * _standard_error(gain), _LEAST_GAIN * every.mean()))

    def _losses(self, train: np.ndarray, valid: np.ndarray) -> np.ndarray | None:
        """On each row: of each model, and last of their mean. None where the rows cannot be learned from."""
        rows, fitter = self._rows, self._fitter
        if len(train) < 2 or not np.ptp(rows.y[train]):
            return None
        try:
            answers = [fitter.predict(fitter.fit_rows(model, train)[0], valid) for model in self._models]
        except ValueError:
            return None
        every = np.array([*answers, np.mean(answers, axis=0)])
        if rows.classes:
            losses = ((every - np.eye(rows.classes)[rows.y[valid]]) ** 2).sum(axis=2)
        else:
            losses = np.abs(every - rows.y[valid])  # squares would rest on a few rows
        return losses if rows.weights is None else losses * rows.weights[valid]


def _standard_error(values: np.ndarray) -> float:
    """Of the mean of rows in time. Rows of one week or season err alike, so the means of stretches have a say too."""
    means = [stretch.mean() for stretch in np.array_split(values, min(_STRETCHES, len(values)))]
    return float(max(values.std() / len(values) ** 0.5, np.std(means) / len(means) ** 0.5))


def _rise(losses: np.ndarray, starts: np.ndarray) -> int | None:
    """Of these places, the one from which the losses are most clearly higher, if chance and earlier swings cannot
    account for it."""
    count = len(losses)
    starts = starts[(starts >= _FEWEST_NEW_ROWS) & (starts <= count - _FEWEST_NEW_ROWS)]
    if not len(starts) or not np.ptp(losses):
        return None
    sums = np.append(0, losses.cumsum())
    before = sums[starts] / starts
    rises = (sums[-1] - sums[starts]) / (count - starts) - before
    errors = rises / losses.std() / np.sqrt(1 / starts + 1 / (count - starts))
    best = errors.argmax()
    start = int(starts[best])
    # A season or a bad month passes, and has been seen before.
    span = min(count - start, start // 2)
    swing = ((sums[span : start + 1] - sums[: start + 1 - span]) / span).max() - before[best]
    return start if errors[best] > _RISE_ERRORS and rises[best] > _SWINGS * swing else None
