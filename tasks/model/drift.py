"""A profile of the training data, and how far new rows are from it. By effect size, so more rows raise no alarm."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from schemas.columns import Column, Finding
from schemas.errors import counted, listed
from tasks.model.parsing.levels import Vocabulary
from tasks.model.parsing.sentinels import CUSTOMARY

_BINS = 10
_SHIFTED = 0.25  # the customary bar for the population stability index
_SAME_MEDIAN = 0.05  # of the distance between the outer deciles
_RARE = 0.02  # of the rows
_BLANK_RISE = 0.25
_CALENDAR = {
    **dict.fromkeys(("year", "yr"), (1900, 2100)),
    **dict.fromkeys(("quarter", "qtr", "season"), (0, 4)),
    **dict.fromkeys(("month", "mnth"), (0, 12)),
    **dict.fromkeys(("week", "weekofyear"), (0, 53)),
    **dict.fromkeys(("weekday", "dayofweek", "dow"), (0, 7)),
    **dict.fromkeys(("day", "dayofyear", "doy"), (0, 366)),
}
# With these a name is a rate, or a date that says something of the row and not of when it was taken.
_NO_DATE = {"per", "a", "last", "birth", "born", "built", "model", "count", "total", "avg", "mean"}
_MONTH = re.compile(
    r"(?i)(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
)


@dataclass(frozen=True)
class Profile:
    column: Column
    rows: int
    blank: float
    typical: Any
    shares: np.ndarray
    edges: np.ndarray  # numbers: the bins' edges. Levels: each level's bin, and last that of new levels.
    reach: tuple[float, float] = (-np.inf, np.inf)
    vocabulary: Vocabulary | None = None
    calendar: bool = False  # one month's file has one month, which is no drift

    @classmethod
    def of(cls, column: Column, cells: pd.Series, vocabulary: Vocabulary | None) -> Profile:
        known, none = cells.dropna(), np.empty(0)
        facts = column, len(cells), 1 - len(known) / len(cells)
        if vocabulary is not None:
            codes = vocabulary.codes(known.cat.categories.tolist())[known.cat.codes]
            counts = np.bincount(codes[codes >= 0], minlength=len(vocabulary.levels) + 1)
            bins = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), _BINS)
            typical = vocabulary.levels[counts.argmax()] if counts.any() else None
            shares = np.bincount(bins, counts) / max(1, len(known))
            calendar = _calendar_range(column.name) is not None or all(map(_MONTH.fullmatch, vocabulary.levels))
            return cls(*facts, typical, shares, bins, vocabulary=vocabulary, calendar=calendar)
        if column.kind == "numeric" and len(values := known.to_numpy()[np.isfinite(known.to_numpy())]):
            low, *inner, high = np.quantile(values, np.linspace(0, 1, _BINS + 1), method="lower").tolist()
            edges = np.unique(inner)
            shares = np.bincount(_bins(edges, values), minlength=2 * len(edges) + 1) / len(values)
            if (valid := _calendar_range(column.name)) and valid[0] <= low and high <= valid[1]:
                return cls(*facts, inner[_BINS // 2 - 1], shares, edges, valid, calendar=True)
            return cls(*facts, inner[_BINS // 2 - 1], shares, edges, (low - 3 * (high - low), high + 3 * (high - low)))
        # Dates always move on, and text and vectors have no bins: only their blanks are watched.
        return cls(*facts, _example(column, known), none, none)

    def unusual(self, cells: Any) -> np.ndarray:
        """Which cells could give a finding, were each the only one in its batch."""
        blank = np.asarray(pd.isna(cells))
        odd = np.zeros(len(cells), bool)
        if self.vocabulary is not None:
            codes = self.vocabulary.codes(cells.categories.tolist())[cells.codes[~blank]]
            odd[~blank] = (codes < 0) | (self.shares[self.edges[codes]] <= _RARE)
        elif len(self.shares):
            known = cells[~blank]
            beyond = (known < self.reach[0]) | (known > self.reach[1])
            odd[~blank] = beyond | (self.shares[_bins(self.edges, known)] <= _RARE)
        return odd | (blank & (not self.blank))


def _calendar_range(name: str) -> tuple[float, float] | None:
    """The values that a column can take, if it is named like a part of a date."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    # The part is what the name is about: `order_month` and `day_of_week`, but not `day_minutes`.
    words = words[: words.index("of")] if "of" in words else words
    words = words[:-1] if words[-1:] in (["no"], ["num"], ["number"], ["name"], ["sold"]) else words
    return _CALENDAR.get(words[-1]) if words and not _NO_DATE & set(words) else None


def _example(column: Column, known: pd.Series) -> str | None:
    if column.kind == "datetime" and len(known):
        return f"{known.median():%Y-%m-%d}"
    if column.kind == "vector":
        return str([0.0] * column.width)
    return "some text" if column.kind == "text" else None


def _bins(edges: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A value on an edge gets a bin of its own, so that a column of mostly zeros shows when they go."""
    return np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")


class DriftCounter:
    """One column's counts over all the chunks of a file."""

    def __init__(self, profile: Profile) -> None:
        self.profile, self.rows, self.blank, self.beyond = profile, 0, 0, 0
        self.counts, self.medians = np.zeros(len(profile.shares)), list[float]()
        self.new: Counter[str] = Counter()
        self.new_rows = 0
        self.stand_ins: Counter[float] = Counter()

    def see(self, cells: Any) -> None:
        profile, blank = self.profile, pd.isna(cells)
        self.rows, self.blank = self.rows + len(cells), self.blank + int(blank.sum())
        if profile.vocabulary is not None:
            seen = np.bincount(cells.codes[~blank], minlength=len(cells.categories))
            codes = profile.vocabulary.codes(cells.categories.tolist())
            self.counts += np.bincount(profile.edges[codes], seen, len(self.counts))
            new = (codes < 0) & (seen > 0)
            self.new_rows += int(seen[new].sum())
            self.new.update(dict(zip(cells.categories[new][:100], seen[new].tolist(), strict=False)))
        elif len(self.counts) and len(values := cells[~blank]):
            self.counts += np.bincount(_bins(profile.edges, values), minlength=len(self.counts))
            beyond = values[(values < profile.reach[0]) | (values > profile.reach[1])]
            self.beyond += len(beyond)
            self.stand_ins.update(beyond[np.isin(beyond, CUSTOMARY)].tolist())
            self.medians.append(float(np.median(values)))

    def findings(self) -> list[Finding]:
        profile, name, found = self.profile, self.profile.column.name, []
        if self.new_rows:
            levels = listed(level for level, _ in self.new.most_common())
            message = (
                f"{name!r} has new levels in {counted(self.new_rows, 'row')}: {levels}. They are scored as unknown."
            )
            found.append(Finding("unseen_category", name, message))
        # Where most values have moved, a 999 among them is chance.
        if self.stand_ins and (rows := self.stand_ins.total()) > self.beyond / 2:
            value = self.stand_ins.most_common(1)[0][0]
            message = (
                f"{name!r} holds {value:.15g} in {counted(rows, 'row')}, far outside its training values. "
                f"It is scored as a number; if it stands for a blank, pass --missing={value:.15g}."
            )
            found.append(Finding("sentinel", name, message))
        share = self.blank / self.rows
        rise = share - profile.blank
        if self.rows >= 5 and (
            rise > _BLANK_RISE + 1.5 / self.rows**0.5 or (share == 1 and profile.blank**self.rows < 1e-4)
        ):
            found.append(
                Finding(
                    "drift",
                    name,
                    f"{name!r} is blank in {share:.0%} of the rows, against {profile.blank:.0%} in training.",
                )
            )
        elif self.blank and not profile.blank:
            found.append(
                Finding(
                    "new_blanks", name, f"{name!r} is blank in {counted(self.blank, 'row')}, and never was in training."
                )
            )
        known = self.counts.sum()
        if known and (self.beyond > known / 2 or (not profile.calendar and self._stability(known) > _SHIFTED)):
            found.append(Finding("drift", name, f"{name!r} has shifted: {self._shift()} in training."))
        return found

    def _shift(self) -> str:
        if not self.medians:
            return "its levels have other shares than"
        median, typical = np.median(self.medians), self.profile.typical
        if abs(median - typical) <= _SAME_MEDIAN * np.ptp(self.profile.edges):
            return f"its median is still about {typical:.4g}, but its values are spread otherwise than"
        return f"its median is {median:.4g}, against {typical:.4g}"

    def _stability(self, known: float) -> float:
        """The population stability index, less what chance gives on so few rows."""
        before, now = self.profile.shares + 0.01, self.counts / known + 0.01
        freedom = np.count_nonzero(self.profile.shares > _RARE)
        chance = (freedom + 5 * (2 * freedom) ** 0.5) * (
            1 / known + 1 / max(1, self.profile.rows * (1 - self.profile.blank))
        )
        return float(((now - before) * np.log(now / before)).sum() - chance)
