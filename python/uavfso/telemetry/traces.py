"""Measured gain traces, for the channel to replay."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .. import checks
from ..files import PathLike
from ..physics.trace import GainTrace
from .headers import GAIN, Column, named, recognise
from .inputs import check_size, read_bytes

_SIGMF_SUFFIXES = (".sigmf", ".sigmf-meta", ".sigmf-data")
_MAX_STRETCH = 10  # resampling may give this many samples for each row


def read_gain_trace(
    path: PathLike,
    sample_rate: float | None = None,
    column: str | int | None = None,
    decimal: str | None = None,
) -> GainTrace:
    """Read a CSV, .npy or SigMF file of intensity gains.

    `sample_rate` replaces the file's own, and is needed when it has none. `column` is
    HEADER[:UNIT] in a CSV file, and otherwise the index of a column or channel.
    """
    path = Path(path)
    if sample_rate is not None:
        sample_rate = checks.number("sample_rate", sample_rate, 1e-9, 1e12, "Hz")
    if path.suffix.lower() in _SIGMF_SUFFIXES:
        samples, own_rate = _read_sigmf(path)
        gains = _one_channel(path, samples, column)
    elif path.suffix.lower() in (".npy", ".npz") or read_bytes(path, 6) == b"\x93NUMPY":
        gains, own_rate = _one_channel(path, _read_npy(path), column), None
    else:
        gains, own_rate = _read_csv(path, column, decimal, timed=sample_rate is None)
    rate = sample_rate or own_rate
    if rate is None:
        raise ValueError(f"{path} does not give its sample rate; pass the trace's sample_rate")
    try:
        return GainTrace(gains, rate)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _read_npy(path: Path) -> np.ndarray:
    check_size(path)
    try:
        # Mapping never unpickles, and checks the header's shape against the file's size.
        return np.lib.format.open_memmap(path, mode="r")
    except Exception as error:  # the header is parsed as Python, with all of its errors
        raise ValueError(f"{path} is not a .npy array of plain numbers: {error}") from error


def _read_sigmf(path: Path) -> tuple[np.ndarray, float | None]:
    import sigmf

    check_size(path if path.suffix == ".sigmf" else path.with_suffix(".sigmf-data"))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            recording = sigmf.sigmffile.fromfile(str(path))
            return recording.read_samples(), recording.get_global_field("core:sample_rate")
    except Exception as error:  # the library trusts the metadata's types
        raise ValueError(f"{path} is not a readable SigMF recording: {error!r:.200}") from error


def _one_channel(path: Path, samples: np.ndarray, column: str | int | None) -> np.ndarray:
    if samples.dtype.kind not in "iuf" or samples.ndim not in (1, 2) or not samples.size:
        raise ValueError(
            f"{path} must hold real intensity gains, not {samples.dtype} of shape {samples.shape}"
        )
    table = samples.reshape(-1, 1) if samples.ndim == 1 or len(samples) == 1 else samples
    count = table.shape[1]
    if column is None and count > 1:
        raise ValueError(f"{path} has {count} channels; choose column 0 to {count - 1}")
    index = int(column) if isinstance(column, str) and column.isdecimal() else column or 0
    return np.array(table[:, checks.integer("column", index, 0, count - 1)], dtype=float)


def _read_csv(
    path: Path, choice: str | int | None, decimal: str | None, timed: bool
) -> tuple[np.ndarray, float | None]:
    from .table import Table  # pandas is slow to import
    from .times import read_times, time_columns

    def gain_columns(headers: Sequence[str]) -> list[Column]:
        return recognise(GAIN, headers) if choice is None else named(GAIN, headers, str(choice))

    table = Table(path, lambda row: len(gain_columns(row) + time_columns(list(row))), decimal)
    found = gain_columns(table.headers)
    if table.headers == [""] and choice is None:
        found = [Column(0, "", 1.0)]
    if len(found) != 1 or found[0].unit is None:
        headers = [column.header for column in found] or table.headers
        table.refuse(
            f"does not make clear which column holds the gain and in which unit, among "
            f'{headers!r:.300}; pass column="HEADER:linear" (or dB, dBm, mW)'
        )
    column = found[0]
    gains = column.to_si(table.numbers(column.index))
    problem = 'is not a gain of 0 or more; for decibels, pass column="HEADER:dB"'
    table.refuse_cells(~((gains >= 0) & np.isfinite(gains)), column.index, problem)
    time = time_columns(table.headers)
    if not (timed and time and len(gains) > 1):
        return gains, None
    times, _ = read_times(table, time, "write its unit in the header, or pass sample_rate")
    steps = np.diff(times)
    problem = "is not later than the row before; fix it, or pass sample_rate"
    table.refuse_cells(np.r_[False, steps <= 0], time[-1].index, problem)
    # Times that were only rounded stay near the even grid; anything else is resampled.
    even = np.linspace(0, times[-1], len(times))
    if np.abs(times - even).max() < even[1] / 4:
        return gains, float(1 / even[1])
    count = round(times[-1] / np.median(steps)) + 1
    if count > _MAX_STRETCH * len(times):
        table.refuse_cells(np.r_[False, steps == steps.max()], time[-1].index, "follows a long gap")
    return np.interp(np.linspace(0, times[-1], count), times, gains), (count - 1) / float(times[-1])
