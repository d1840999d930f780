"""What a column's header says: which quantity it holds, and in which unit."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

Unit = float | Callable[[np.ndarray], np.ndarray] | str
"""A factor to SI, a conversion, or for dates the order of their parts."""


def _units(spellings: Mapping[str, Unit]) -> dict[str, Unit]:
    return {word: unit for words, unit in spellings.items() for word in words.split()}


@dataclass(frozen=True)
class Quantity:
    """`names` matches a whole header less its unit, in the form that `squash` gives.

    `example` is a unit to suggest. An `optional` column is passed over when its unit is unclear.
    """

    names: str
    units: Mapping[str, Unit]
    example: str
    optional: bool = False


_LENGTHS = _units(
    {
        "m meter meters metre metres": 1.0,
        "km kilometer kilometers kilometre kilometres": 1e3,
        "cm": 1e-2,
        "mm": 1e-3,
        "ft feet": 0.3048,
        "mi sm mile miles": 1609.344,
        "nmi": 1852.0,
    }
)
_ANGLES = _units(
    {
        "rad radian radians": 1.0,
        "mrad milliradians": 1e-3,
        "urad microradians": 1e-6,
        "deg degree degrees": math.pi / 180,
        "arcsec": math.pi / 180 / 3600,
    }
)
_SPEEDS = _units(
    {"ms mps": 1.0, "kmh kph": 1 / 3.6, "kt kts kn knots": 1852 / 3600, "mph": 0.44704}
)
_TIMES = _units(
    {
        "s sec secs second seconds": 1.0,
        "ms msec milliseconds": 1e-3,
        "us usec microseconds": 1e-6,
        "ns": 1e-9,
        "min minutes": 60.0,
        "h hr hours": 3600.0,
        "d days": 86400.0,
        "dmy ddmmyyyy ddmmyyyyhhmm ddmmyyyyhhmmss": "dmy",
        "mdy mmddyyyy mmddyyyyhhmm mmddyyyyhhmmss": "mdy",
        "ymd yyyymmdd yyyymmddhhmm yyyymmddhhmmss": "ymd",
    }
) | dict.fromkeys(["", "utc", "gmt", "z", "local", "iso", "iso8601", "hhmmss"], "")
_GAINS = _units(
    {
        "linear lin au w v": 1.0,
        "mw mv": 1e-3,
        "uw": 1e-6,
        "percent": 1e-2,
        "db": lambda values: 10 ** (values / 10),
        "dbm": lambda values: 10 ** (values / 10 - 3),
    }
)

# A bare T is as often a temperature, so it counts only alone or with a unit of seconds.
TIME = Quantity(
    r"(elapsed|unix|epoch|mission|flight|utc)?time(stamp)?|date(time)?|elapsed|valid|utc|epoch"
    r"|t(?=(s|sec|ms|us)?$)|(?=seconds$)",
    _TIMES,
    "s",
)
ENVIRONMENT = {
    "distance_m": Quantity(r"(link|slant)?(distance|dist|range)|(link|path)length", _LENGTHS, "m"),
    "visibility_m": Quantity(r"visibility|visib|vis|vsby|mor", _LENGTHS, "km"),
    "cn2": Quantity(
        r"cn2|cnsquared|(?=log10cn2$)",
        _units({"m23": 1.0, "log10 log10cn2": lambda values: 10**values}) | {"": 1.0},
        "1e-15",
    ),
    "sigma_s_m": Quantity(r"sigmas|pointing(jitter|error)", _LENGTHS, "cm"),
    "sigma_a_rad": Quantity(r"sigmaa|(angular|angle|aoa)jitter|sigmaaoa", _ANGLES, "mrad"),
    "height_m": Quantity(r"height(agl)?|(altitude|alt)?agl", _LENGTHS, "m", optional=True),
    "wind_m_s": Quantity(r"wind(speed)?|wspd", _SPEEDS, "m/s", optional=True),
}
GAIN = Quantity(
    r"(channel|optical|normali[sz]ed)?(gain|intensity|irradiance)|h|transmittance|voltage"
    r"|(rx|received|optical)?power(?=.)",
    _GAINS | {"": 1.0},
    "linear",
)

_QUALIFIER = re.compile(r"^(at)?\d+m|^(avg|mean)|(avg|mean)$")  # such as a sensor's height
_BRACKET = re.compile(r"(?<!log10)[(\[{（]", re.IGNORECASE)
_SYMBOLS = str.maketrans({"μ": "u", "σ": "sigma", "°": "deg", "%": "percent", "\ufffd": "?"})


def squash(text: str) -> str:
    """Only the letters and digits, so that case, spacing and brackets do not matter."""
    plain = unicodedata.normalize("NFKC", text).casefold().translate(_SYMBOLS)
    return re.sub(r"[^\w?]|_", "", plain)


def is_unit(text: str) -> bool:
    quantities = (TIME, GAIN, *ENVIRONMENT.values())
    return bool(squash(text)) and any(squash(text) in each.units for each in quantities)


@dataclass(frozen=True)
class Column:
    """`unit` is None when the header leaves it open or names one that is not known."""

    index: int
    header: str
    unit: Unit | None

    def to_si(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return self.unit(values) if callable(self.unit) else values * self.unit


def recognise(quantity: Quantity, headers: Sequence[str]) -> list[Column]:
    """The columns whose headers name `quantity`."""
    found = []
    for index, header in enumerate(headers):
        name, *bracketed = map(squash, _BRACKET.split(header))
        match = re.match(quantity.names, name + "".join(dict.fromkeys(bracketed)))
        if not match or not name:
            continue
        suffix = name[match.end() :]
        if quantity is not TIME:
            suffix = _QUALIFIER.sub("", suffix)
        if suffix and suffix not in quantity.units:
            continue  # another quantity, such as visibility_flag
        # A header may state its unit twice, as in "distance_m (m)"; the two must then agree.
        units = {quantity.units.get(each) for each in filter(None, [suffix, *bracketed])}
        units = units or {quantity.units.get("")}
        found.append(Column(index, header, units.pop() if len(units) == 1 else None))
    return found


def named(quantity: Quantity, headers: Sequence[str], choice: str) -> list[Column]:
    """The columns that HEADER[:UNIT] picks. The unit may also be a factor to SI, such as 1e-15."""
    header, _, unit = choice.rpartition(":")
    for wanted, spelling in ((header, unit), (choice, "")):
        indices = [i for i, each in enumerate(headers) if each and squash(each) == squash(wanted)]
        if indices and squash(wanted):
            return [Column(i, headers[i], _unit(quantity, headers[i], spelling)) for i in indices]
    return []


def _unit(quantity: Quantity, header: str, spelling: str) -> Unit | None:
    if not spelling:
        if known := recognise(quantity, [header]):
            return known[0].unit
        bracketed = re.search(r"[(\[](.*)", header)
        return quantity.units.get(squash(bracketed[1]) if bracketed else "")
    if squash(spelling) in quantity.units:
        return quantity.units[squash(spelling)]
    if re.fullmatch(r"(?=.*[1-9])\d+\.?\d*(e[-+]?\d\d?)?", spelling, re.IGNORECASE):
        return float(spelling)
    known_units = ", ".join(filter(None, quantity.units))
    raise ValueError(f"{spelling!r} is not a unit for {header!r}; use a factor or {known_units}")
