"""A streaming BER tester."""

import numpy as np
import pmt
from gnuradio import gr

from .. import checks
from ..link.prbs import BerTester
from .base import Block


class ber_sink(Block):
    """Locks to a PRBS at any delay and counts its errors, through fades too.

    In: bits, one a byte. Every `interval` bits, and at the end, it publishes `bits`, `errors`,
    `ber`, `slips` and `locked` on `report`. With `stream_output`, three float outputs carry BER,
    errors and bits at that interval; connect as many as you need, from the first.
    """

    def __init__(self, order: int = 15, interval: int = 100_000, stream_output: bool = False):
        tester = BerTester(order)
        interval = checks.integer("interval", interval, 1, 1 << 30)
        outputs = gr.py_io_signature(1, 3, [np.float32]) if stream_output else ()
        super().__init__(
            "uavfso_ber_sink", [np.uint8], outputs, batch=1 if stream_output else 1 << 16
        )
        self._tester = tester
        self._interval, self._since_report = interval, 0
        self._kept = 0
        if stream_output:
            self.set_relative_rate(1, min(interval, 1 << 16))
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.message_port_register_out(pmt.intern("report"))
        self.listen("reset", lambda message: self.reset(), raw=True)

    def counts(self) -> dict[str, float]:
        with self._lock:
            names = ("bits", "errors", "ber", "slips", "locked")
            return {name: getattr(self._tester, name) for name in names}

    def reset(self) -> None:
        """Zero the counts, and keep the lock."""
        with self._lock:
            self._tester.reset()

    def start(self) -> bool:
        self._kept = 0  # GNU Radio empties its buffers on a restart
        return super().start()

    def forecast(self, wanted: int, inputs: int) -> list[int]:
        return [1 + self._kept if self.items_left() is None else 1]

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        bits, done, reports = inputs[0], self._kept, 0
        while done < len(bits) and not (outputs and reports == len(outputs[0])):
            piece = bits[done : done + self._interval - self._since_report]
            self._tester.feed(piece)
            done += len(piece)
            self._since_report = (self._since_report + len(piece)) % self._interval
            if not self._since_report:
                counts = self.counts()
                self.publish("report", counts)
                for output, name in zip(outputs, ("ber", "errors", "bits"), strict=False):
                    output[reports] = counts[name]
                reports += 1
        # One counted bit stays in the buffer, or the stream's end would not wake this block.
        self._kept = int(not self.has_ended(bits[:done]))
        if not self._kept:
            self._tester.finish()
            self.publish("report", self.counts())
        self.consume_each(done - self._kept)
        return reports if outputs else 0
