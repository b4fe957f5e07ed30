"""LightGBM's trees, asked about many rows at once with one bit for each row.

LightGBM walks each row down each tree, and the processor guesses half of those turns wrong. Here a split is a few
bitwise operations on 64 rows at a time, which is several times faster. It reads LightGBM's text format.
"""

import re

import numpy as np

MOST_LEAVES = 256  # a row's leaf is one byte
_ROWS_AT_ONCE, _LEAVES_AT_ONCE, _FEWEST_TREES = 4_096, 4_096, 32
# The bits of a split's `decision_type`.
_CATEGORICAL, _BLANKS_LEFT, _SAW_BLANKS = 1, 2, 8


def _lines(text: str, key: str) -> list[str]:
    return re.findall(rf"\n{key}=(.*)", text)


def _numbers(text: str, key: str, kind: type = int) -> np.ndarray:
    return np.fromstring(" ".join(_lines(text, key)), kind, sep=" ")


def _packed(truths: np.ndarray) -> np.ndarray:
    return np.packbits(truths, axis=-1).view(np.uint64)


class _NumberQuestions:
    """Those of one column: is it at most this?"""

    def __init__(self, thresholds: np.ndarray, blanks_left: np.ndarray) -> None:
        self._thresholds, self._blanks_left = thresholds[:, None], np.flatnonzero(blanks_left)
        with np.errstate(over="ignore"):
            rounded = self._thresholds.astype(np.float32)
        self._rounded_down = np.where(rounded > self._thresholds, np.nextafter(rounded, np.float32(-np.inf)), rounded)

    def __call__(self, cells: np.ndarray) -> np.ndarray:
        answers = _packed(cells <= (self._rounded_down if cells.dtype == np.float32 else self._thresholds))
        if len(self._blanks_left) and (blank := np.isnan(cells)).any():
            answers[self._blanks_left] |= _packed(blank)
        return answers


class _LevelQuestions:
    """Those of one column: is it among these levels? A blank never is."""

    def __init__(self, sets: np.ndarray) -> None:
        question, levels = np.nonzero(sets)
        self._levels, self._members = np.unique(levels, return_inverse=True)
        self._starts = np.searchsorted(question, np.arange(len(sets)))

    def __call__(self, cells: np.ndarray) -> np.ndarray:
        by_level = _packed(np.trunc(cells) == self._levels.astype(cells.dtype)[:, None])
        return np.bitwise_or.reduceat(by_level[self._members], self._starts)


def _level_sets(text: str) -> np.ndarray:
    """For each split of a category in turn, which levels go left."""
    sizes = np.concatenate([np.diff(np.fromstring(line, int, sep=" ")) for line in _lines(text, "cat_boundaries")])
    words = np.zeros((len(sizes), sizes.max()), "<u4")
    words[np.arange(sizes.max()) < sizes[:, None]] = _numbers(text, "cat_threshold")
    return np.unpackbits(words.view(np.uint8), axis=1, bitorder="little")


class BitsetTrees:
    """Split i of a tree parts one leaf: its left side keeps that leaf's number, and its right side is leaf i + 1."""

    def __init__(self, text: str) -> None:
        sizes, [self._outputs] = _numbers(text, "num_leaves"), _numbers(text, "num_tree_per_iteration")
        self._bits = int(sizes.max() - 1).bit_length()
        leaves = np.arange(2**self._bits) < sizes[:, None]
        self._values = np.zeros(leaves.shape)
        self._values[leaves] = _numbers(text, "leaf_value", float)
        splits = leaves[:, 1 : sizes.max()]
        # A tree that has run out of splits asks question 0, which sends every row left.
        self._asked, left = np.zeros(splits.shape, int), np.full(splits.shape, -1)
        self._questions: list[tuple[int, _NumberQuestions | _LevelQuestions]] = []
        if splits.any():
            self._asked[splits], left[splits] = self._read_questions(text), _numbers(text, "left_child")
        for split in reversed(range(splits.shape[1])):
            inner = left[:, split] >= 0
            left[inner, split] = left[inner, left[inner, split]]
        self._parted = ~left

    def _read_questions(self, text: str) -> np.ndarray:
        """The distinct questions, by column. Returns each split's."""
        columns, kinds = _numbers(text, "split_feature"), _numbers(text, "decision_type")
        thresholds, of_levels = _numbers(text, "threshold", float), kinds & _CATEGORICAL > 0
        # In a column that had no blanks in training, a blank counts as 0.
        blanks_left = np.where(kinds & _SAW_BLANKS, kinds & _BLANKS_LEFT > 0, thresholds >= 0)
        sets = _level_sets(text) if of_levels.any() else np.empty((0, 0))
        asked, count, order = np.empty(len(columns), int), 1, np.argsort(columns, kind="stable")
        for splits in np.split(order, np.flatnonzero(np.diff(columns[order])) + 1):
            questions: _NumberQuestions | _LevelQuestions
            if of_levels[splits[0]]:
                own = sets[(np.cumsum(of_levels) - 1)[splits]]
                keys = np.ascontiguousarray(np.packbits(own, axis=1)).view(f"V{own.shape[1] // 8}")[:, 0]
                _, first, which = np.unique(keys, return_index=True, return_inverse=True)
                questions = _LevelQuestions(own[first])
            else:
                keys = 2 * np.unique(thresholds[splits], return_inverse=True)[1] + blanks_left[splits]
                _, first, which = np.unique(keys, return_index=True, return_inverse=True)
                questions = _NumberQuestions(thresholds[splits[first]], blanks_left[splits[first]])
            self._questions.append((int(columns[splits[0]]), questions))
            asked[splits], count = count + which, count + len(first)
        return asked

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """Raw scores, as LightGBM's own `predict` gives them."""
        scores = np.vstack([self._block(block) for block in np.array_split(X, -(-len(X) // _ROWS_AT_ONCE))])
        return scores if self._outputs > 1 else scores[:, 0]

    def _block(self, X: np.ndarray) -> np.ndarray:
        columns = np.zeros((X.shape[1], -(-len(X) // 64) * 64), X.dtype)
        columns[:, : len(X)] = X.T
        everyone = _packed(np.ones((1, columns.shape[1]), bool))
        answers = np.vstack([everyone, *(questions(columns[column]) for column, questions in self._questions)])
        # As many trees at a time as stay in the processor's cache, in whole rounds.
        step = max(_FEWEST_TREES, (_LEAVES_AT_ONCE * _ROWS_AT_ONCE // columns.shape[1]) >> self._bits)
        step = -(-step // self._outputs) * self._outputs
        scores = np.zeros((self._outputs, len(X)))
        for start in range(0, len(self._values), step):
            leaves = self._leaves(answers, slice(start, start + step))[:, : len(X)]
            for tree, found in enumerate(leaves, start):
                scores[tree % self._outputs] += self._values[tree].take(found, mode="clip")
        return scores.T

    def _leaves(self, answers: np.ndarray, trees: slice) -> np.ndarray:
        """Trees x rows: the number of the leaf that each row ends in."""
        asked, count = self._asked[trees].T, len(self._asked[trees])
        rows_in = np.zeros((2**self._bits, count, answers.shape[1]), np.uint64)
        rows_in[0], flat = answers[0], rows_in.reshape(-1, answers.shape[1])
        for split, parted in enumerate(self._parted[trees].T * count + np.arange(count)):
            before, left = flat.take(parted, axis=0), answers.take(asked[split], axis=0)
            left &= before
            np.bitwise_xor(before, left, out=rows_in[split + 1])
            flat[parted] = left
        numbers = np.zeros((count, 64 * answers.shape[1]), np.uint8)
        # One bit of the number at a time: the rows in the upper half of the leaves, which is then laid on the lower.
        for half in (2**bit for bit in reversed(range(self._bits))):
            upper = rows_in[half : 2 * half]
            numbers += numbers
            numbers += np.unpackbits(np.bitwise_or.reduce(upper).view(np.uint8), axis=1)
            rows_in[:half] |= upper
        return numbers
