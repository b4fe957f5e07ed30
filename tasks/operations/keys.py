"""The keys of scored rows, found again in a file of outcomes."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# What a spreadsheet or a typed file does to a key: it adds or drops an apostrophe, zeros, or the time of midnight.
_RESPELLINGS = ((r"^'", ""), (r"^0*(\d+?)(\.0*)?$", r"\1"), (r"^(\d{4}-\d\d-\d\d)[T ]00:00:00$", r"\1"))


def joined_key(parts: list[pa.ChunkedArray], loose: bool = False) -> pa.ChunkedArray:
    """One text for each row; null where a part is blank. A loose key is the same for each spelling."""
    parts = [pc.if_else(pc.equal(pc.binary_length(part), 0), None, part) for part in parts]
    for pattern, replacement in _RESPELLINGS if loose else ():
        parts = [pc.replace_substring_regex(part, pattern, replacement) for part in parts]
    return pc.binary_join_element_wise(*parts, pa.scalar("\x1f", pa.large_string())) if parts[1:] else parts[0]


def key_frame(parts: list[pa.ChunkedArray], position: str) -> pd.DataFrame:
    """The rows that have a key: `exact`, `loose`, and their position under the given name."""
    keys = pa.table({"exact": joined_key(parts), "loose": joined_key(parts, loose=True)}).to_pandas()
    return keys.reset_index(names=position).dropna()


def closest_pairs(pairs: pd.DataFrame) -> pd.DataFrame:
    """Of pairs of an `outcome` and a `batch` and `row`: a key that is found as written is not also matched loosely."""
    exact = pairs["is_exact"]
    if exact.all():
        return pairs
    taken = exact.groupby(pairs["outcome"]).transform("any") | exact.groupby([pairs["batch"], pairs["row"]]).transform(
        "any"
    )
    return pairs[exact | ~taken]
