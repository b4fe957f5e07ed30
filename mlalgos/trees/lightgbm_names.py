"""The names of LightGBM's parameters. Most have several, and it ignores one that it does not know."""

import ctypes
import json
from collections.abc import Iterable
from functools import cache

# Foldwise sets these from the table, and runs one fit on one core.
_RESERVED = ("num_class", "categorical_feature", "num_threads", "verbosity")
_SCIKIT_LEARN_ONLY = ("class_weight", "importance_type", "n_jobs")


@cache
def main_names() -> dict[str, str]:
    """Each name and alias, with the parameter's main name. Only the C interface lists them."""
    from lightgbm.basic import _LIB

    text = ctypes.create_string_buffer(1 << 20)
    _LIB.LGBM_DumpParamAliases(ctypes.c_int64(len(text)), ctypes.byref(ctypes.c_int64()), text)
    return {name: main for main, aliases in json.loads(text.value).items() for name in (main, *aliases)}


def settable_names() -> list[str]:
    return [*(name for name, main in main_names().items() if main not in _RESERVED), *_SCIKIT_LEARN_ONLY]


def names_an_objective(params: Iterable[str]) -> bool:
    return any(main_names().get(name) == "objective" for name in params)
