"""What may stand before and after a number. A new spelling is one entry in these tables."""

import re
from dataclasses import dataclass
from functools import lru_cache

from tasks.model.parsing.cells import ALL_BLANKS

_DAY = 86_400.0
# For each dimension: a unit's spellings, in lower case and without spaces or full stops, and its size.
_DIMENSIONS: dict[str, dict[str, float]] = {
    "length": {
        "mm millimeter millimetre 毫米": 1e-3,
        "cm centimeter centimetre 厘米": 1e-2,
        "m meter metre 米": 1,
        "km kms kilometer kilometre 公里 千米": 1e3,
        'in inch inches " ″ ” 英寸': 0.0254,
        "ft foot feet '": 0.3048,
        "yd yard": 0.9144,
        "mi mile": 1609.344,
    },
    "area": {
        "m2 m^2 sqm sqmeter sqmetre qm 平米 平方米 平": 1,
        "sqft ft2 sqfeet squarefeet": 0.3048**2,
        "sqyd sqyard sqyrd": 0.9144**2,
        "acre": 4046.8564224,
        "ha hectare": 1e4,
        "km2 sqkm": 1e6,
    },
    "volume": {"ml cc cm3 ccm 毫升": 1e-3, "cl": 1e-2, "dl": 0.1, "l ltr liter litre 升": 1, "m3": 1e3},
    "mass": {
        "μg ug mcg": 1e-9,
        "mg": 1e-6,
        "g gm gr gram 克": 1e-3,
        "kg kgs kilo kilogram 公斤 千克": 1,
        "t tonne 吨": 1e3,
        "oz ounce": 0.028349523125,
        "lb lbs pound": 0.45359237,
    },
    "time": {
        "ms msec millisecond": 1e-3,
        "s sec second 秒": 1,
        "min m minute 分钟": 60,
        "h hr hrs hour 小时": 3600,
        "d day 天": _DAY,
        "wk wks w week 周": 7 * _DAY,
        "month mo mon mth 个月": 365.25 * _DAY / 12,
        "year y yr yrs yearold yearsold 年 岁": 365.25 * _DAY,
    },
    "data": {
        "byte": 1,
        "kb kib": 2**10,
        "mb mib": 2**20,
        "gb gib": 2**30,
        "tb tib": 2**40,
    },
    "power": {"w watt": 1, "kw": 1e3, "hp bhp": 745.69987, "ps cv": 735.49875},
    "energy": {"wh": 3.6, "kwh": 3600, "kj": 1, "kcal": 4.184},
    "frequency": {"hz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9},
    "speed": {"km/h kmh kph kmph": 1, "mph": 1.609344, "m/s": 3.6, "knot kt kts": 1.852},
    "pressure": {"pa": 1, "hpa mbar": 100, "kpa": 1e3, "bar": 1e5, "psi": 6894.757, "mmhg": 133.3224},
    "torque": {"nm": 1, "kgm": 9.80665},
    "economy": {"kmpl km/l": 1},
    "concentration": {
        "g/dl": 10,
        "g/l mg/ml": 1,
        "mg/dl": 1e-2,
        "mg/l μg/ml ug/ml": 1e-3,
        "μg/dl ug/dl": 1e-5,
        "μg/l ug/l ng/ml mg/m3": 1e-6,
        "ng/l pg/ml μg/m3 ug/m3": 1e-9,
    },
    "molarity": {"mol/l": 1, "mmol/l": 1e-3, "μmol/l umol/l": 1e-6, "nmol/l": 1e-9, "pmol/l": 1e-12},
    "parts": {"ppm": 1, "ppb": 1e-3},
    "voltage": {"v volt": 1, "kv": 1e3},
    "charge": {"mah": 1, "ah": 1e3},
    "pixels": {"px pixel": 1, "mp megapixel": 1e6},
    **{name: {name: 1} for name in ("mpg", "rpm", "bpm", "fps", "dpi", "db")},
    # These differ by more than a factor, so they are never converted.
    "celsius": {"°c oc celsius": 1},
    "fahrenheit": {"°f fahrenheit": 1},
}
_CURRENCIES = (
    *("$ usd us$ dollar", "€ eur euro", "£ gbp", "¥ 元 円 cny rmb jpy yuan yen", "₹ rs inr rupee", "R$ brl"),
    *("CHF", "₩ krw 원", "₽ rub руб", "zł pln", "₺ tl try", "kr sek nok dkk", "Kč czk", "A$ aud", "C$ cad"),
    *("Rp idr", "₱ php", "₦ ngn", "฿ thb", "₫ vnd", "AED", "PKR", "ZAR", "MXN", "HK$ hkd", "S$ sgd", "NZ$ nzd"),
)
_MAGNITUDES = {
    "k thousand tsd 千": 1e3,
    "万 萬": 1e4,
    "lakh lakhs lac lacs": 1e5,
    "m mn mln mio mil million millions 百万": 1e6,
    "cr crore crores 千万": 1e7,
    "亿 億": 1e8,
    "b bn mrd billion billions": 1e9,
    "trillion": 1e12,
}
# The bound is taken for the value.
_BOUND_BEFORE = re.compile(
    r"(?i)^(?:[<>]=?|[≤≥~≈约]|(?:less|more|greater) than|under|over|below|above|up to|about|approx\.?|ca\.?) *"
)
_BOUND_AFTER = re.compile(r"(?i)^\+| *(?:\+|(?:or|and) (?:more|less|over|under|up|above|below)|以上|以下)$")
_HAN = re.compile("[\u3400-\u9fff]+:?")


@dataclass(frozen=True)
class Unit:
    name: str
    dimension: str
    size: float = 1


_UNITS: dict[str, list[Unit]] = {}
for _dimension, _sizes in _DIMENSIONS.items():
    for _spellings, _size in _sizes.items():
        for _spelling in _spellings.split():
            _UNITS.setdefault(_spelling, []).append(Unit(_spellings.split()[0], _dimension, _size))
_MONEY = {one.lower(): spellings.split()[0] for spellings in _CURRENCIES for one in spellings.split()}
_SCALES = {one: size for spellings, size in _MAGNITUDES.items() for one in spellings.split()}


@dataclass(frozen=True)
class Affix:
    """What the text around a number says."""

    unit: str = ""  # as `unit_name` gives it
    scale: float = 1
    letter: float | None = None  # the magnitude that a lone letter may be, as in `3B`; `unit` is then its other meaning
    bound: bool = False
    multiplied: bool = False
    brief: bool = False  # one letter that touches the number, as in `4G`
    form: str = ""  # the entry of `COMPOUNDS` that read the cell


def _key(spelling: str) -> str:
    key = re.sub(r"[ .]", "", spelling.lower())
    return key[:-1] if key not in _UNITS and len(key) > 3 and key.endswith("s") else key


def unit_name(spelling: str) -> str:
    """One name for all the spellings of a unit. A short unknown one keeps its case, since `mW` is not `MW`."""
    key = _key(spelling)
    if key in _MONEY:
        return _MONEY[key]
    if meanings := _UNITS.get(key):
        return meanings[0].name
    return spelling if len(spelling) <= 3 else key


def is_currency(name: str) -> bool:
    return name.lower() in _MONEY


def is_known(name: str) -> bool:
    return name in _UNITS or is_currency(name)


def conversion(source: str, target: str) -> float | None:
    """What to multiply by; None for units of different things. The target says whether `m` is metres or minutes."""
    if source == target:
        return 1
    for wanted in _UNITS.get(target, [])[:1]:
        for unit in _UNITS.get(source, []):
            if unit.dimension == wanted.dimension:
                return unit.size / wanted.size
    return None


@lru_cache(4096)
def read_affix(before: str, after: str) -> Affix | None:
    """None where the text makes the cell a code, as in `V45`."""
    before, bounds = _BOUND_BEFORE.subn("", before.strip())
    attached = not after.startswith(" ")
    after, more = _BOUND_AFTER.subn("", after.strip().removesuffix("/-").removesuffix(",-"))
    bound, sign = bool(bounds or more), -1 if "-" in before else 1
    before, after = re.sub(r"^[+-]|[+-]$", "", before).strip(), after.strip()
    currency = _MONEY.get(_key(before), "")
    # Chinese listings repeat the column's name before the amount.
    if before and not currency and not (_HAN.fullmatch(before) and after):
        return None
    if after == "%":
        return Affix(currency, sign / 100, bound=bound)

    scale, rest = _magnitude(after)
    if len(after) == 1 and after.isascii() and scale != 1 and not currency:
        return Affix("m" if after == "m" else "", sign, letter=scale, bound=bound)
    unit = unit_name(rest)
    if rest and not is_known(unit) and not _could_be_unit(rest, attached and rest == after):
        return None
    if currency and unit not in ("", currency):
        if is_currency(unit):  # `$5 CAD`
            currency = ""
        unit = f"{currency} {unit}".strip()
    brief = attached and len(after) == 1 and after.isascii() and after.isalpha() and not currency
    return Affix(unit or currency, sign * scale, bound=bound, multiplied=scale != 1, brief=brief)


def _magnitude(after: str) -> tuple[float, str]:
    """The magnitude that the text starts with, and what follows it."""
    found = re.match(r"[A-Za-z]+\.?|[百千]?[万萬]|[千亿億]", after)
    is_unit = len(after) > 1 and _key(after) in _UNITS
    if found and not is_unit and (scale := _SCALES.get(found[0].lower().rstrip("."))):
        rest = after[found.end() :].strip().removeprefix("+").strip()
        # In `m/s2` the letter is part of a unit.
        if len(found[0]) > 1 or not found[0].isascii() or not rest or is_currency(rest) or after[1] == " ":
            return scale, rest
    return 1, after


def _could_be_unit(text: str, attached: bool) -> bool:
    """Letters that touch the number make a code, as in `4WD`, `12A` or `3rd`, unless they spell a word."""
    if re.search(r"^\.|_", text):  # a file's name
        return False
    if len(text) > 20 or len(text.split()) > 2 or text.lower() in (*ALL_BLANKS, "am", "pm"):
        return False
    if not re.fullmatch(r"[^\d,;:()@+&-]+(?:/[^\W_]+|\^?[23])?", text) or not re.search(r"[^\W\d_]|[°★]", text):
        return False
    return not (attached and text.isascii()) or bool(re.search(r"[a-z]{3}|[a-z][A-Z]|/", text))
