"""The testbed receiver as a block."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ..link.receiver import Event, Packet, PrbsCount, Receiver, Segment
from ..link.status import Status
from ..modems import ModemSpec
from .base import WORK_DONE, Block
from .messages import Update, to_pmt


class link_rx(Block):
    """Float samples in, or complex ones with `subcarrier`; only data that passed its CRC out.

    The byte output is optional, and a `missing_bytes` tag marks each hole. `packets` gives the
    same data as PDUs. `status` suits the controller's `env` port, and `config` takes its answer.
    """

    def __init__(
        self,
        modem: ModemSpec = "csi",
        sps: float = 4,
        *,
        subcarrier: bool = False,
        scenario: str = "paper",
    ) -> None:
        receiver = Receiver(modem, sps, subcarrier=subcarrier, scenario=scenario)
        in_type = np.complex64 if subcarrier else np.float32
        # A deep buffer rides out the decoding of a whole group.
        super().__init__("uavfso_link_rx", [in_type], gr.py_io_signature(0, 1, [np.uint8]), 1 << 19)
        self.receiver = receiver
        self.status = Status(locked=False)
        self.prbs_bits = self.prbs_errors = 0
        self._backlog = bytearray()
        self._position = (0, 0)  # a stream, and the offset expected next
        self._flushed = False
        self._problem: str | None = None
        self.set_tag_propagation_policy(gr.TPP_DONT)
        for port in ("packets", "status"):
            self.message_port_register_out(pmt.intern(port))
        self.listen("config", self._configure)

    def start(self) -> bool:
        self._flushed = False
        return super().start()

    def _configure(self, values: Mapping[str, Any]) -> None:
        update, knowledge = Update.read(values, with_layers=True), self.receiver.knowledge
        layers = update.layers.get("decoder_layers", knowledge.decoder_layers)
        if layers and layers[-1] >= self.receiver.modem.decoder_depth:
            raise ValueError(f"the decoder has {self.receiver.modem.decoder_depth} layers")
        environment = knowledge.environment.updated(update.environment)
        self.receiver.knowledge = dataclasses.replace(
            knowledge, environment=environment, decoder_layers=layers
        )

    def forecast(self, wanted: int, inputs: int) -> list[int]:
        return [0 if self._backlog or self.items_left() is not None else 2] * inputs

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        if not self._backlog:
            if self._flushed:
                return WORK_DONE
            self._receive(inputs[0], keep_bytes=bool(outputs))
        count = min(len(self._backlog), len(outputs[0])) if outputs else 0
        if count:
            outputs[0][:count] = np.frombuffer(self._backlog[:count], np.uint8)
            del self._backlog[:count]
        return count

    def _receive(self, samples: np.ndarray, keep_bytes: bool) -> None:
        self._flushed = self.has_ended(samples)
        # The scheduler ends a sink as soon as its input is empty, so one sample waits for the end.
        count = len(samples) if self._flushed else max(0, len(samples) - 1)
        events = self.receiver.feed(samples[:count])
        self.consume(0, count)
        for event in events + (self.receiver.flush() if self._flushed else []):
            self._deliver(event, keep_bytes)
        if self.receiver.problem != self._problem:
            self._problem = self.receiver.problem
            if self._problem:
                self.logger.error(self._problem)

    def _deliver(self, event: Event, keep_bytes: bool) -> None:
        if isinstance(event, Status):
            self._publish_status(event)
        elif isinstance(event, PrbsCount):
            self.prbs_bits += event.bits
            self.prbs_errors += event.errors
        else:
            self._publish_data(event)
            if keep_bytes:
                if isinstance(event, Segment):
                    self._tag_hole(event)
                self._backlog += event.data

    def _publish_data(self, event: Segment | Packet) -> None:
        port = pmt.intern("packets")
        if pmt.is_pair(self.message_subscribers(port)):
            where = {"offset": event.offset, "end": event.end} if isinstance(event, Segment) else {}
            data = pmt.init_u8vector(len(event.data), list(event.data))
            self.message_port_pub(port, pmt.cons(to_pmt(where), data))

    def _tag_hole(self, segment: Segment) -> None:
        stream, expected = self._position
        missing = segment.offset - (expected if stream == segment.stream else 0)
        if missing > 0:
            offset = self.nitems_written(0) + len(self._backlog)
            self.add_item_tag(0, offset, pmt.intern("missing_bytes"), pmt.from_long(missing))
        self._position = (segment.stream, segment.offset + len(segment.data))

    def _publish_status(self, status: Status) -> None:
        self.status = status
        details = {k: v for k, v in dataclasses.asdict(status).items() if v is not None}
        if self.prbs_bits:
            details["ber"] = self.prbs_errors / self.prbs_bits
        snr = {"snr_db": status.snr_db} if status.locked else {}
        self.publish("status", {**snr, "status": details})
