"""The words of a text, in any script."""

import re
import unicodedata
from functools import cache

# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+")
_ASCII_WORD = re.compile(r"\w+(?:'\w+)?|[$!?]")


@cache
def _word() -> re.Pattern[str]:
    """To Python, the vowel signs of Hindi, Tamil or Arabic are no part of a word. Nor are the joiners."""
    marks = "".join(chr(code) for code in range(0x300, 0x2000) if unicodedata.category(chr(code))[0] == "M")
    return re.compile(rf"[\w{marks}\u200c\u200d]+(?:'\w+)?|[$€£!?\u2600-\u27bf\U0001f300-\U0001faff]")


def split_words(text: str) -> list[str]:
    """Without spaces, each character and each pair of them counts as a word."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    text = unicodedata.normalize("NFC", text).lower().replace("\u2019", "'")
    words = _word().findall(_UNSPACED.sub(" ", text))
    for run in _UNSPACED.findall(text):
        words += [*run, *(run[start : start + 2] for start in range(len(run) - 1))]
    return words


def count_words(text: str) -> float:
    """Without spaces, a word has about two characters."""
    return len(_UNSPACED.sub(" ", text).split()) + sum(map(len, _UNSPACED.findall(text))) / 2
