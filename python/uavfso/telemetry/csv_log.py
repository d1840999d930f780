"""Environments from a CSV time series."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ..physics.environment import LIMITS
from .headers import ENVIRONMENT, TIME, Column, named, recognise, squash
from .series import Series
from .table import Table
from .times import read_times, time_columns

_QUANTITIES = {"time_s": TIME, **ENVIRONMENT}
_SHORT_NAMES = {
    name: name.removesuffix("_m_s") if name == "wind_m_s" else name.rsplit("_", 1)[0]
    for name in _QUANTITIES
}
_RANGES = {
    **{name: (0.0, high) for name, (_, high) in LIMITS.items()},
    "height_m": (-1e4, 1e6),
    "wind_m_s": (0.0, 200.0),
}
_NO_READING = [-99, -99.9, -999, -999.9, -9999, -9999.9, -99999]  # as data loggers write it


def read_csv_log(path: Path, columns: Mapping[str, str], decimal: str | None) -> Series:
    """One row for each of the file's. `columns` maps quantities to HEADER[:UNIT]."""
    chosen = {_full_name(name): choice for name, choice in columns.items()}
    table = Table(path, lambda cells: sum(map(len, _find(cells, chosen).values())), decimal)
    found = _find(table.headers, chosen)
    time = found.pop("time_s")
    used = {name: _only(table, name, each) for name, each in found.items() if each}
    if not used:
        table.refuse(
            f"has no column that names distance, visibility, cn2, sigma_s or sigma_a among "
            f"{_listed(table.headers)}; map one with --column QUANTITY=HEADER:UNIT"
        )
    values = {name: _values(table, name, column) for name, column in used.items()}
    notes = []
    if time:
        times_s, start_utc = read_times(table, time, _remedy("time_s"))
    else:
        times_s, start_utc = np.arange(len(table), dtype=float), None
        if len(table) > 1:
            notes.append("no time column, so rows are 1 s apart (--column time=HEADER names one)")
    if (np.diff(times_s) < 0).any():
        notes.append("the rows are not in time order; a replay sorts them")
    taken = {column.index for column in [*time, *used.values()]}
    if unused := [each for index, each in enumerate(table.headers) if each and index not in taken]:
        notes.append(f"columns not used: {_listed(unused)}")
    for name, choice in chosen.items():
        if not named(_QUANTITIES[name], table.headers, choice):
            notes.append(f"no column matches --column {_SHORT_NAMES[name]}={choice}")
    return Series(str(path), "table", times_s, values, start_utc, notes)


def _full_name(name: str) -> str:
    for full, short in _SHORT_NAMES.items():
        if squash(name) in (squash(full), squash(short)):
            return full
    raise ValueError(f"a column can hold {', '.join(_SHORT_NAMES.values())}, not {name!r}")


def _find(headers: Sequence[str], chosen: Mapping[str, str]) -> dict[str, list[Column]]:
    picked = {name: named(_QUANTITIES[name], headers, choice) for name, choice in chosen.items()}
    taken = {column.index for columns in picked.values() for column in columns}
    free = ["" if index in taken else header for index, header in enumerate(headers)]
    found = {"time_s": picked.get("time_s") or time_columns(free)}
    for name, quantity in ENVIRONMENT.items():
        columns = recognise(quantity, free)
        if quantity.optional:
            columns = [column for column in columns if column.unit is not None][:1]
        found[name] = picked.get(name) or columns
    return found


def _only(table: Table, name: str, columns: list[Column]) -> Column:
    fix = _remedy(name).format(header=columns[0].header, unit=ENVIRONMENT[name].example)
    if len(columns) > 1:
        headers = _listed([column.header for column in columns])
        choice = f'--column "{_SHORT_NAMES[name]}={columns[0].header}"'
        table.refuse(f"has several columns for {name}: {headers}; choose one, as in {choice}")
    if columns[0].unit is None:
        table.refuse(f"does not make the unit of column {columns[0].header!r} clear; {fix}")
    return columns[0]


def _values(table: Table, name: str, column: Column) -> np.ndarray:
    raw = table.numbers(column.index)
    values = column.to_si(np.where(np.isin(raw, _NO_READING), np.nan, raw))
    low, high = _RANGES[name]
    fix = _remedy(name).format(header=column.header, unit="UNIT")
    problem = f"puts {name} outside {low:g} to {high:g}; if the unit is wrong, {fix}"
    table.refuse_cells((values < low) | (values > high), column.index, problem)
    return values


def _remedy(name: str) -> str:
    return f'state it, as in --column "{_SHORT_NAMES[name]}={{header}}:{{unit}}"'


def _listed(headers: Sequence[str]) -> str:
    return ", ".join(repr(header[:40]) for header in headers[:12]) + ", ..." * (len(headers) > 12)
