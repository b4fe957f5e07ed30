"""Numbers that stand for a blank, such as -999."""

import numpy as np

_NINES = [10.0**digits - 1 for digits in range(3, 11)]
# Telling even when met once. 2**15 and 2**31 are the ends of the integer types.
CUSTOMARY = [
    *(sign * nines + sign * fraction for nines in _NINES for sign in (1, -1) for fraction in (0, 0.9, 0.99)),
    *(-99.0, -99.9, -99.99, -999.25, -(2.0**15), -(2.0**31), 2.0**31 - 1),
]
# Also ordinary values, so these must recur. Surveys code their kinds of no answer as 97, 98 and 99, or 777 and 888.
_RECURRING = [
    *(sign * (nines - less) for nines in (99, *_NINES) for sign in (1.0, -1.0) for less in (0, 1, 2)),
    *(sign * nines / 9 * digit for nines in (99, *_NINES) for sign in (1, -1) for digit in (7, 8)),
    *(99.9, 99.99, 65535.0, -9.0, -100.0, -200.0, -1000.0, -10000.0),
]
_KNOWN = np.array([*CUSTOMARY, *_RECURRING])
_SAMPLE = 5_000
_FEWEST_ROWS = 20


def find_sentinels(numbers: np.ndarray) -> tuple[float, ...]:
    """The values at either end of a column that are far outside the rest, and customary or a spike."""
    if len(numbers) < _FEWEST_ROWS:
        return ()
    ends = np.array([np.fmin.reduce(numbers), np.fmax.reduce(numbers)])
    sample = numbers[:: len(numbers) // _SAMPLE + 1]
    spikes = [end for end in ends if _is_spike(end, sample)]
    if not spikes and not (ends[:, None] == _KNOWN).any():
        return ()
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    suspect = np.isin(values, [*CUSTOMARY, *spikes]) | (np.isin(values, _RECURRING) & (counts >= 3))
    rest = values[~suspect]
    if len(rest) < 2:
        return ()
    found = []
    for side in (values < rest[0], values > rest[-1]):
        far = [
            float(value)
            for value, count in zip(values[side], counts[side], strict=True)
            if lies_far(value, rest[0], rest[-1], 2 if count > 1 else 10) and (count > 2 or len(rest) >= 10)
        ]
        # Beside two or three codes, 99 is one more code.
        found += [value for value in far if len(rest) > 3 or not 0 < value < 100]
    return tuple(found)


def lies_far(value: float, low: float, high: float, spans: float = 2) -> bool:
    """Whether it is several spans beyond the rest, or plainly negative where nothing else is."""
    if value > 0:
        return value - high > spans * (high - low) and value > 2 * high
    if value <= -99 and low >= 0:
        return True
    return low - value > (spans / 2 if value <= -99 else spans) * (high - low) and value < 2 * low


def _is_spike(value: float, sample: np.ndarray) -> bool:
    """Any whole number can serve, as 365243 does among days, if it recurs ten spans beyond a varied rest.

    A round one is more often a cap or a penalty.
    """
    same = sample == value
    if (
        abs(value) < 99
        or not np.isfinite(value)
        or value % 1
        or not value % 10
        or same.sum() < max(5, len(sample) / 100)
    ):
        return False
    rest = np.unique(sample[~same & np.isfinite(sample)])
    return len(rest) > 20 and abs(value) > 10 * np.abs(rest).max()
