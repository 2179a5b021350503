"""Units as people write them in headers, and their way to SI."""

import math
import re
import unicodedata
from typing import NamedTuple


class Unit(NamedTuple):
    si: str
    scale: float  # a value times this is in the SI unit


_DEGREE = math.pi / 180
_TURN = 2 * math.pi
_GRAVITY = 9.80665
_KILOGRAM_CENTIMETRE = _GRAVITY / 100

# Magnetic fields stay in µT and temperatures in °C, as every sensor's data sheet has them.
_SPELLINGS: dict[str, dict[float, str]] = {
    "s": {
        1: "s sec secs second seconds",
        1e-3: "ms msec millis millisecond milliseconds",
        1e-6: "us usec micros microsecond microseconds",
        1e-9: "ns nsec nanosecond nanoseconds",
        60: "min minute minutes",
        3600: "h hour hours",
    },
    "rad": {
        1: "rad rads radian radians",
        1e-3: "mrad",
        _DEGREE: "° deg degs degree degrees",
        _TURN: "rev revs turn turns",
    },
    "m": {
        1: "m meter meters metre metres",
        1e-2: "cm",
        1e-3: "mm",
        0.0254: "in inch inches",
        0.3048: "ft",
    },
    "rad/s": {_DEGREE: "dps", _DEGREE / 1000: "mdps", _TURN / 60: "rpm"},
    "m/s²": {_GRAVITY: "g", _GRAVITY / 1000: "mg"},
    "µT": {1: "ut microtesla", 1e-3: "nt", 1e3: "mt", 1e6: "tesla", 100: "gauss", 0.1: "mgauss"},
    "N·m": {1: "nm", 1e-3: "mnm nmm", 1e-2: "ncm", _KILOGRAM_CENTIMETRE: "kgcm kgfcm"},
    "N": {1: "n newton newtons"},
    "kg": {1: "kg"},
    "V": {1: "v volt volts", 1e-3: "mv"},
    "A": {1: "a amp amps", 1e-3: "ma"},
    "Hz": {1: "hz"},
    "°C": {1: "°c degc"},
}
_UNITS = {
    spelling: Unit(si, scale)
    for si, scales in _SPELLINGS.items()
    for scale, spellings in scales.items()
    for spelling in spellings.split()
}
# These letters mean something else for a field or a mass; the column's name tells which.
_BY_QUANTITY = (
    (
        re.compile(r"mag|(^|[\W_])[mb]_?[xyz]$", re.I),
        {"g": _UNITS["gauss"], "mg": _UNITS["mgauss"], "t": _UNITS["tesla"]},
    ),
    (re.compile(r"mass$|weight|load", re.I), {"g": Unit("kg", 1e-3), "mg": Unit("kg", 1e-6)}),
)

_BRACKETED = re.compile(r"(.*?)[\s_]*(?:\(([^()]*)\)|\[([^\[\]]*)\])")
_AFTER_A_WORD = re.compile(r"(.+?)(?:\s*/\s*|,\s*|\s+in\s+)(.+)", re.I)
# A bare suffix counts only where it cannot be part of a name: `leg_a` is not in amperes.
_SUFFIX = re.compile(
    r"(.+?)(?:[\s_.]+|(?=°))((?:°|deg|degrees|rad|radians)(?:[/_]s)?|dps|rpm|mm|cm|[muµμn]s|seconds)",
    re.I,
)
_SECONDS_SUFFIX = re.compile(r"(t|time|timestamp|elapsed)[\s_]+(s|sec|secs)", re.I)


def find_unit(text: str, column: str = "") -> Unit | None:
    """The unit that `text` spells, in any letter case, if it is a known one."""
    spelling = unicodedata.normalize("NFKC", text.replace("º", "°")).casefold().replace("μ", "u")
    spelling = re.sub(r"[\s·⋅*^.-]", "", spelling.replace("_", "/")).replace("/s/s", "/s2")
    for quantity, units in _BY_QUANTITY:
        if spelling in units and quantity.search(column):
            return units[spelling]
    above, slash, below = spelling.partition("/")
    if not slash:
        return _UNITS.get(spelling)
    top, bottom = _UNITS.get(above), _UNITS.get(below.removesuffix("2"))
    if not (top and bottom and top.si in ("rad", "m") and bottom.si == "s"):
        return None
    if below.endswith("2"):
        return Unit(f"{top.si}/s²", top.scale / bottom.scale**2)
    return Unit(f"{top.si}/s", top.scale / bottom.scale)


def split_header(header: str) -> tuple[str, Unit | None]:
    """A header's name and unit. What is no known unit stays in the name, so it is not lost."""
    for pattern in (_BRACKETED, _SUFFIX, _SECONDS_SUFFIX, _AFTER_A_WORD):
        found = pattern.fullmatch(header)
        if found and found[1] and (unit := find_unit(found[found.lastindex or 0], found[1])):
            return found[1].rstrip(" /,"), unit
    return header, None
