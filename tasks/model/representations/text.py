"""Text: a linear model on its words, word pairs and character n-grams, whose score the next model takes as a column."""

from typing import Any

import numpy as np
from scipy import sparse

from mlalgos.catalogue.representations import TOPICS
from tasks.model.encoding.corpus import SLOTS, Corpus, Texts, only_slots
from tasks.model.encoding.features import Features, Featurizer
from tasks.model.encoding.targets import SMOOTHING, Targets
from tasks.model.representations.levels import LevelKernel, Levels, LevelSums
from tasks.model.representations.linear_score import Kernel, fit_linear, fits_weights, of_last_fit, unseen_scores

_LEVELS_WEIGHT = 0.5  # of the other columns together, beside 1 for each text
_LEAST_EMPHASIS = 0.2  # of a term that leans no way, beside 1 for the average term
_TOPIC_WORDS, _TOPIC_TEXTS = 3_000, 10_000


class _Vocabulary:
    """The slots that at least two training rows have, weighted by their inverse document frequency."""

    def __init__(self, rows_with: np.ndarray, rows: int) -> None:
        self.slots = np.flatnonzero(rows_with > 1).astype(np.int32)
        self.weights = (1 + np.log((1 + rows) / (1 + np.minimum(rows_with[self.slots], rows)))).astype(np.float32)

    def __call__(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        weighted = only_slots(counts, self.slots)
        weighted.data *= self.weights[weighted.indices]
        return weighted


class _Terms:
    """The TF-IDF of a corpus, kept as products so that the character n-grams of a word are held once."""

    def __init__(self, words: sparse.csr_matrix, spellings: sparse.csr_matrix, pairs: sparse.csr_matrix) -> None:
        lengths = np.sqrt(words.power(2) @ _squares(spellings) + _squares(pairs))
        self._scale = (1 / np.where(lengths > 0, lengths, 1))[:, None]
        self._words, self._spellings, self._pairs = words, spellings, pairs

    def times(self, weights: np.ndarray) -> np.ndarray:
        of_words, of_pairs = np.split(weights, [self._spellings.shape[1]])
        return self._scale * (self._words @ (self._spellings @ of_words) + self._pairs @ of_pairs)

    def transposed_times(self, duals: np.ndarray) -> np.ndarray:
        duals = self._scale * duals
        return np.vstack([self._spellings.T @ (self._words.T @ duals), self._pairs.T @ duals])

    def occurrences(self, amounts: np.ndarray) -> np.ndarray:
        """For each term, the sum of the amounts of the texts that have it."""
        return np.vstack([self._spellings.sign().T @ (self._words.sign().T @ amounts), self._pairs.sign().T @ amounts])


class _TextColumn:
    def __init__(self, texts: Texts) -> None:
        corpus, rows = texts.corpus, len(texts.codes)
        repeats = np.bincount(texts.codes, minlength=len(corpus)).astype(np.float32)
        rows_with = corpus.words.sign().T @ repeats
        self._words = _Vocabulary(corpus.word_slots.T @ rows_with, rows)
        self._grams = _Vocabulary(corpus.grams.sign().T @ rows_with, rows)
        self._pairs = _Vocabulary(corpus.pairs.sign().T @ repeats, rows)
        # The character n-grams together weigh as much as the words and their pairs.
        whole = rows_with @ _squares(self._words(corpus.word_slots)) + repeats @ _squares(self._pairs(corpus.pairs))
        self._grams.weights *= np.sqrt((whole + 1) / (rows_with @ _squares(self._grams(corpus.grams)) + 1))
        self._fit_topics(corpus, corpus.word_slots.T @ rows_with)
        self.weights = np.empty((0, 0), np.float32)  # of the linear model

    def terms(self, corpus: Corpus) -> _Terms:
        spellings = sparse.hstack([self._words(corpus.word_slots), self._grams(corpus.grams)], "csr")
        return _Terms(_damped(corpus.words), spellings, self._pairs(_damped(corpus.pairs)))

    def _fit_topics(self, corpus: Corpus, rows_with: np.ndarray) -> None:
        from sklearn.utils.extmath import randomized_svd

        common = np.zeros(SLOTS)
        commonest = self._words.slots[np.argsort(-rows_with[self._words.slots], kind="stable")[:_TOPIC_WORDS]]
        common[commonest] = rows_with[commonest]
        self._common = _Vocabulary(common, int(rows_with.max()) + len(corpus))
        sample = self._common_words(corpus.take(np.arange(0, len(corpus), len(corpus) // _TOPIC_TEXTS + 1)))
        count = min(TOPICS, *sample.shape)
        self.directions = np.empty((0, 0), np.float32)
        if count:
            self.directions = randomized_svd(sample, count, n_iter=2, random_state=0)[2].T.astype(np.float32, order="C")

    def _common_words(self, corpus: Corpus) -> sparse.csr_matrix:
        counts = _damped(corpus.words) @ self._common(corpus.word_slots)
        counts.sort_indices()
        counts.data /= np.repeat(np.sqrt(_squares(counts)), np.diff(counts.indptr))
        return counts

    def topics(self, texts: Texts) -> np.ndarray:
        """The leading singular directions of the common words, and the text's length."""
        topics = self._common_words(texts.corpus) @ self.directions
        return np.column_stack([topics[texts.codes], np.log1p(texts.lengths())])


class Ngrams:
    """The linear model also sees the other columns as levels, so that a word is not credited with their effect."""

    def fit_transform(self, source: Featurizer, features: Features, targets: Targets) -> np.ndarray:
        self._levels = Levels(source, features.values)
        codes = self._levels.transform(features.values)
        singles = [(column,) for column in range(codes.shape[1])]
        weight = _LEVELS_WEIGHT * len(singles) ** 0.5
        share = 1 / (len(features.texts) + weight)
        levels = LevelKernel(codes, singles, weight * share)
        self._columns, kernels, topics = [], [], []
        # One at a time, since the copy of a corpus is the largest thing held here.
        for texts in map(Texts.compact, features.texts):
            self._columns.append(column := _TextColumn(texts))
            kernels.append(_TextKernel(column.terms(texts.corpus), texts, targets, share))
            topics.append(column.topics(texts))
        parts: list[Kernel] = [*kernels, levels] if singles else [*kernels]
        duals = fit_linear(lambda duals: sum((part(duals) for part in parts[1:]), parts[0](duals)), targets)
        for column, kernel in zip(self._columns, kernels, strict=True):
            column.weights = of_last_fit(kernel.weights(duals), targets)
        self._level_scores = LevelSums(codes, singles, levels.each * of_last_fit(duals, targets))
        # With many classes, a score for each class and each text would crowd out the other columns.
        self._apart = len(parts) > 1 and targets.outputs == 1
        self.names = ["text and levels (linear score)"] * targets.outputs
        self.names += [f"{name} (linear score)" for name in source.texts if self._apart]
        for name, column in zip(source.texts, self._columns, strict=True):
            self.names += [f"{name} (topic {n + 1})" for n in range(column.directions.shape[1])] + [f"{name} (length)"]
        return self._assemble([unseen_scores(part(duals), targets) for part in parts], topics)

    def transform(self, features: Features) -> np.ndarray:
        texts = [text.compact() for text in features.texts]
        scores = [c.terms(t.corpus).times(c.weights)[t.codes] for c, t in zip(self._columns, texts, strict=True)]
        topics = [column.topics(text) for column, text in zip(self._columns, texts, strict=True)]
        return self._assemble([*scores, *self._level_scores(self._levels.transform(features.values))], topics)

    def _assemble(self, scores: list[np.ndarray], topics: list[np.ndarray]) -> np.ndarray:
        apart = scores[: len(topics)] if self._apart else []
        return np.hstack([sum(scores[1:], scores[0]), *apart, *topics], dtype=np.float32)


class _TextKernel:
    """A term whose rows lean one way is penalised less, as in NBSVM (Wang and Manning 2012). Each fit judges that by
    its own rows."""

    def __init__(self, terms: _Terms, texts: Texts, targets: Targets, weight: float) -> None:
        self._terms, self._codes, rows = terms, texts.codes, len(texts.codes)
        ones = np.ones(rows, np.float32)
        self._by_text = sparse.csr_matrix((ones, (texts.codes, np.arange(rows))), (len(texts.corpus), rows))
        seen = fits_weights(targets)[:, :, None]
        values = targets.values.astype(np.float32)[:, None]
        values = values - np.sum(seen * values, axis=0) / (seen.sum(axis=0) + 1e-6)
        counts = terms.occurrences(self._by_text @ seen[:, :, 0])[:, :, None]
        sums = terms.occurrences(self._by_text @ (seen * values).reshape(rows, -1))
        lean = np.abs(sums.reshape(-1, *values.shape[1:]) / (counts + SMOOTHING)) ** 1.5
        lean /= np.sum(lean * counts, axis=0) / (counts.sum(axis=0) + 1e-6) + 1e-12
        self._emphasis = weight * (_LEAST_EMPHASIS + (1 - _LEAST_EMPHASIS) * lean).reshape(sums.shape)

    def weights(self, duals: np.ndarray) -> np.ndarray:
        return self._emphasis * self._terms.transposed_times(self._by_text @ duals)

    def __call__(self, duals: np.ndarray) -> np.ndarray:
        return self._terms.times(self.weights(duals))[self._codes]


def _squares(matrix: Any) -> np.ndarray:
    return matrix.power(2) @ np.ones(matrix.shape[1], np.float32)


def _damped(counts: sparse.csr_matrix) -> sparse.csr_matrix:
    return sparse.csr_matrix((1 + np.log(counts.data), counts.indices, counts.indptr), counts.shape)
