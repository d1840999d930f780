"""Visibility and wind from METAR and SPECI reports."""

import re
import warnings
from pathlib import Path

import numpy as np

from .inputs import optional_library, read_text
from .series import Series

_REPORT = re.compile(
    r"\b[A-Z][A-Z0-9]{3}\s+(?P<day>[0-3]\d)(?P<hour>[0-2]\d)(?P<minute>[0-5]\d)Z\b", re.IGNORECASE
)
_END = re.compile(r'[=",;]|\n(?![ \t]+\S)')  # an indented line continues a report
_NOT_OBSERVED = re.compile(r" (RMK|TEMPO|BECMG|NOSIG|INTER|FM\d{4,6}|PROB\d\d)\b")
_FORECAST = re.compile(r" \d{4}/\d{4} ")
_MISSING_VISIBILITY = re.compile(r" ////(SM|NDV|[NSEW]{1,2})?(?= )")
_MAX_REPORT_CHARACTERS = 1000
_LOWEST_REPORTED_M = 50.0  # 0000 means less than this
_DAY_S = 86400


def holds_metar(text: str) -> bool:
    return _REPORT.search(text) is not None


def read_metar(path: Path) -> Series:
    """One row a report. A bound such as M1/4SM or 9999 is read as the bound itself."""
    text = read_text(path).upper()
    starts = list(_REPORT.finditer(text))
    times, readings, stations, skipped = [], [], set(), 0
    for start, stop in zip(
        starts, [each.start() for each in starts[1:]] + [len(text)], strict=True
    ):
        body = text[start.end() : min(stop, start.end() + _MAX_REPORT_CHARACTERS)]
        body = " ".join(["", *_END.split(body)[0].split(), ""])
        if _FORECAST.match(body):
            skipped += 1
            continue
        day, hour, minute = map(int, start.groups())
        times.append((day - 1) * _DAY_S + hour * 3600 + minute * 60)
        readings.append(_visibility_and_wind(body))
        stations.add(start[0][:4])
    if not times:
        raise ValueError(f"{path} holds forecasts (TAF) but no METAR report")
    visibility, wind = np.array(readings).T
    notes = [f"skipped {skipped} forecasts (TAF)"] if skipped else []
    if len(stations) > 1:
        notes.append(f"reports from {len(stations)} stations are replayed as one place's weather")
    if missing := np.isnan(visibility).sum():
        notes.append(f"{missing} of {len(times)} reports give no visibility")
    in_order = _across_months(np.array(times, dtype=float))
    columns = {"visibility_m": visibility, "wind_m_s": wind}
    return Series(str(path), "weather", in_order - in_order.min(), columns, in_order.min(), notes)


def _visibility_and_wind(body: str) -> tuple[float, float]:
    metar = optional_library("metar.Metar", "reading METAR reports")
    # The library reads a visibility of //// as 10 km, and can take a trend's for the observed one.
    observed = _MISSING_VISIBILITY.sub("", _NOT_OBSERVED.split(body)[0] + " ")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about groups that it cannot parse
        report = metar.Metar(f"XXXX 010000Z{observed}", month=1, year=2000, strict=False)
    visibility = np.nan if report.vis is None else report.vis.value("M") or _LOWEST_REPORTED_M
    return visibility, np.nan if report.wind_speed is None else report.wind_speed.value("MPS")


def _across_months(times_s: np.ndarray) -> np.ndarray:
    """Reports name only the day, so a step of over 20 days is a change of month, either way."""
    steps = np.diff(times_s)
    month_s = np.maximum(np.maximum(times_s[:-1], times_s[1:]) // _DAY_S + 1, 28) * _DAY_S
    turns = np.where(np.abs(steps) > 20 * _DAY_S, -np.sign(steps) * month_s, 0)
    shifts = np.r_[0, np.cumsum(turns)]
    return times_s + shifts - shifts.min()
