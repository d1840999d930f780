"""Positions and attitudes out of MAVLink bytes, whether logged or live."""

import re
from collections.abc import Iterator
from typing import Any

from .flight import FIX_3D, Attitude, Fix
from .inputs import optional_library

# The start of GPS_RAW_INT (24), ATTITUDE (30) or GLOBAL_POSITION_INT (33) in MAVLink 1 or 2.
# Trying each place that looks like one means that garbage never swallows a good frame after it.
_WANTED = re.compile(rb"(?=\xfe.{4}[\x18\x1e\x21]|\xfd.{6}[\x18\x1e\x21]\0\0)", re.DOTALL)

_REORDERING_MS = 1000  # a clock that steps back by more than this has restarted


def frame_length(data: bytes, start: int) -> int | None:
    """The length of the frame whose header is at `start`, or None if none is."""
    header = data[start : start + 3]
    if len(header) < 3 or header[0] not in (0xFE, 0xFD):
        return None
    signature = 13 * (header[2] & 1)
    return header[1] + (8 if header[0] == 0xFE else 12 + signature)


class MavlinkDecoder:
    """Follows the first vehicle that it hears, through reboots."""

    def __init__(self) -> None:
        self._dialect = optional_library("pymavlink.dialects.v20.common", "MAVLink")
        self._parser = self._dialect.MAVLink(None)
        self._vehicle: tuple[int, int] | None = None
        self.has_raw_gps = False
        self._boot_ms = 0
        self._reboots = 0

    def messages(self, data: bytes) -> Iterator[tuple[int, Any]]:
        """The vehicle's intact position and attitude messages, each with its offset."""
        for match in _WANTED.finditer(data):
            start = match.start()
            frame = data[start : start + (frame_length(data, start) or 0)]
            try:
                message = self._parser.decode(bytearray(frame))
            except self._dialect.MAVError:
                continue
            sender = message.get_srcSystem(), message.get_srcComponent()
            if self._vehicle is None and sender[1] == self._dialect.MAV_COMP_ID_GIMBAL:
                continue
            self._vehicle = self._vehicle or sender
            if sender == self._vehicle:
                yield start, message

    def record(self, message: Any, time_s: float) -> Attitude | Fix | None:
        """What a message says, stamped `time_s`; None for a position that cannot be trusted."""
        record: Attitude | Fix
        if message.get_type() == "ATTITUDE":
            self._reboots += message.time_boot_ms < self._boot_ms - _REORDERING_MS
            self._boot_ms = message.time_boot_ms
            record = Attitude(time_s, message.roll, message.pitch, self._reboots)
        else:
            # The fused position has no fix flag, so it counts only from a sender without raw GPS.
            if message.get_type() == "GPS_RAW_INT":
                self.has_raw_gps = True
                if message.fix_type < FIX_3D:
                    return None
            elif self.has_raw_gps:
                return None
            record = Fix(time_s, message.lat * 1e-7, message.lon * 1e-7, message.alt * 1e-3)
        return record if record.plausible else None
