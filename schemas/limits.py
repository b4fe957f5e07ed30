"""Stated limits on input. docs/data.md lists them."""

from schemas.errors import InputError

MAX_COLUMNS = 20_000
MAX_CLASSES = 1_000
MAX_CELL_BYTES = 1_000_000
MAX_LINE_BYTES = 16_000_000
MAX_UNPACKED_BYTES = 8_000_000_000
# Ordinary tables pack about tenfold; beyond this ratio, only a small result is accepted.
MAX_PACKING_RATIO = 200
SMALL_UNPACKED_BYTES = 256_000_000
MAX_SPARSE_CELLS = 500_000_000
MAX_SHEET_CELLS = 100_000_000  # calamine's own
MIN_ROWS = 10
RARE_SHARE = 0.2  # a class with less of the rows counts as rare


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"The table has {columns:,} columns; the limit is {MAX_COLUMNS:,}. Select the ones you need.")


def check_sparse_size(rows: int, columns: int) -> None:
    check_width(columns)
    if rows * columns > MAX_SPARSE_CELLS:
        raise InputError(
            f"The sparse file stands for {rows * columns:,} cells; the limit is {MAX_SPARSE_CELLS:,}. Use fewer rows."
        )


def check_unpacked(unpacked: int, packed: int) -> None:
    limit = min(MAX_UNPACKED_BYTES, max(SMALL_UNPACKED_BYTES, packed * MAX_PACKING_RATIO))
    if unpacked > limit:
        raise InputError(
            f"The file unpacks to more than {limit / 1e6:,.0f} MB, the limit for an archive of its size. "
            "Unpack it yourself, or save the table as CSV or Parquet."
        )
