"""Environments from MAVLink over UDP, on the wall clock. Nothing is ever sent."""

import re
import socket
import time
from collections import deque
from collections.abc import Sequence

import numpy as np

from .. import checks
from .flight import Attitude, Fix, FlightModel, tilt
from .mavlink import MavlinkDecoder
from .mission import Mission, environments

_ADDRESS = re.compile(r"udp(?:in)?:(?://)?(?:(?P<host>[^:]*):)?(?P<port>\d{1,5})")
_TILT_WINDOW_S = 1.0
_LONGEST_WAIT_S = 0.1  # so that a caller can stop promptly
_MAX_ATTITUDES = 2000
_MAX_DATAGRAM_BYTES = 65535


def split_live(sources: Sequence[str]) -> tuple[tuple[str, int] | None, list[str]]:
    """The address of the `udp:[HOST:]PORT` source, if there is one, and the other sources."""
    live = [name for name in sources if name.startswith(("udp:", "udpin:"))]
    recorded = [name for name in sources if name not in live]
    if not live:
        return None, recorded
    match = _ADDRESS.fullmatch(live[0])
    if len(live) > 1 or not match:
        raise ValueError(f"expected one live source, as udp:[HOST:]PORT, not {', '.join(live)}")
    port = checks.integer("the UDP port", int(match["port"]), 0, 65535)
    return (match["host"] or "127.0.0.1", port), recorded


class LiveTelemetry:
    """Listens to one vehicle. `mission` supplies what MAVLink does not, from the time of opening.

    Position and attitude each stop counting `stale_after_s` after their last message.
    """

    def __init__(
        self,
        address: tuple[str, int],
        flight_model: FlightModel,
        mission: Mission | None = None,
        update_rate: float = 10.0,
        stale_after_s: float = 3.0,
    ) -> None:
        self._model, self._mission = flight_model, mission
        self._period_s = 1 / checks.number("update_rate", update_rate, 1e-6, 1e6, "Hz")
        self._stale_after_s = checks.number("stale_after_s", stale_after_s, 1e-3, 1e6, "s")
        self._decoder = MavlinkDecoder()
        self._attitudes: deque[Attitude] = deque(maxlen=_MAX_ATTITUDES)
        self._first_fix: Fix | None = None
        self._fix: Fix | None = None
        self._status: str | None = None
        self._sent: dict[str, float] = {}
        self._opened_s = self._due_s = 0.0
        self._host, self.port = address
        self._socket = self._bind()  # now, so that a port in use is an error from the start

    def __enter__(self) -> "LiveTelemetry":
        """Listen, again if need be. The port is released on leaving."""
        if self._socket.fileno() < 0:
            self._socket = self._bind()
        self._opened_s = self._opened_s or time.monotonic()
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def _bind(self) -> socket.socket:
        listener = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            listener.bind((self._host, self.port))
        except OSError as error:
            listener.close()
            raise OSError(f"cannot listen on {self._host}:{self.port}: {error}") from error
        self.port = listener.getsockname()[1]
        return listener

    def poll(self) -> tuple[dict[str, float], str | None]:
        """Listen briefly. Returns the environment and the status, each only if it has changed.

        The status is "live", "stale", or "stale in position" or "stale in attitude".
        """
        self._listen(min(self._due_s, time.monotonic() + _LONGEST_WAIT_S))
        now = time.monotonic()
        status = self._status_at(now)
        changed, self._status = status != self._status, status
        if changed and status == "stale":
            self._decoder = MavlinkDecoder()  # the vehicle may come back under another ID
        environment = {}
        if now >= self._due_s:
            self._due_s = now + self._period_s
            if (latest := self._environment_at(now)) != self._sent:
                environment = self._sent = latest
        return environment, status if changed else None

    def _listen(self, until_s: float) -> None:
        while True:
            self._socket.settimeout(max(until_s - time.monotonic(), 1e-3))
            try:
                datagram = self._socket.recv(_MAX_DATAGRAM_BYTES)
            except TimeoutError:
                return
            now = time.monotonic()
            for _, message in self._decoder.messages(datagram):
                record = self._decoder.record(message, now)
                if isinstance(record, Fix):
                    self._first_fix, self._fix = self._first_fix or record, record
                elif record:
                    self._attitudes.append(record)
            if now >= until_s:
                return

    def _status_at(self, now: float) -> str | None:
        latest = {"position": self._fix, "attitude": next(reversed(self._attitudes), None)}
        heard = {name: record.time_s for name, record in latest.items() if record}
        stale = [
            name for name in latest if now - heard.get(name, self._opened_s) > self._stale_after_s
        ]
        if len(stale) == len(latest):
            return "stale"
        if stale:
            return f"stale in {stale[0]}"
        return "live" if heard else None

    def _environment_at(self, now: float) -> dict[str, float]:
        elapsed = np.array([now - self._opened_s])
        columns = self._mission.sample(elapsed) if self._mission else {"time_s": elapsed}
        if self._fix and self._first_fix and now - self._fix.time_s <= self._stale_after_s:
            columns |= self._model.geometry(np.array([self._fix]), self._first_fix)
        if self._attitudes and now - self._attitudes[-1].time_s <= self._stale_after_s:
            rows = np.array(self._attitudes)
            window = rows[rows[:, 0] > rows[-1, 0] - _TILT_WINDOW_S]
            distance = columns.get("distance_m", np.array([np.nan]))
            columns |= self._model.jitter(np.array([tilt(window)]), distance)
        return environments(columns)[0]
