"""Attenuation, and the strength of turbulence along the path."""

import math
from typing import Any, NamedTuple

import numpy as np

from .environment import Environment
from .scenario import Slant


def kim_exponent(visibility_m: float) -> float:
    km = visibility_m / 1e3
    if km > 50:
        return 1.6
    if km >= 6:
        return 1.3
    return 0.16 * km + 0.34 if km >= 1 else max(0.0, km - 0.5)


def optical_depth(environment: Environment, wavelength_m: float) -> float:
    """-ln of the transmittance, by Kim's model."""
    colour = (wavelength_m / 550e-9) ** -kim_exponent(environment.visibility_m)
    return 3.91 * colour * environment.distance_m / environment.visibility_m


def hufnagel_valley(altitude_m: Any, wind_m_s: Any = 21.0, ground_cn2: Any = 1.7e-14) -> Any:
    """Cn2 at a height above ground. `wind_m_s` is the RMS wind at 5 to 20 km."""
    tropopause = 0.00594 * (wind_m_s / 27) ** 2 * (1e-5 * altitude_m) ** 10
    return (
        tropopause * np.exp(-altitude_m / 1000)
        + 2.7e-16 * np.exp(-altitude_m / 1500)
        + ground_cn2 * np.exp(-altitude_m / 100)
    )


class PathCn2(NamedTuple):
    """The uniform Cn2 that would do to a spherical wave what the real profile does."""

    scintillation: float
    beam_spread: float


# Crowded toward the station, since the surface layer may be a tiny part of a long path.
_FROM_STATION = np.linspace(0, 1, 801) ** 4
_SHARES = np.gradient(_FROM_STATION)


def path_cn2(environment: Environment, slant: Slant | None) -> PathCn2:
    if slant is None:
        return PathCn2(environment.cn2, environment.cn2)
    rise = slant.drone_altitude_m - slant.station_altitude_m
    rise = math.copysign(min(abs(rise), environment.distance_m), rise)
    altitudes = slant.station_altitude_m + rise * _FROM_STATION
    profile = hufnagel_valley(altitudes, slant.high_wind_m_s, environment.cn2)
    to_receiver = 1 - _FROM_STATION if slant.direction == "uplink" else _FROM_STATION
    mid_path = (to_receiver * (1 - to_receiver)) ** (5 / 6)
    return PathCn2(
        scintillation=float(np.average(profile, weights=_SHARES * mid_path)),
        beam_spread=float(np.average(profile, weights=_SHARES * to_receiver ** (5 / 3))),
    )


def rytov_variance(cn2: float, wavelength_m: float, distance_m: float) -> float:
    """Of a plane wave."""
    return 1.23 * cn2 * (2 * math.pi / wavelength_m) ** (7 / 6) * distance_m ** (11 / 6)


def coherence_length(cn2: float, wavelength_m: float, distance_m: float) -> float:
    strength = 0.55 * cn2 * (2 * math.pi / wavelength_m) ** 2 * distance_m
    return strength ** (-3 / 5) if strength else math.inf
