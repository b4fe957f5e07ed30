"""Find the numbers that stand for a blank in a table, and report them."""

from collections.abc import Mapping

import numpy as np

from schemas.columns import Finding
from schemas.errors import counted, listed
from tasks.model.parsing.sentinels import find_sentinels, lies_far


def table_sentinels(numbers: Mapping[str, np.ndarray]) -> dict[str, tuple[float, ...]]:
    """Each column's stand-ins. One that a column shows is the file's habit, and needs less evidence in the others."""
    found = {name: find_sentinels(values) for name, values in numbers.items()}
    shared = sorted({value for values in found.values() for value in values if not -99 < value < 999})
    for name, values in numbers.items() if shared else ():
        rest = values[np.isfinite(values) & ~np.isin(values, [*shared, *found[name]])]
        if len(rest):
            low, high = rest.min(), rest.max()
            more = [value for value in shared if lies_far(value, low, high, 0.5 if value in values else 10)]
            found[name] = tuple(sorted({*found[name], *more}))
    return {name: values for name, values in found.items() if values}


def sentinel_findings(numbers: Mapping[str, np.ndarray], sentinels: Mapping[str, tuple[float, ...]]) -> list[Finding]:
    findings = []
    for name, values in sentinels.items():
        if len(held := numbers[name][np.isin(numbers[name], values)]):
            shown = listed(f"{value:.15g}" for value in np.unique(held)).replace("'", "")
            message = (
                f"{name!r} holds {shown} in {counted(len(held), 'row')}, far outside its other values. "
                "Read as blank; --keep-sentinels keeps it."
            )
            findings.append(Finding("sentinel", name, message))
    return findings
