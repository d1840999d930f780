"""A link's fixed design: optics, electronics, turbulence model and the range of its weather."""

import math
import os
import reprlib
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from .. import _kernels, checks
from .environment import LIMITS, PARAMETERS, Changes, Environment
from .front_end import PRESETS, FrontEnd
from .settings import Settings, check_pair, check_switch, choice, number, pair, setting

FORMAT_VERSION = 1
MAX_FILE_BYTES = 1 << 16
BUILT_IN = ("paper", "uav", "led")


@dataclass(frozen=True)
class Optics(Settings):
    wavelength_m: float = number(1550e-9, 1e-7, 1e-4)
    beam_waist_m: float = number(2.0, 1e-6, 100)
    aperture_radius_m: float = number(0.1, 1e-6, 100)
    fov_half_angle_rad: float = number(0.02, 1e-7, math.pi)


@dataclass(frozen=True)
class Electronics(Settings):
    power_w: float = number(0.1, 1e-12, 1e6)
    responsivity_a_w: float = number(0.5, 1e-6, 1e6)
    noise_variance_a2: float = number(1e-10, 1e-40, 1)
    noise_bandwidth_hz: float = number(500e3, 1e-3, 1e13)


@dataclass(frozen=True)
class Turbulence(Settings):
    model: str = choice("malaga", "gamma-gamma", "lognormal", "cn2")
    alpha: float = number(8.2, 0.01, 1e9)
    beta: float = number(4.0, 0.01, 1e9)
    b0: float = number(0.1079, 0, 1e9)
    rho: float = number(0.596, 0, 1)
    omega: float = number(1.3265, 0, 1e9)
    phase: float = number(math.pi / 2, -1e3, 1e3)
    scintillation_index: float = number(0.1, 1e-9, 100)
    crosswind_m_s: float = number(5.0, 1e-3, 1e3)
    coherence_s: float | None = number(None, 1e-9, 1e6)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.malaga()

    def malaga(self) -> _kernels.Malaga:
        return _kernels.Malaga(self.alpha, self.beta, self.b0, self.rho, self.omega, self.phase)


_TURBULENCE_KEYS = {
    "malaga": {"alpha", "beta", "b0", "rho", "omega", "phase"},
    "gamma-gamma": {"alpha", "beta"},
    "lognormal": {"scintillation_index"},
    "cn2": set(),
}


@dataclass(frozen=True)
class Jitter(Settings):
    pointing_sigma_rad: float = number(0.0, 0, 1)
    pointing_bias_m: tuple[float, float] = pair(0.0, -1e4, 1e4)
    pointing_axes: tuple[float, float] = pair(1.0, 0.01, 100)
    arrival_bias_rad: tuple[float, float] = pair(0.0, -math.pi, math.pi)
    arrival_axes: tuple[float, float] = pair(1.0, 0.01, 100)
    coherence_s: float = number(5e-3, 1e-9, 1e6)


@dataclass(frozen=True)
class Slant(Settings):
    direction: str = choice("uplink", "downlink")
    station_altitude_m: float = number(0.0, 0, 1e5)
    drone_altitude_m: float = number(100.0, 0, 1e8)
    high_wind_m_s: float = number(21.0, 0, 200)


@dataclass(frozen=True)
class Factors(Settings):
    attenuation: bool = setting(True, check_switch)
    turbulence: bool = setting(True, check_switch)
    pointing: bool = setting(True, check_switch)
    arrival: bool = setting(True, check_switch)


@dataclass(frozen=True)
class Scenario:
    """The defaults are the paper's Table II."""

    name: str = "paper"
    optics: Optics = Optics()
    electronics: Electronics = Electronics()
    turbulence: Turbulence = Turbulence()
    jitter: Jitter = Jitter()
    factors: Factors = Factors()
    slant: Slant | None = None
    front_end: FrontEnd | None = None
    nominal: Environment = Environment(3000.0, 7500.0, 1.7e-14, 0.03, 3.5e-3)
    lowest: Environment = Environment(1000.0, 2000.0, 4e-15, 0.01, 2e-3)
    highest: Environment = Environment(5000.0, 13000.0, 5e-14, 0.05, 5e-3)
    cn2_values: tuple[float, ...] = (4e-15, 5e-15, 1.7e-14, 5e-14)
    """Random environments take Cn2 from these; if empty, log-uniformly from its range."""

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        return {p: (getattr(self.lowest, p), getattr(self.highest, p)) for p in PARAMETERS}

    def environment(self, values: Changes = None) -> Environment:
        return self.nominal.updated(values)

    def draw_environment(self, rng: np.random.Generator) -> Environment:
        values = {name: rng.uniform(low, high) for name, (low, high) in self.ranges.items()}
        low, high = self.ranges["cn2"]
        if self.cn2_values:
            values["cn2"] = self.cn2_values[rng.integers(len(self.cn2_values))]
        elif low > 0:
            values["cn2"] = low * (high / low) ** rng.uniform()
        return Environment(**values)

    def as_dict(self) -> dict[str, Any]:
        """The tables of a scenario file that describes this one in full."""
        tables: dict[str, Any] = {"format": FORMAT_VERSION, "name": self.name}
        for field in fields(self):
            if isinstance(group := getattr(self, field.name), Settings):
                tables[field.name] = group.as_dict()
        for key in _unused_keys(self.turbulence.model):
            del tables["turbulence"][key]
        tables["nominal"] = self.nominal.as_dict()
        tables["ranges"] = self.ranges | {"cn2_values": self.cn2_values}
        return tables


def _unused_keys(model: str) -> set[str]:
    return set().union(*_TURBULENCE_KEYS.values()) - _TURBULENCE_KEYS[model]


_GROUPS: dict[str, type[Settings]] = {
    "optics": Optics,
    "electronics": Electronics,
    "turbulence": Turbulence,
    "jitter": Jitter,
    "factors": Factors,
    "slant": Slant,
    "front_end": FrontEnd,
}


def _with_ranges(scenario: Scenario, table: dict[str, Any]) -> Scenario:
    cn2_values = table.pop("cn2_values", () if "cn2" in table else scenario.cn2_values)
    if not isinstance(cn2_values, list | tuple):
        raise ValueError(f"cn2_values must be a list of numbers, not {reprlib.repr(cn2_values)}")
    lowest, highest = {}, {}
    for name, bounds in table.items():
        checks.choice("a key", name, (*PARAMETERS, "cn2_values"))
        lowest[name], highest[name] = check_pair(name, bounds, *LIMITS[name])
        if lowest[name] > highest[name]:
            raise ValueError(f"{name} must be [lowest, highest], not {bounds}")
    return replace(
        scenario,
        lowest=scenario.lowest.updated(lowest),
        highest=scenario.highest.updated(highest),
        cn2_values=tuple(checks.number("cn2_values", v, *LIMITS["cn2"]) for v in cn2_values),
    )


def _with_table(scenario: Scenario, name: str, table: dict[str, Any]) -> Scenario:
    if name == "nominal":
        return replace(scenario, nominal=scenario.nominal.updated(table))
    if name == "ranges":
        return _with_ranges(scenario, table)
    group = getattr(scenario, name) or _GROUPS[name]()
    if name == "front_end" and "preset" in table:
        group = PRESETS[checks.choice("preset", table.pop("preset"), PRESETS)]
    group = group.updated(table)
    if isinstance(group, Turbulence) and (unused := _unused_keys(group.model) & set(table)):
        raise ValueError(f'{min(unused)} has no effect with model = "{group.model}"')
    if isinstance(group, Jitter) and group.pointing_sigma_rad:
        # The angle takes the place of the base's jitter in metres.
        steady = {"sigma_s_m": 0.0}
        scenario = _with_ranges(scenario, {"sigma_s_m": (0.0, 0.0)})
        scenario = replace(scenario, nominal=scenario.nominal.updated(steady))
    changes: dict[str, Any] = {name: group}
    return replace(scenario, **changes)


def _from_tables(tables: Mapping[str, Any], name: str) -> Scenario:
    order = (*_GROUPS, "nominal", "ranges")
    for key in tables:
        checks.choice("a top-level key", key, ("format", "name", "base", *order))
    checks.integer("format", tables.get("format", FORMAT_VERSION), 1, FORMAT_VERSION)
    base = _built_in(checks.choice("base", tables.get("base", "paper"), BUILT_IN))
    scenario = replace(base, name=str(tables.get("name", name)))
    for key in filter(tables.__contains__, order):
        try:
            if not isinstance(tables[key], Mapping):
                raise ValueError(f"must be a table, not {reprlib.repr(tables[key])}")
            scenario = _with_table(scenario, key, dict(tables[key]))
        except ValueError as error:
            raise ValueError(f"[{key}] {error}") from None
    return scenario


def _from_file(path: Path) -> Scenario:
    with path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    try:
        if len(content) > MAX_FILE_BYTES:
            raise ValueError(f"the file is over the limit of {MAX_FILE_BYTES} bytes")
        if not (tables := tomllib.loads(content.decode("utf-8-sig"))):
            raise ValueError("the file sets nothing")
        return _from_tables(tables, path.stem)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"scenario {path}: {error}") from None


@cache
def _built_in(name: str) -> Scenario:
    if name == "paper":
        return Scenario()
    return _from_file(Path(__file__).with_name("scenarios") / f"{name}.toml")


ScenarioLike = Scenario | str | os.PathLike[str] | Mapping[str, Any]


def load_scenario(source: ScenarioLike) -> Scenario:
    """A built-in name, a TOML file, or a dict with the same tables."""
    if isinstance(source, Scenario):
        return source
    if isinstance(source, Mapping):
        return _from_tables(source, "custom")
    if isinstance(source, str) and source in BUILT_IN:
        return _built_in(source)
    if isinstance(source, str | os.PathLike) and Path(source).is_file():
        return _from_file(Path(source))
    raise ValueError(
        f"scenario must be one of {', '.join(BUILT_IN)} or an existing TOML file, not {source!r}"
    )
