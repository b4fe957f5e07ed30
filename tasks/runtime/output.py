"""Write rows to a file, in chunks, whole or not at all."""

import gzip
import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa

from schemas.errors import InputError
from tasks.runtime.files import replacing

_FORMATS = (".csv", ".csv.gz", ".tsv", ".jsonl", ".parquet")
_FORMULA = r"^[\t\r]|^\s*[=@]|^\s*[+-]\s*\S"
_NUMBER = r"\s*[+-]?(\d[\d.,]*|\.\d+)([eE][+-]?\d+)?\s*"


def check_output(path: Path) -> None:
    if not path.name.lower().endswith(_FORMATS) or path.is_dir():
        raise InputError(f"Cannot write {path}: name a file that ends in {', '.join(_FORMATS)}.")


def write_rows(path: Path, chunks: Iterable[pd.DataFrame]) -> int:
    """Returns how many cells got an apostrophe, to keep a spreadsheet from running them."""
    name, guarded = path.name.lower(), 0
    try:
        with replacing(path) as draft:
            if name.endswith(".parquet"):
                _write_parquet(draft, chunks)
                return 0
            with (
                gzip.open(draft, "wt", 3, "utf-8", newline="")
                if name.endswith(".gz")
                else draft.open("w", encoding="utf-8", newline="") as file
            ):
                for number, chunk in enumerate(chunks):
                    if name.endswith(".jsonl"):
                        chunk.to_json(
                            file,
                            orient="records",
                            lines=True,
                            double_precision=15,
                            force_ascii=False,
                            date_format="iso",
                        )
                        continue
                    chunk, cells = inert(chunk)
                    guarded += cells
                    chunk.to_csv(file, sep="\t" if name.endswith(".tsv") else ",", index=False, header=number == 0)
    except (PermissionError, NotADirectoryError, FileExistsError, FileNotFoundError) as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Name another place.") from None
    return guarded


def inert(frame: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """The frame with an apostrophe before each name and cell that a spreadsheet would run; and how many cells."""
    frame, count = frame.copy(deep=False), 0
    for position, (_, cells) in enumerate(frame.items()):
        if cells.dtype.kind == "O":
            text = cells.astype("str")
            if (risky := text.str.contains(_FORMULA)).any():
                risky &= ~text.str.fullmatch(_NUMBER)
                frame.isetitem(position, text.mask(risky, "'" + text))
                count += int(risky.sum())
    names = [
        f"'{name}" if re.search(_FORMULA, name) and not re.fullmatch(_NUMBER, name) else name for name in frame.columns
    ]
    return frame.set_axis(names, axis=1), count


def _write_parquet(path: Path, chunks: Iterable[pd.DataFrame]) -> None:
    import pyarrow.parquet

    writer = None
    try:
        for chunk in chunks:
            loose = {name: "str" for name, dtype in chunk.dtypes.items() if dtype.kind == "O"}
            table = pa.Table.from_pandas(chunk.astype(loose), preserve_index=False).replace_schema_metadata()
            writer = writer or pyarrow.parquet.ParquetWriter(path, table.schema)
            writer.write_table(table.cast(writer.schema))
    finally:
        if writer:
            writer.close()
