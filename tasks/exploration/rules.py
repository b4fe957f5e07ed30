"""Association rules between levels, with one or two conditions. Counts are exact; the search is bounded."""

import numpy as np
import pandas as pd

from schemas.results import AssociationRule

MAX_ITEMS = 200
MAX_PAIRS = 2_000
_PAIR_CELLS = 200_000_000
_MOST_RULES = 500
_FEW_VALUES = 5
_SAME_ROWS = 0.8  # two rules that share this much of their rows state one fact
_MOST_COMPARED, _COMPARED_ROWS = 20_000, 8_000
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
    conditions, outcomes = np.nonzero(worthy)
    strength = confidence[conditions, outcomes] ** 2 / share[outcomes]
    # Rules over the same rows are about equally strong, and then the one with a single condition comes first.
    strongest = np.argsort(-strength.round(6), kind="stable")[:_MOST_COMPARED]
    conditions, outcomes = conditions[strongest], outcomes[strongest]
    kept = _distinct(holds, np.column_stack([first[conditions], second[conditions], outcomes]))
    return [
        AssociationRule(
            given=list(dict.fromkeys([words[first[row]], words[second[row]]])),
            then=words[item],
            support=together[row, item] / rows,
            confidence=confidence[row, item],
            lift=confidence[row, item] / share[item],
        )
        for row, item in zip(conditions[kept], outcomes[kept], strict=True)
    ]


def _distinct(holds: np.ndarray, rules: np.ndarray) -> list[int]:
    """Of rules, each as its three items: those that do not hold on nearly the same rows as an earlier one."""
    sample = np.random.default_rng(0).permutation(holds.shape[1])[:_COMPARED_ROWS]
    bits = np.packbits(holds[:, sample], axis=1)
    kept: list[int] = []
    theirs = np.empty((_MOST_RULES, bits.shape[1]), np.uint8)
    for index, items in enumerate(rules):
        own, earlier = np.bitwise_and.reduce(bits[items]), theirs[: len(kept)]
        both, either = (np.bitwise_count(rows).sum(axis=1) for rows in (earlier & own, earlier | own))
        if not (both > _SAME_ROWS * either).any():
            theirs[len(kept)] = own
            kept.append(index)
            if len(kept) == _MOST_RULES:
                break
    return kept


def _counts(holds: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each pair of conditions and each item, the rows that hold all three."""
    counts = np.zeros((len(first), len(holds)))
    for start in range(0, holds.shape[1], 5_000):
        block = holds[:, start : start + 5_000]
        counts += (block[first] & block[second]).astype(np.float32) @ block.T.astype(np.float32)
    return counts
