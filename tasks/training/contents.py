"""What the training rows hold that a representation could work on."""

from mlalgos.catalogue.method import Contents
from tasks.model.encoding.features import Features, Featurizer
from tasks.model.encoding.ordinal import MAX_WORDS
from tasks.model.representations.coordinates import places
from tasks.model.representations.dates import date_columns
from tasks.model.representations.levels import are_codes

_SAMPLE, _SAMPLE_CELLS = 20_000, 2_000_000


def sample_step(features: Features) -> int:
    return max(len(features) // _SAMPLE, features.values.size // _SAMPLE_CELLS) + 1


def contents_of(source: Featurizer, features: Features) -> Contents:
    sample = features.take(slice(None, None, sample_step(features)))
    return Contents(
        codes=sum(column in source.levels or are_codes(cells) for column, cells in enumerate(sample.values.T)),
        texts=len(source.texts),
        words_a_row=sum(float(texts.lengths().mean()) for texts in sample.texts),
        counted_words=MAX_WORDS if source.counted else 0,
        embedded=len(source.texts) if source.text_model else 0,
        dates=len(date_columns(source)),
        places=len(places(source, sample.values)),
    )
