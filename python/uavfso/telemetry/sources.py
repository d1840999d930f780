"""Choosing the reader for each source of a mission."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..files import PathLike
from .built_in import MISSIONS, built_in_mission
from .flight import FlightModel
from .flight_logs import flight_reader
from .inputs import read_text
from .mission import Mission
from .series import Series
from .weather import holds_metar, read_metar


def load_mission(
    sources: PathLike | Sequence[PathLike],
    *,
    flight_model: FlightModel | None = None,
    columns: Mapping[str, str] | None = None,
    decimal: str | None = None,
) -> Mission:
    """Combine flight logs, METAR files, CSV files and built-in missions.

    `columns` maps a quantity to a CSV column and its unit, as in {"visibility": "Vis:km"}.
    `decimal` is the decimal mark of CSV files whose numbers leave it open.
    """
    model = flight_model or FlightModel()
    return Mission([_read(name, model, columns or {}, decimal) for name in source_names(sources)])


def source_names(sources: PathLike | Sequence[PathLike]) -> list[str]:
    several = [sources] if isinstance(sources, str | os.PathLike) else sources
    return [os.fspath(source) for source in several]


def _read(name: str, model: FlightModel, columns: Mapping[str, str], decimal: str | None) -> Series:
    if name in MISSIONS:
        return built_in_mission(name)
    path = Path(name)
    if not path.exists():
        raise ValueError(f"{name} is neither a file nor a built-in mission ({', '.join(MISSIONS)})")
    if reader := flight_reader(path):
        return model.series(name, reader(path))
    if holds_metar(read_text(path, 2**16)):
        return read_metar(path)
    from .csv_log import read_csv_log  # pandas is slow to import

    return read_csv_log(path, columns, decimal)
