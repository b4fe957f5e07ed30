"""Column names, matched as people retype them."""

import re
import unicodedata
from collections.abc import Collection


def name_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFC", name).casefold())


def find_name(wanted: str, names: Collection[str]) -> str | None:
    """The name itself, or the only one that differs from it in letter case or spacing alone."""
    if wanted in names:
        return wanted
    alike = [name for name in names if name_key(name) == name_key(wanted)]
    return alike[0] if len(alike) == 1 else None
