"""Which spellings are one level."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

_SHORT_WORDS = {"no", "ok", "ja", "si", "sí", "on", "up"}
_WORD = re.compile(r"[^\W\d_]{3}")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_INNER_CAPITAL = re.compile(r"(?=.*[a-z][A-Z])[A-Za-z]{3,4}")
_CODE = re.compile(r"\S*\d\S*")


def level_key(level: str) -> str:
    """Words match in any letter case, and with a full stop or without. Codes, such as `a` and `A`, do not."""
    level = " ".join(unicodedata.normalize("NFC", level).translate(_FULL_WIDTH).split())
    level = level[:-1] if level[-1:] == "." and level[-2:-1].isalpha() else level
    folded = level.casefold()
    return folded if folded in _SHORT_WORDS or (_WORD.search(level) and not _CODE.fullmatch(level)) else level


def merge_spellings(levels: list[str], counts: np.ndarray) -> dict[str, str]:
    """Each variant spelling, mapped to the commonest spelling of its level."""
    count = dict(zip(levels, counts.tolist(), strict=True))

    def meant_to_differ(level: str, commoner: str) -> bool:
        """A capital inside a short word, as in `hid` and `hId`, is no slip where both are common."""
        capital = any(map(_INNER_CAPITAL.fullmatch, (level, commoner)))
        return capital and level.split() != commoner.split() and 2 * count[level] >= count[commoner]

    kept: dict[str, list[str]] = {}
    merged = {}
    for level in sorted(levels, key=lambda level: (-count[level], level)):
        kin = kept.setdefault(level_key(level), [])
        if same := [other for other in kin if not meant_to_differ(level, other)]:
            merged[level] = same[0]
        else:
            kin.append(level)
    return merged


class Vocabulary:
    """Known levels, found again however a later file spells them."""

    def __init__(self, levels: Sequence[str]) -> None:
        self.levels = list(levels)
        self._exact = {level: code for code, level in enumerate(self.levels)}
        self._loose: dict[object, int] | None = None

    def codes(self, levels: Sequence[str]) -> np.ndarray:
        """Each level's position, or -1 for a new one."""
        return np.array([self._exact[level] if level in self._exact else self._near(level) for level in levels], int)

    def _near(self, level: str) -> int:
        if self._loose is None:
            loose: dict[object, int] = {}
            for code, known in enumerate(self.levels):
                key = _loose_key(known)
                loose[key] = -1 if key in loose else code
            self._loose = loose
        return self._loose.get(_loose_key(level), -1)


def _loose_key(level: str) -> object:
    """Numbers match by value: pandas.read_csv turns `007` into 7 and `1` into 1.0, and a database True into 1."""
    if level.lower() in ("false", "true"):
        return int(level.lower() == "true")
    if number := re.fullmatch(r"([+-]?\d{1,100})(\.0*)?", level):
        return int(number[1])
    return float(level) if re.fullmatch(r"[+-]?\d*\.\d+", level) else level_key(level).casefold()
