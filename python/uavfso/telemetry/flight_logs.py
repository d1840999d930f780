"""Readers of PX4 ULog, ArduPilot DataFlash and MAVLink telemetry logs."""

import io
import math
import os
import struct
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np

from .flight import FIX_3D, Attitude, Fix, Flight
from .inputs import optional_library, read_bytes
from .mavlink import MavlinkDecoder, frame_length

_GPS_EPOCH_UTC = 315964800 - 18  # less the leap seconds since 1980
_WEEK_S = 7 * 86400
_DATAFLASH_MARK = b"\xa3\x95"
_ULOG_HEADER_BYTES = 16
_TLOG_STAMP_BYTES = 8
_MAX_RETRIES = 100
_LINK_DELAY_S = 10.0  # more than this between the vehicle's clock and the logger's is a jump


def flight_reader(path: Path) -> Callable[[Path], Flight] | None:
    """The reader for `path`, chosen by its first bytes or else its suffix."""
    start = read_bytes(path, 7)
    if start == b"ULog\x01\x12\x35":
        return read_ulog
    if start.startswith(_DATAFLASH_MARK):
        return read_dataflash
    readers = {".ulg": read_ulog, ".bin": read_dataflash, ".tlog": read_tlog}
    return readers.get(path.suffix.lower())


@contextmanager
def _parsing(path: Path, kind: str) -> Iterator[None]:
    """The log libraries print their complaints, and raise all kinds of error on a damaged file."""
    try:
        with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere), redirect_stderr(nowhere):
            yield
    except Exception as error:
        raise ValueError(f"{path} is not a readable {kind} log: {error!r:.200}") from error


class _EndingBytes(io.BytesIO):
    """pyulog can step back from the end of a damaged file for ever; this gives it a real end."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._short_reads: Counter[int] = Counter()

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        if 0 < len(data) < (size or 0):
            self._short_reads[len(data)] += 1
            if self._short_reads[len(data)] > _MAX_RETRIES:
                raise EOFError("its last record is damaged")
        return data


def read_ulog(path: Path) -> Flight:
    pyulog = optional_library("pyulog", "reading a PX4 log")
    data = read_bytes(path)
    flight = Flight(cut=_ulog_is_cut(data))
    with _parsing(path, "PX4"), np.errstate(all="ignore"):
        gps_topics = ["vehicle_gps_position", "sensor_gps"]
        log = pyulog.ULog(_EndingBytes(data), ["vehicle_attitude", *gps_topics])
        topics = {topic.name: topic.data for topic in log.data_list if topic.multi_id == 0}
        if attitude := topics.get("vehicle_attitude"):
            flight.attitudes = _ulog_attitudes(attitude)
            flight.first_window_s = flight.attitudes[0].time_s
        if gps := topics.get(gps_topics[0]) or topics.get(gps_topics[1]):
            flight.fixes, flight.clock_utc = _ulog_fixes(gps)
    return flight


def _ulog_attitudes(topic: dict[str, np.ndarray]) -> list[Attitude]:
    w, x, y, z = (topic[f"q[{index}]"].astype(float) for index in range(4))
    roll = np.arctan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))
    pitch = np.arcsin(np.clip(2 * (w * y - z * x), -1, 1))
    resets = topic.get("quat_reset_counter", np.zeros(len(w)))
    return list(map(Attitude, topic["timestamp"] * 1e-6, roll, pitch, resets))


def _ulog_fixes(topic: dict[str, np.ndarray]) -> tuple[list[Fix], float | None]:
    gps = {name: values[topic["fix_type"] >= FIX_3D] for name, values in topic.items()}
    times = gps["timestamp"] * 1e-6
    if "latitude_deg" in gps:  # from PX4 1.15
        position = gps["latitude_deg"], gps["longitude_deg"], gps["altitude_msl_m"]
    else:
        position = gps["lat"] * 1e-7, gps["lon"] * 1e-7, gps["alt"] * 1e-3
    utc = gps.get("time_utc_usec", np.zeros(len(times))) * 1e-6
    clock_utc = float(np.median((utc - times)[utc > 0])) if utc.any() else None
    return list(map(Fix, times, *position)), clock_utc


def _ulog_is_cut(data: bytes) -> bool:
    end = _ULOG_HEADER_BYTES
    while end + 3 <= len(data):
        end += 3 + data[end] + 256 * data[end + 1]
    return end != len(data)


def read_dataflash(path: Path) -> Flight:
    dataflash = optional_library("pymavlink.DFReader", "reading an ArduPilot log")
    # The compiled indexer writes a line for each damaged byte, past any redirection.
    stock = dataflash.DFReader_binary
    reader = type("QuietReader", (stock,), {"init_arrays_fast": stock.init_arrays})
    flight = Flight()
    with _parsing(path, "ArduPilot"), reader(str(path)) as log:
        end = 0
        while message := log.recv_match(type=["ATT", "GPS"]):
            _add_dataflash_record(flight, message.to_dict())
            end = log.offset
        log.offset = end
        while log.recv_msg():
            end = log.offset
        # Flash pages are padded, so only the start of a further record shows a cut.
        flight.cut = log.data_map[end : end + 1] == _DATAFLASH_MARK[:1]
    return flight


def _add_dataflash_record(flight: Flight, fields: dict) -> None:
    # Old logs hold the boot time of a GPS record in T; their TimeMS is the GPS time of week.
    time_s = (
        fields["TimeUS"] / 1e6 if "TimeUS" in fields else fields.get("T", fields["TimeMS"]) / 1e3
    )
    if fields["mavpackettype"] == "ATT":
        roll, pitch = math.radians(fields["Roll"]), math.radians(fields["Pitch"])
        flight.attitudes.append(Attitude(time_s, roll, pitch))
    elif fields["Status"] >= FIX_3D and fields.get("I", 0) == 0:
        flight.fixes.append(Fix(time_s, fields["Lat"], fields["Lng"], fields["Alt"]))
        week = fields.get("GWk", fields.get("Week"))
        if week and flight.clock_utc is None:
            in_week_s = fields["GMS" if "GMS" in fields else "TimeMS"] / 1e3
            flight.clock_utc = _GPS_EPOCH_UTC + week * _WEEK_S + in_week_s - time_s


def read_tlog(path: Path) -> Flight:
    """Each record is the logger's Unix time in microseconds, then one MAVLink frame."""
    decoder, data = MavlinkDecoder(), read_bytes(path)
    flight = Flight(clock_utc=0.0)
    boot_utc, last_frame = -math.inf, _TLOG_STAMP_BYTES
    for start, message in decoder.messages(data):
        if start < _TLOG_STAMP_BYTES:
            continue
        time_s = struct.unpack_from(">Q", data, start - _TLOG_STAMP_BYTES)[0] / 1e6
        last_frame, had_raw_gps = start, decoder.has_raw_gps
        record = decoder.record(message, time_s)
        if decoder.has_raw_gps and not had_raw_gps:
            flight.fixes.clear()
        if isinstance(record, Fix):
            flight.fixes.append(record)
        elif record:
            # A radio delivers in bursts, so attitudes keep the spacing of the vehicle's clock.
            since_boot_s = message.time_boot_ms / 1e3
            if abs(boot_utc + since_boot_s - time_s) > _LINK_DELAY_S:
                boot_utc = round(time_s - since_boot_s)
            flight.attitudes.append(record._replace(time_s=boot_utc + since_boot_s))
    while length := frame_length(data, last_frame):
        last_frame += length + _TLOG_STAMP_BYTES
    flight.cut = last_frame != len(data) + _TLOG_STAMP_BYTES
    return flight
