"""The sparse text format of SVMlight and LIBSVM."""

import re
from collections.abc import Iterator
from typing import IO

import pandas as pd
from sklearn.datasets import load_svmlight_file

from schemas.errors import InputError
from schemas.limits import check_sparse_size
from tasks.ingestion.source import CHUNK_CELLS, Reading


def read_svmlight(file: IO[bytes], reading: Reading) -> Iterator[pd.DataFrame]:
    # Columns are named by the file's own indices, so two files agree whichever of them occur.
    cells, labels, queries = load_svmlight_file(file, zero_based=True, query_id=True)
    check_sparse_size(*cells.shape)
    if len(queries) not in (0, len(labels)):
        raise InputError(f"Only {len(queries):,} of the {len(labels):,} rows have a qid. Give one to all, or to none.")
    first = 0 if (cells.indices == 0).any() else 1
    names = [f"feature_{index}" for index in range(first, cells.shape[1])]
    omitted = [name for name in reading.expected if re.fullmatch(r"feature_\d+", name) and name not in names]
    leading = {"label": labels.astype(int) if (labels % 1 == 0).all() else labels}
    reading.say("svmlight: the first field is named label, and an omitted cell is 0")
    if len(queries):
        leading["qid"] = queries
        reading.not_features.append("qid")
        reading.say("qid is a column (--group qid keeps the rows of a query together)")
    step = max(1, CHUNK_CELLS // cells.shape[1])
    for start in range(0, len(labels), step):
        part = slice(start, start + step)
        features = pd.DataFrame(cells[part, first:].toarray(), columns=names)
        features = features.reindex(columns=[*names, *omitted], fill_value=0.0)
        yield pd.concat([pd.DataFrame({name: values[part] for name, values in leading.items()}), features], axis=1)
