"""Missions, live telemetry and sliders as `env` messages."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import pmt

from ..files import PathLike
from ..telemetry import FlightModel, Mission, load_mission
from ..telemetry.live import LiveTelemetry, split_live
from ..telemetry.sources import source_names
from .messages import Update
from .settable import SettableBlock


class environment_source(SettableBlock):
    """Publishes `env` messages from recorded sources, from live MAVLink, or from its setters.

    `sources` is a `Mission`, or names of files and built-in missions, with at most one
    "udp:[HOST:]PORT". A replay is published whole before the first sample, each message with its
    index at `sample_rate`. With a live source, messages follow the wall clock, and `status`
    says whether telemetry is "live" or "stale". `environment` is sent first, in every case.

    `columns` and `decimal` are `load_mission`'s, and other keywords are `FlightModel`'s.
    """

    def __init__(
        self,
        sources: Mission | PathLike | Sequence[PathLike] = (),
        sample_rate: float = 1e6,
        update_rate: float = 10.0,
        speed: float = 1.0,
        environment: Mapping[str, float] | None = None,
        *,
        stale_after_s: float = 3.0,
        columns: Mapping[str, str] | None = None,
        decimal: str | None = None,
        **flight_options: Any,
    ) -> None:
        model = FlightModel(**flight_options)
        address, mission = None, None
        if isinstance(sources, Mission):
            mission = sources
        else:
            address, names = split_live(source_names(sources))
            if names:
                mission = load_mission(names, flight_model=model, columns=columns, decimal=decimal)
        settings = Update.read(environment or {}).environment
        replay = (
            mission.schedule(sample_rate, update_rate, speed) if mission and not address else []
        )
        live = address and LiveTelemetry(address, model, mission, update_rate, stale_after_s)
        super().__init__("uavfso_environment_source")
        self.mission = mission
        self.live = live
        self._settings: dict[str, Any] = settings
        self._replay = replay
        self._has_started = False
        self._listener: threading.Thread | None = None
        self._stopping = threading.Event()
        for port in ("env", "status"):
            self.message_port_register_out(pmt.intern(port))
        if mission and mission is not sources:
            for note in mission.notes:
                self.logger.info(note)

    def receive(self, values: Mapping[str, Any]) -> None:
        Update.read(values)  # a mistake is reported here once, not by every listener
        if not self._has_started:
            self._settings |= values
        elif self._replay:
            raise ValueError("a replay is fixed once it has started")
        else:
            self.publish("env", values)

    def start(self) -> bool:
        super().start()
        # Sample counts run on through lock() and a restart, so the first schedule still stands.
        if not self._has_started:
            self._has_started = True
            first = [{**self._settings, "sample": 0}] if self._settings else []
            self.publish_before_stream("env", first + self._replay)
        if self.live:
            self._stopping.clear()
            self._listener = threading.Thread(target=self._relay, args=[self.live], daemon=True)
            self._listener.start()
        return True

    def stop(self) -> bool:
        self._stopping.set()
        if self._listener:
            self._listener.join()
        return super().stop()

    def _relay(self, live: LiveTelemetry) -> None:
        try:
            with live:
                while not self._stopping.is_set():
                    environment, status = live.poll()
                    if environment:
                        self.publish("env", environment)
                    if status:
                        self._report(status)
        except OSError as error:
            self.error = error
            self._report(f"failed: {error}")

    def _report(self, status: str) -> None:
        (self.logger.info if status == "live" else self.logger.warn)(f"telemetry is {status}")
        self.publish("status", {"status": status})
