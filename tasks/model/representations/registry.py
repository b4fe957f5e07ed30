"""What a fitted representation offers, and the class behind each name of the catalogue."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from tasks.model.encoding.features import Features, Featurizer
from tasks.model.encoding.targets import Targets
from tasks.model.representations.codes import Codes
from tasks.model.representations.coordinates import Coordinates
from tasks.model.representations.dates import Dates
from tasks.model.representations.embeddings import Embeddings
from tasks.model.representations.text import Ngrams


class Encoder(Protocol):
    """A row's columns depend on that row and the training rows, never on its batch."""

    names: list[str]

    def fit_transform(self, source: Featurizer, features: Features, targets: Targets) -> np.ndarray: ...

    def transform(self, features: Features) -> np.ndarray: ...


ENCODERS: dict[str, Callable[[], Encoder]] = {
    "codes": Codes,
    "text": Ngrams,
    "embeddings": Embeddings,
    "dates": Dates,
    "coordinates": Coordinates,
}
