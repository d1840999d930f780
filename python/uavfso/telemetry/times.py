"""A table's time column, whether it holds seconds, clock times or dates."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from .headers import TIME, Column, recognise, squash
from .table import Table

_DAY_S = 86400
_UNIX_S = (1e9, 4e9)  # 2001 to 2096
_SPREADSHEET_DAYS = (36526, 73050)  # 2000 to 2099
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d([0-2]\d([0-5]\d){0,2})?")
_CLOCK = re.compile(r"\d+:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?", re.IGNORECASE)
_EITHER_ORDER = re.compile(r"\d\d?([/-])\d\d?\1\d\d")
_LONGEST_S = 1e10


def time_columns(headers: list[str]) -> list[Column]:
    """A date column and its time of day, or else the one column that best gives the time."""
    found = [column for column in recognise(TIME, headers) if column.unit is not None]
    dates = [column for column in found if re.match("date(?!time)", squash(column.header))]
    clocks = [column for column in found if column not in dates]
    with_unit = [column for column in clocks if not isinstance(column.unit, str)]
    unclear = [column for column in recognise(TIME, headers) if squash(column.header) != "t"]
    return with_unit[:1] or dates[:1] + clocks[:1] or unclear[:1]


def read_times(table: Table, columns: list[Column], remedy: str) -> tuple[np.ndarray, float | None]:
    """Seconds from the earliest row, and that row's Unix time if the table gives it.

    `remedy` tells the user how to settle a doubt, with {header} and {unit} to fill in.
    """
    column = columns[-1]
    if column.unit is None:
        fix = remedy.format(header=column.header, unit="s")
        table.refuse(f"does not make the unit of column {column.header!r} clear; {fix}")
    if table.holds_numbers(column.index) and column.unit not in ("ymd", "dmy", "mdy"):
        seconds = _seconds(table, column, remedy)
        dated = _UNIX_S[0] < np.fmin.reduce(seconds) < _UNIX_S[1]
    else:
        seconds, dated = _from_text(table, columns, remedy)
    table.refuse_cells(np.isnan(seconds), column.index, "is not a time like the others")
    start = float(seconds.min())
    table.refuse_cells(~(seconds - start < _LONGEST_S), column.index, "is centuries from the start")
    return seconds - start, start if dated else None


def _seconds(table: Table, column: Column, remedy: str) -> np.ndarray:
    values = table.numbers(column.index)
    if not isinstance(column.unit, str):
        return column.to_si(values)
    first = np.fmin.reduce(values)
    doubts = {
        "ymd": _COMPACT_DATE.fullmatch(f"{first:.0f}"),
        "ms": first > _UNIX_S[1],
        "days": _SPREADSHEET_DAYS[0] < first < _SPREADSHEET_DAYS[1],
        # Autopilots write microseconds since boot under this name.
        "us": "stamp" in squash(column.header) and 1e5 < np.fmax.reduce(values) < _UNIX_S[0],
    }
    for unit, doubt in doubts.items():
        if doubt:
            fix = remedy.format(header=column.header, unit=unit)
            table.refuse_cells(values == first, column.index, f"may not be seconds; {fix}")
    return values


def _from_text(table: Table, columns: list[Column], remedy: str) -> tuple[np.ndarray, bool]:
    cells = table.text(columns[-1].index)
    if not _CLOCK.fullmatch(cells.iloc[0]):
        return _dates(table, columns[-1], cells, remedy), True
    seconds = _clock_seconds(cells)
    if len(columns) == 2:
        days = _dates(table, columns[0], table.text(columns[0].index), remedy)
        table.refuse_cells(np.isnan(days), columns[0].index, "is not a date like the others")
        return days // _DAY_S * _DAY_S + seconds, True
    midnights = np.r_[0, np.cumsum(np.diff(seconds) < -_DAY_S / 2)]
    return seconds + midnights * _DAY_S, False


def _clock_seconds(cells: pd.Series) -> np.ndarray:
    """H:MM or H:MM:SS, with or without AM and PM."""
    pattern = r"(?i)^(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?$"
    parts = cells.str.replace(",", ".").str.extract(pattern)
    hours, minutes, seconds = parts[[0, 1, 2]].astype(float).to_numpy().T
    half = parts[3].fillna("").astype(str).str.lower().to_numpy()
    hours = np.where(half == "", hours, hours % 12 + 12 * (half == "pm"))
    return hours * 3600 + minutes * 60 + np.nan_to_num(seconds)


def _dates(table: Table, column: Column, cells: pd.Series, remedy: str) -> np.ndarray:
    """Unix times, with NaN where a cell is no date. Dates without a zone are taken as UTC."""
    first = cells.iloc[0]
    if table.holds_numbers(column.index):
        cells = cells.str.removesuffix(".0")
    if column.unit == "ymd" or re.match(r"\d{4}", first):
        return _parse(cells, day_first=False)
    if column.unit in ("dmy", "mdy") or not _EITHER_ORDER.match(first):
        return _parse(cells, day_first=column.unit != "mdy")
    parts = cells.str.extract(r"^(\d\d?)\D(\d\d?)").astype(float).to_numpy().T
    day_first, month_first = (bool((part > 12).any()) for part in parts)
    if day_first == month_first:
        fix = remedy.format(header=column.header, unit="dmy")
        problem = f"may have the day or the month first; {fix} (or mdy)"
        table.refuse_cells(np.nan_to_num(parts[0] - parts[1]) != 0, column.index, problem)
    return _parse(cells, day_first)


def _parse(cells: pd.Series, day_first: bool) -> np.ndarray:
    """One format for speed, then cell by cell for those that differ, such as a bare midnight."""

    def seconds(part: pd.Series, layout: str) -> np.ndarray:
        dates = pd.to_datetime(part, format=layout, dayfirst=day_first, utc=True, errors="coerce")
        elapsed = dates.dt.tz_localize(None).to_numpy() - np.datetime64(0, "s")
        return elapsed / np.timedelta64(1, "s")

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas warns of each fallback that is wanted here
        first = cells.iloc[0]
        iso = re.match(r"\d{4}-\d\d-\d\d", first)
        layout = "ISO8601" if iso else guess_datetime_format(first, dayfirst=day_first)
        values = seconds(cells, layout) if layout else np.full(len(cells), np.nan)
        again = np.isnan(values)
        if again.any():
            # The lenient parser would fill in a fragment such as "5" from today's date.
            again &= cells.str.match(r"\w+\W+\w+\W+\d|\d{8}").to_numpy(bool)
            values[again] = seconds(cells[again], "mixed")
    return values
