"""Numbers as people write them: either decimal mark, grouped digits, currency signs, percentages, brackets."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tasks.model.parsing.cells import mask, matches

_SPACES = r"[ '’\x{a0}\x{202f}\x{2009}]"
_CURRENCY = rf"{_SPACES}*(?:R\$|US\$|[$€£¥₹]|\b(?:USD|EUR|GBP|CHF)\b){_SPACES}*"
_NORMAL_FORM = (
    ("[−–]", "-"),
    (_CURRENCY, ""),
    (rf"{_SPACES}*%$", ""),
    (r"^\((.*)\)$", r"-\1"),
    (r"^([\d.,]+)-$", r"-\1"),
)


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


def read_numbers(text: pa.Array, decimal: str) -> np.ndarray:
    """The value of each cell under one decimal mark; NaN where it is no number."""
    percent = mask(pc.ends_with(text, "%"))
    if matches(text, r"[^\d.,+-]|-$").any():
        text = pc.if_else(matches(text, "[０-９]"), pc.utf8_normalize(text, "NFKC"), text)
        for pattern, replacement in _NORMAL_FORM:
            text = pc.replace_substring_regex(text, pattern, replacement)
    mark, group = (r"\.", rf"(?:,|{_SPACES})") if decimal == "." else (",", rf"(?:\.|{_SPACES})")
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
    valid = pc.match_substring_regex(
        text, rf"(?i)^[+-]?(?:(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:e[+-]?\d+)?|inf|infinity)$"
    )
    digits = pc.replace_substring_regex(pc.if_else(valid, text, None), group, "")
    if decimal == ",":
        digits = pc.if_else(
            pc.greater(pc.count_substring(digits, ","), 1), None, pc.replace_substring(digits, ",", ".")
        )
    numbers = pc.cast(digits, pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(percent, numbers / 100, numbers)


def read_either_mark(text: pa.Array, preferred: str) -> np.ndarray:
    """Read by the preferred mark unless the other reads more cells, as in a file saved under another locale."""
    first = read_numbers(text, preferred)
    if not matches(text, "[.,]")[np.isnan(first)].any():
        return first
    second = read_numbers(text, "," if preferred == "." else ".")
    if np.isnan(second).sum() < np.isnan(first).sum():
        first, second = second, first
    return np.where(np.isnan(first), second, first)


def are_codes(text: pa.Array) -> bool:
    """Whether reading these whole numbers as floats would alter them."""
    if matches(text.slice(0, 200), "[.,]").any():
        return False
    lengths = pc.binary_length(text)
    odd = pc.or_(pc.and_(pc.starts_with(text, "0"), pc.greater(lengths, 1)), pc.greater(lengths, 15))
    digits = text.filter(pc.and_(odd, pc.utf8_is_digit(pc.utf8_ltrim(text, "-"))))
    return any(value[0] == "0" or len(value) > 18 or abs(int(value)) > 2**53 for value in digits[:1000].to_pylist())
