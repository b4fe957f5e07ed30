"""Association rules between levels, with one or two conditions. Counts are exact; the search is bounded."""

import numpy as np
import pandas as pd

from schemas.results import AssociationRule

MAX_ITEMS = 200
MAX_PAIRS = 2_000
_PAIR_CELLS = 200_000_000
_MOST_RULES = 500
_FEW_VALUES = 5
_SURE = 4.0  # standard errors, high because so many rules are tried


def find_rules(frame: pd.DataFrame, min_support: float, min_confidence: float) -> list[AssociationRule]:
    rows, items = len(frame), []
    for name, cells in frame.items():
        if isinstance(cells.dtype, pd.CategoricalDtype) or (
            cells.dtype.kind == "f" and cells.iloc[:5_000].nunique() <= _FEW_VALUES
        ):
            counts = cells.value_counts()
            items += [(count, name, level) for level, count in counts.items() if min_support <= count / rows <= 0.98]
    items = sorted(items, key=lambda item: -item[0])[:MAX_ITEMS]
    if len(items) < 2:
        return []
    holds = np.array([(frame[name] == level).to_numpy() for _, name, level in items])
    words = [f"{name} = {level:g}" if isinstance(level, float) else f"{name} = {level}" for _, name, level in items]
    singles = np.arange(len(items))
    pairs = _counts(holds, singles, singles)
    first, second = np.nonzero(np.triu(pairs >= min_support * rows, 1))
    commonest = np.argsort(-pairs[first, second], kind="stable")[: min(MAX_PAIRS, _PAIR_CELLS // rows)]
    first, second = np.append(singles, first[commonest]), np.append(singles, second[commonest])

    together = np.vstack([pairs, _counts(holds, first[len(items) :], second[len(items) :])])
    covered, share, alone = pairs[first, second][:, None], pairs.diagonal() / rows, pairs / pairs.diagonal()[:, None]
    confidence = together / covered
    # A rule must beat, beyond chance, what is known without it: the base rate, or either of its conditions alone.
    known = np.where((first == second)[:, None], share, np.maximum(share, np.maximum(alone[first], alone[second])))
    worthy = confidence - known > np.maximum(0.05, _SURE * np.sqrt(known * (1 - known) / covered))
    worthy &= (
        (together >= min_support * rows)
        & (confidence >= min_confidence)
        & (singles != first[:, None])
        & (singles != second[:, None])
    )
    rules = [
        AssociationRule(
            given=list(dict.fromkeys([words[first[row]], words[second[row]]])),
            then=words[item],
            support=together[row, item] / rows,
            confidence=confidence[row, item],
            lift=confidence[row, item] / share[item],
        )
        for row, item in zip(*np.nonzero(worthy), strict=True)
    ]
    return sorted(rules, key=lambda rule: -rule.lift * rule.confidence)[:_MOST_RULES]


def _counts(holds: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each pair of conditions and each item, the rows that hold all three."""
    counts = np.zeros((len(first), len(holds)))
    for start in range(0, holds.shape[1], 5_000):
        block = holds[:, start : start + 5_000]
        counts += (block[first] & block[second]).astype(np.float32) @ block.T.astype(np.float32)
    return counts
