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
_CLOCK = re.compile(r"(\d{1,6}):([0-5]\d)(?::([0-6]\d(?:[.,]\d+)?))?\s?([AaPp][Mm])?")
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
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
    first = cells.iloc[0]
    if not _CLOCK.fullmatch(first):
        if _ISO.match(first) or not _CLOCK.fullmatch(first.partition(" ")[2]):
            return _dates(table, columns[-1], cells, remedy), True
        # Dates and times of day each repeat, so parsing them apart is far quicker.
        days = pd.Series([cell.partition(" ")[0] for cell in cells], dtype=object)
        clocks = pd.Series([cell.partition(" ")[2] or "0:00" for cell in cells], dtype=object)
        return _dates(table, columns[-1], days, remedy) + _clock_seconds(clocks), True
    seconds = _clock_seconds(cells)
    if len(columns) == 2:
        dates = _dates(table, columns[0], table.text(columns[0].index), remedy)
        table.refuse_cells(np.isnan(dates), columns[0].index, "is not a date like the others")
        return dates // _DAY_S * _DAY_S + seconds, True
    midnights = np.r_[0, np.cumsum(np.diff(seconds) < -_DAY_S / 2)]
    return seconds + midnights * _DAY_S, False


def _clock_seconds(cells: pd.Series) -> np.ndarray:
    """H:MM or H:MM:SS, with or without AM and PM; NaN for anything else."""

    def seconds(cell: str) -> float:
        if not (match := _CLOCK.fullmatch(cell)):
            return np.nan
        hour, minute, second, half = match.groups("")
        hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
        return hours * 3600 + int(minute) * 60 + float(second.replace(",", ".") or 0)

    codes, distinct = pd.factorize(cells)
    return np.array([seconds(cell) for cell in distinct.tolist()])[codes]


def _dates(table: Table, column: Column, cells: pd.Series, remedy: str) -> np.ndarray:
    """Unix times, with NaN where a cell is no date. Dates without a zone are taken as UTC."""
    first = cells.iloc[0]
    if _ISO.match(first):
        return _parse(cells, day_first=False)
    codes, distinct = pd.factorize(cells)
    cells = pd.Series(distinct, dtype=object)
    if table.holds_numbers(column.index):
        cells = cells.str.removesuffix(".0")
    day_first = column.unit not in ("mdy", "ymd") and not re.match(r"\d{4}", first)
    if not column.unit and _EITHER_ORDER.match(first):
        parts = cells.str.extract(r"^(\d\d?)\D(\d\d?)").astype(float).to_numpy().T
        day_first, month_first = (bool((part > 12).any()) for part in parts)
        if day_first == month_first:
            fix = remedy.format(header=column.header, unit="dmy")
            problem = f"may have the day or the month first; {fix} (or mdy)"
            differ = np.nan_to_num(parts[0] - parts[1]) != 0
            table.refuse_cells(differ[codes], column.index, problem)
    return _parse(cells, day_first)[codes]


def _parse(cells: pd.Series, day_first: bool) -> np.ndarray:
    """One format for speed, then cell by cell for those that differ, such as a bare midnight."""

    def seconds(part: pd.Series, layout: str) -> np.ndarray:
        dates = pd.to_datetime(part, "coerce", day_first, utc=True, format=layout, cache=False)
        elapsed = dates.dt.tz_localize(None).to_numpy() - np.datetime64(0, "s")
        return elapsed / np.timedelta64(1, "s")

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas warns of each fallback that is wanted here
        first = cells.iloc[0]
        layout = (
            "ISO8601" if _ISO.match(first) else guess_datetime_format(first, dayfirst=day_first)
        )
        values = seconds(cells, layout) if layout else np.full(len(cells), np.nan)
        again = np.isnan(values)
        if again.any():
            # The lenient parser would fill in a fragment such as "5" from today's date.
            again &= cells.str.match(r"\w+\W+\w+\W+\d|\d{8}").to_numpy(bool)
            values[again] = seconds(cells[again], "mixed")
    return values
