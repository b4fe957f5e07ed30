"""Numbers as people write them: either decimal mark, and grouped digits."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks.model.parsing.cells import matches

GROUP_SPACE = "[ '’]"
# One mark before three digits, as in `2.125`: a fraction or a thousand.
TWO_WAYS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


def plain_numbers(text: pa.Array) -> np.ndarray | None:
    """The fast path: every cell is blank or spelt as a program would."""
    try:
        # Arrow words an error for each bad cell, so fail on a few first.
        for part in (text.slice(0, 200), text):
            empty = pc.equal(pc.binary_length(part), 0)
            numbers = pc.cast(pc.if_else(empty, None, part) if pc.any(empty).as_py() else part, pa.float64())
    except pa.ArrowInvalid:
        return None
    return numbers.to_numpy(zero_copy_only=False)


def number_pattern(decimal: str) -> str:
    mark, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if decimal == "." else ""
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:(?:{group}|{GROUP_SPACE})\d{{3}})+{lakhs})"
    return rf"(?i)^[+-]?(?:(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:e[+-]?\d+)?|inf|infinity)$"


def read_numbers(text: pa.Array, decimal: str) -> np.ndarray:
    """The value of each cell under one decimal mark; NaN where it is no number."""
    digits = pc.if_else(matches(text, number_pattern(decimal)), text, None)
    for group in (" ", "'", "’", "," if decimal == "." else "."):
        digits = pc.replace_substring(digits, group, "")
    return pc.cast(pc.replace_substring(digits, ",", "."), pa.float64()).to_numpy(zero_copy_only=False)


def are_codes(text: pa.Array) -> bool:
    """Whether reading these whole numbers as floats would alter them."""
    if matches(text.slice(0, 200), "[.,]").any():
        return False
    lengths = pc.binary_length(text)
    odd = pc.or_(pc.and_(pc.starts_with(text, "0"), pc.greater(lengths, 1)), pc.greater(lengths, 15))
    digits = text.filter(pc.and_(odd, pc.utf8_is_digit(pc.utf8_ltrim(text, "-"))))
    return any(value[0] == "0" or len(value) > 18 or abs(int(value)) > 2**53 for value in digits[:1000].to_pylist())
