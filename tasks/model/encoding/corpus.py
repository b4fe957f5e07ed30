"""The distinct texts of a column, as sparse counts. Nothing here is learned, so a text has one form in any batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse

from tasks.model.parsing.words import split_words

SLOTS = 2**18  # that words, their pairs and their character n-grams are each hashed to
_TEXTS_AT_ONCE = 5_000
_GRAM_LETTERS = 24  # a longer word is an address or a key, and its tail says nothing
_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Corpus:
    """A text's character n-grams are those of its words, and are kept as that product: a fifth of the size."""

    words: sparse.csr_matrix  # texts by the vocabulary, which is sorted, so that sums run in one order in any batch
    slots: np.ndarray  # of each word of the vocabulary
    grams: sparse.csr_matrix  # the vocabulary by slots
    pairs: sparse.csr_matrix  # texts by slots
    embeddings: np.ndarray | None = None

    def __len__(self) -> int:
        return self.words.shape[0]

    @classmethod
    def of(cls, texts: Sequence[str], most_words: int, embeddings: np.ndarray | None = None) -> Corpus:
        """Reads the first `most_words` of each text."""
        vocabulary: dict[str, int] = {}
        found, lengths = [np.empty(0, np.int32)], [0]
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            split = [split_words(text)[:most_words] for text in texts[start : start + _TEXTS_AT_ONCE]]
            codes, seen = pd.factorize(np.array(list(chain.from_iterable(split)), object))
            found.append(np.array([vocabulary.setdefault(word, len(vocabulary)) for word in seen], np.int32)[codes])
            lengths += map(len, split)
        spelt, ranks = np.unique(np.array(list(vocabulary), object), return_inverse=True)
        tokens, ends, hashes = ranks.astype(np.int32)[np.concatenate(found)], np.cumsum(lengths), _hashes(spelt)
        # A text's last word is paired with its end, and not with the next text.
        following = np.roll(hashes[tokens], -1)
        following[ends[ends > 0] - 1] = 1
        pairs = _counts(_slots((hashes[tokens] * _MIX + following) * _MIX), ends, SLOTS)
        return cls(_counts(tokens, ends, len(spelt)), _slots(hashes), _grams(spelt), pairs, embeddings)

    @classmethod
    def joined(cls, corpora: Sequence[Corpus]) -> Corpus:
        """Their texts, one corpus after another."""
        embeddings = [corpus.embeddings for corpus in corpora if corpus.embeddings is not None]
        return cls(
            sparse.block_diag([corpus.words for corpus in corpora], "csr"),
            np.concatenate([corpus.slots for corpus in corpora]),
            sparse.vstack([corpus.grams for corpus in corpora], "csr"),
            sparse.vstack([corpus.pairs for corpus in corpora], "csr"),
            np.concatenate(embeddings) if len(embeddings) == len(corpora) else None,
        )

    @property
    def arrays(self) -> list[np.ndarray]:
        """All that it holds."""
        matrices = [(matrix.data, matrix.indices, matrix.indptr) for matrix in (self.words, self.grams, self.pairs)]
        return [*chain.from_iterable(matrices), self.slots, *([] if self.embeddings is None else [self.embeddings])]

    def take(self, texts: np.ndarray) -> Corpus:
        """These texts alone, and the words that they use."""
        words = self.words[texts]
        used = np.flatnonzero(np.bincount(words.indices, minlength=words.shape[1]))
        embeddings = None if self.embeddings is None else self.embeddings[texts]
        return Corpus(words[:, used], self.slots[used], self.grams[used], self.pairs[texts], embeddings)

    @property
    def word_slots(self) -> sparse.csr_matrix:
        """The vocabulary by slots."""
        return _counts(self.slots.copy(), np.arange(len(self.slots) + 1), SLOTS)


@dataclass(frozen=True)
class Texts:
    """A column of text. Rows that repeat a text share it."""

    codes: np.ndarray  # each row's text in the corpus
    corpus: Corpus

    @classmethod
    def stack(cls, parts: Sequence[Texts]) -> Texts:
        corpora = {id(part.corpus): part.corpus for part in parts}
        starts = dict(zip(corpora, np.cumsum([0, *map(len, corpora.values())]), strict=False))
        codes = np.concatenate([part.codes + starts[id(part.corpus)] for part in parts])
        return cls(codes, parts[0].corpus if len(corpora) == 1 else Corpus.joined(list(corpora.values())))

    def take(self, rows: np.ndarray | slice) -> Texts:
        return Texts(self.codes[rows], self.corpus)

    def compact(self) -> Texts:
        """Without the texts that no row has."""
        used, codes = np.unique(self.codes, return_inverse=True)
        return self if len(used) == len(self.corpus) else Texts(codes, self.corpus.take(used))

    def lengths(self) -> np.ndarray:
        """Each row's number of words."""
        return np.asarray(self.corpus.words[self.codes].sum(axis=1)).ravel()

    def rows_with_words(self) -> np.ndarray:
        """For each slot, the number of rows that have a word of it."""
        repeats = np.bincount(self.codes, minlength=len(self.corpus)).astype(np.float32)
        return np.bincount(self.corpus.slots, self.corpus.words.sign().T @ repeats, SLOTS)

    def word_counts(self, slots: np.ndarray) -> np.ndarray:
        """Rows by these slots, which are sorted."""
        words = self.corpus.words[self.codes]
        hashed = sparse.csr_matrix(
            (words.data, self.corpus.slots[words.indices], words.indptr), (words.shape[0], SLOTS)
        )
        return only_slots(hashed, slots).toarray()


def only_slots(counts: sparse.csr_matrix, slots: np.ndarray) -> sparse.csr_matrix:
    """A copy of these columns, which are sorted."""
    if counts.nnz > SLOTS // 16:
        return counts[:, slots]
    # Indexing by column first passes over every slot, which would be most of the time for a single row.
    at = slots.searchsorted(counts.indices)
    known = slots.searchsorted(counts.indices, "right") > at
    ends = np.append(0, np.cumsum(known))[counts.indptr]
    return sparse.csr_matrix((counts.data[known], at[known], ends), (counts.shape[0], len(slots)))


def _hashes(strings: np.ndarray) -> np.ndarray:
    return pd.util.hash_array(strings, categorize=False)


def _slots(hashes: np.ndarray) -> np.ndarray:
    return ((hashes >> np.uint64(32)) % np.uint64(SLOTS)).astype(np.int32)


def _counts(columns: np.ndarray, ends: np.ndarray, width: int) -> sparse.csr_matrix:
    counts = sparse.csr_matrix((np.ones(len(columns), np.float32), columns, ends), (len(ends) - 1, width))
    counts.sum_duplicates()
    return counts


def _grams(words: np.ndarray) -> sparse.csr_matrix:
    """Each word's runs of three and of four characters, its two ends counting as characters."""
    padded = [f" {word[:_GRAM_LETTERS]} " for word in words]
    letters = np.frombuffer("".join(padded).encode("utf-32-le", "replace"), np.uint32)
    owners = np.repeat(np.arange(len(words), dtype=np.int32), np.array(list(map(len, padded)), int))
    hashes, grams = letters * _MIX, sparse.csr_matrix((len(words), SLOTS), dtype=np.float32)
    for reach in (1, 2, 3):
        hashes = (hashes[:-1] + (hashes[:-1] >> np.uint64(29)) + letters[reach:]) * _MIX
        if reach > 1:
            inside = owners[:-reach] == owners[reach:]
            ends = np.searchsorted(owners[:-reach][inside], np.arange(len(words) + 1))
            grams += _counts(_slots(hashes[inside]), ends, SLOTS)
    return grams
