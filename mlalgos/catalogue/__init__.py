"""Every method by name. To add one, add its entry to the file of its family."""

from mlalgos.catalogue import classical, clusterers, ensembles, linear, reducers, resamplers
from mlalgos.catalogue.method import Method

MODELS: dict[str, Method] = {entry.name: entry for entry in (*linear.ENTRIES, *classical.ENTRIES, *ensembles.ENTRIES)}
RESAMPLERS: dict[str, Method] = {entry.name: entry for entry in resamplers.ENTRIES}
REDUCERS: dict[str, Method] = {entry.name: entry for entry in reducers.ENTRIES}
CLUSTERERS: dict[str, Method] = {entry.name: entry for entry in clusterers.ENTRIES}
CATALOGUE = {"models": MODELS, "resamplers": RESAMPLERS, "reducers": REDUCERS, "clusterers": CLUSTERERS}
