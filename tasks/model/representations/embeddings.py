"""Sentence embeddings: a linear model's score from them, and their leading directions."""

import numpy as np

from mlalgos.catalogue.representations import MEANINGS
from tasks.model.encoding.corpus import Texts
from tasks.model.encoding.features import Features, Featurizer
from tasks.model.encoding.targets import Targets
from tasks.model.representations.linear_score import fit_linear, of_last_fit, unseen_scores

_SAMPLE = 10_000


class Embeddings:
    def fit_transform(self, source: Featurizer, features: Features, targets: Targets) -> np.ndarray:
        self._centres, self._directions, scores = [], [], []
        self.names = []
        for name, texts in zip(source.texts, features.texts, strict=True):
            vectors = _vectors(texts).astype(np.float32)
            self._centres.append(vectors.mean(axis=0))
            vectors -= self._centres[-1]
            sample = vectors[:: len(vectors) // _SAMPLE + 1].astype(float)
            scale = np.float32(len(sample) / (np.square(sample).sum() + 1e-6))

            def kernel(duals: np.ndarray, vectors: np.ndarray = vectors, scale: np.float32 = scale) -> np.ndarray:
                return vectors @ (scale * (vectors.T @ duals))

            duals = fit_linear(kernel, targets)
            components = np.linalg.eigh(sample.T @ sample)[1][:, ::-1][:, :MEANINGS]
            self._directions.append(
                np.hstack([scale * (vectors.T @ of_last_fit(duals, targets)), components], dtype=float)
            )
            scores += [unseen_scores(kernel(duals), targets), vectors @ components.astype(np.float32)]
            self.names += [f"{name} (score of its meaning)"] * targets.outputs
            self.names += [f"{name} (meaning {number + 1})" for number in range(components.shape[1])]
        return np.hstack(scores, dtype=np.float32)

    def transform(self, features: Features) -> np.ndarray:
        # In float64, a row's answer does not depend on the batch that BLAS sums it in.
        steps = zip(features.texts, self._centres, self._directions, strict=True)
        columns = [(_vectors(texts).astype(float) - centre) @ directions for texts, centre, directions in steps]
        return np.hstack(columns, dtype=np.float32)


def _vectors(texts: Texts) -> np.ndarray:
    assert texts.corpus.embeddings is not None
    return texts.corpus.embeddings[texts.codes]
