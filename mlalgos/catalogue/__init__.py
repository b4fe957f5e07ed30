"""Every method by name. To add one, add its entry to the file of its family."""

from mlalgos.catalogue import classical, clusterers, ensembles, linear, reducers, resamplers
from mlalgos.catalogue.method import Cost, Method

MODELS: dict[str, Method] = {entry.name: entry for entry in (*linear.ENTRIES, *classical.ENTRIES, *ensembles.ENTRIES)}
RESAMPLERS: dict[str, Method] = {entry.name: entry for entry in resamplers.ENTRIES}
REDUCERS: dict[str, Method] = {entry.name: entry for entry in reducers.ENTRIES}
CLUSTERERS: dict[str, Method] = {entry.name: entry for entry in clusterers.ENTRIES}
CATALOGUE = {"models": MODELS, "resamplers": RESAMPLERS, "reducers": REDUCERS, "clusterers": CLUSTERERS}

BASELINE_MODEL = "baseline"

# What a fit costs beside its methods, by the encoding that its model asks for.
ENCODING_COSTS = {
    "raw": Cost("raw_encoding", lambda shape, params: {}),
    "codes": Cost("ordinal_encoding"),
    "scaled": Cost("dense_encoding"),
}


def in_a_sentence(name: str) -> str:
    """A resampler or a reducer, as the subject of a sentence."""
    return name.upper() if (RESAMPLERS | REDUCERS)[name].acronym else f"The method {name}"
