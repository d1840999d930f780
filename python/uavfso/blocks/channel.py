"""The channel emulator as a block."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pmt

from .. import checks
from ..files import PathLike
from ..physics.channel import Channel
from ..physics.environment import Changes
from ..physics.scenario import ScenarioLike
from ..physics.trace import GainTrace
from .messages import Update, to_pmt
from .schedule import Schedule
from .settable import SettableBlock

SAMPLE_TYPES = {"float": np.float32, "complex": np.complex64}


class channel(SettableBlock):
    """y = h x + w over a simulated UAV optical link.

    In: samples, and `env` messages. Out: samples, and h if `gain_output`. Each change is tagged
    `env` at its first sample, with the five parameters and the resulting `snr_db`.

    `sample_type` is "float" or "complex". `gain_trace` is a `GainTrace`, or a CSV, NumPy or SigMF
    file, with `trace_rate` if the file does not give its own. Other keywords are `Channel`'s.
    """

    def __init__(
        self,
        scenario: ScenarioLike = "paper",
        environment: Changes = None,
        snr_db: float | None = None,
        fading: str = "correlated",
        sample_rate: float = 1e6,
        normalize: bool = True,
        gain_output: bool = False,
        seed: int | None = None,
        *,
        sample_type: str = "float",
        gain_trace: GainTrace | PathLike | None = None,
        trace_rate: float | None = None,
        **options: Any,
    ) -> None:
        dtype = SAMPLE_TYPES[checks.choice("sample_type", sample_type, SAMPLE_TYPES)]
        if gain_trace is not None and not isinstance(gain_trace, GainTrace):
            from ..telemetry.traces import read_gain_trace

            gain_trace = read_gain_trace(gain_trace, trace_rate)
        arguments = scenario, environment, snr_db, fading, sample_rate, normalize, seed
        link = Channel(*arguments, gain_trace=gain_trace, **options)
        link(np.empty(0, dtype))  # refuses a front end with complex samples now, not mid-run
        outputs = [dtype, np.float32] if gain_output else [dtype]
        super().__init__("uavfso_channel", [dtype], outputs, batch=1 << 17)
        self.link = link
        self._schedule = Schedule()
        self._position = 0
        self._changed = False
        self.listen("env", self.receive)

    def receive(self, values: Mapping[str, Any]) -> None:
        update = Update.read(values)
        if update.sample is None:
            self._apply(update)
        else:
            self._schedule.add(update)

    def _apply(self, update: Update) -> None:
        if update.environment or update.snr_db is not None:
            self.link.update(update.environment, update.snr_db)
            self._changed = True

    def forecast(self, wanted: int, inputs: int) -> list[int]:
        return [1]

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        count, done = min(len(inputs[0]), len(outputs[0])), 0
        while done < count:
            for update in self._schedule.due(self._position):
                self._apply(update)
            if self._changed:
                self._tag_change(done, len(outputs))
            run = self._schedule.free_run(self._position, count - done)
            self.link(*(port[done : done + run] for port in (inputs[0], *outputs)))
            done, self._position = done + run, self._position + run
        self.consume_each(count)
        return count

    def _tag_change(self, offset: int, ports: int) -> None:
        state = to_pmt(self.link.environment.as_dict() | {"snr_db": self.link.snr_db})
        for port in range(ports):
            self.add_item_tag(port, self.nitems_written(port) + offset, pmt.intern("env"), state)
        self._changed = False
