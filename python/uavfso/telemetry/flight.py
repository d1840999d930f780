"""From a vehicle's positions and attitudes to the link's distance and jitter."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .. import checks
from .series import Series

FIX_3D = 3  # the lowest GPS status that includes an altitude, in every format
_MIN_TILT_SAMPLES = 3
_WHOLE_WINDOW_S = 0.65
_STRAY_S = 60.0
_CUT = "; the log was cut short in the middle of a record"
_EARTH_RADIUS_M = 6378137.0  # WGS 84
_ECCENTRICITY_SQUARED = 6.69437999014e-3


class Fix(NamedTuple):
    """A 3D GPS fix, with its altitude above sea level."""

    time_s: float
    latitude_deg: float
    longitude_deg: float
    altitude_m: float

    @property
    def plausible(self) -> bool:
        on_earth = abs(self.latitude_deg) <= 90 and abs(self.longitude_deg) <= 180
        unset = self.latitude_deg == 0 and self.longitude_deg == 0
        return on_earth and not unset and -1e3 < self.altitude_m < 1e5


class Attitude(NamedTuple):
    """`resets` counts reboots and estimator resets, across which angles are not comparable."""

    time_s: float
    roll_rad: float
    pitch_rad: float
    resets: int = 0

    @property
    def plausible(self) -> bool:
        return abs(self.roll_rad) <= 2 * np.pi and abs(self.pitch_rad) <= 2 * np.pi


@dataclass
class Flight:
    """A log's contents on one clock, whose zero is at Unix time `clock_utc` if that is known."""

    fixes: list[Fix] = field(default_factory=list)
    attitudes: list[Attitude] = field(default_factory=list)
    clock_utc: float | None = None
    cut: bool = False
    first_window_s: float = 0.0

    def window(self, times_s: np.ndarray) -> np.ndarray:
        """Which one-second window of tilt each time is in."""
        return np.floor(times_s - self.first_window_s)


@dataclass(frozen=True)
class FlightModel:
    """Where the ground station stands, and how much of the airframe's tilt reaches the link.

    The station is at `ground_station` (latitude and longitude in degrees, metres above sea level),
    or else at the first fix, and is then moved by `station_offset_m` (east, north, up).

        sigma_a = tilt / gimbal_rejection
        sigma_s = distance * sigma_a / steering_rejection
    """

    ground_station: tuple[float, float, float] | None = None
    station_offset_m: tuple[float, float, float] = (0.0, 0.0, 0.0)
    gimbal_rejection: float = 10.0
    steering_rejection: float = 100.0

    def __post_init__(self) -> None:
        checks.number("gimbal_rejection", self.gimbal_rejection, 1, 1e9)
        checks.number("steering_rejection", self.steering_rejection, 1, 1e9)
        offsets = dict.fromkeys(("east", "north", "up"), 1e6)
        _check_triple("station_offset_m", self.station_offset_m, offsets)
        if self.ground_station is not None:
            position = {"latitude": 90, "longitude": 180, "altitude": 1e5}
            _check_triple("ground_station", self.ground_station, position)

    def geometry(self, fixes: np.ndarray, first: Fix) -> dict[str, np.ndarray]:
        """Slant distance, ground range and height above the station, for rows of `Fix`."""
        station = np.array(first[1:] if self.ground_station is None else self.ground_station)
        east, north, up = (_east_north_up(fixes[:, 1:], station) - self.station_offset_m).T
        ground_range = np.hypot(east, north)
        return {
            "distance_m": np.hypot(ground_range, up),
            "ground_range_m": ground_range,
            "height_m": fixes[:, 3] - station[2] - self.station_offset_m[2],
        }

    def jitter(self, tilt_rad: np.ndarray, distance_m: np.ndarray) -> dict[str, np.ndarray]:
        sigma_a = tilt_rad / self.gimbal_rejection
        sigma_s = distance_m * sigma_a / self.steering_rejection
        return {"sigma_a_rad": sigma_a, "sigma_s_m": sigma_s, "tilt_rad": tilt_rad}

    def series(self, name: str, flight: Flight) -> Series:
        """One row for each fix, and for the first attitude of each second and the last of all."""
        fixes, attitudes = _usable(flight.fixes), _usable(flight.attitudes)
        if not len(fixes) and not len(attitudes):
            raise ValueError(f"{name} holds no attitude and no 3D GPS fix{_CUT * flight.cut}")
        seconds, firsts = np.unique(flight.window(attitudes[:, 0]), return_index=True)
        times = np.unique(np.r_[fixes[:, 0], attitudes[firsts, 0], attitudes[-1:, 0]])
        notes = [f"read {times[-1] - times[0]:.1f} s{_CUT}"] if flight.cut else []
        columns = {}
        if len(fixes):
            for key, values in self.geometry(fixes, Fix(*fixes[0])).items():
                columns[key] = np.interp(times, fixes[:, 0], values, left=np.nan)
            if self.ground_station is None and not any(self.station_offset_m):
                notes.append("no ground station was given, so it is put at the first GPS fix")
        else:
            notes.append("no 3D GPS fix, so distance and pointing jitter are unknown")
        if len(attitudes):
            tilts = dict(zip(seconds, map(tilt, np.split(attitudes, firsts[1:])), strict=True))
            if len(seconds) > 1 and attitudes[-1, 0] - attitudes[firsts[-1], 0] < _WHOLE_WINDOW_S:
                del tilts[seconds[-1]]  # a short window would understate the motion
            tilt_rad = np.array([tilts.get(each, np.nan) for each in flight.window(times)])
            columns |= self.jitter(tilt_rad, columns.get("distance_m", np.array(np.nan)))
        else:
            notes.append("no attitude, so jitter is unknown")
        start_utc = None if flight.clock_utc is None else flight.clock_utc + times[0]
        return Series(name, "flight", times - times[0], columns, start_utc, notes)


def tilt(attitudes: np.ndarray) -> float:
    """sqrt((var roll + var pitch) / 2) over rows of `Attitude`; NaN if they are too few."""
    squares, count = 0.0, 0
    for run in np.split(attitudes, np.flatnonzero(np.diff(attitudes[:, 3])) + 1):
        if len(run) >= _MIN_TILT_SAMPLES:
            squares += len(run) * np.unwrap(run[:, 1:3], axis=0).var(axis=0).mean()
            count += len(run)
    return float(np.sqrt(squares / count)) if count else np.nan


def _usable(records: list[Fix] | list[Attitude]) -> np.ndarray:
    """Plausible records in time order, without those whose time is far from both neighbours'."""
    rows = np.array([each for each in records if each.plausible], dtype=float).reshape(-1, 4)
    rows = rows[np.isfinite(rows[:, 0])]
    near = np.abs(np.diff(rows[:, 0])) < _STRAY_S
    if near.any():
        rows = rows[np.r_[False, near] | np.r_[near, False]]
    return rows[np.argsort(rows[:, 0], kind="stable")]


def _east_north_up(positions: np.ndarray, origin: np.ndarray) -> np.ndarray:
    latitude, longitude = np.radians(origin[:2])
    east = np.array([-np.sin(longitude), np.cos(longitude), 0])
    up = np.array([*np.cos(latitude) * np.array([east[1], -east[0]]), np.sin(latitude)])
    axes = np.column_stack([east, np.cross(up, east), up])
    return (_earth_centred(positions) - _earth_centred(origin)) @ axes


def _earth_centred(positions: np.ndarray) -> np.ndarray:
    latitude, longitude = np.radians(positions.T[:2])
    altitude = positions.T[2]
    normal = _EARTH_RADIUS_M / np.sqrt(1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2)
    from_axis = (normal + altitude) * np.cos(latitude)
    z = (normal * (1 - _ECCENTRICITY_SQUARED) + altitude) * np.sin(latitude)
    return np.stack([from_axis * np.cos(longitude), from_axis * np.sin(longitude), z], axis=-1)


def _check_triple(name: str, values: tuple[float, ...], limits: dict[str, float]) -> None:
    if np.shape(values) != (3,):
        raise ValueError(f"{name} must be three numbers: {', '.join(limits)}")
    for value, (part, limit) in zip(values, limits.items(), strict=True):
        checks.number(f"the {part} of {name}", value, -limit, limit)
