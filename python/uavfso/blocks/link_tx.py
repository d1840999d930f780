"""The testbed transmitter as a block."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ..link.transmitter import Transmitter
from ..link.waveform import Samples
from ..modems import ModemSpec
from .base import WORK_DONE, Block
from .messages import Pmt

MAX_QUEUED_BYTES = 64 << 20
_PATIENCE_S = 0.2  # for more of a byte stream, before a part-filled group is sent
_POLL_S = 0.005


class link_tx(Block):
    """Bytes, packets or a PRBS in; float samples out, or complex ones with `subcarrier`.

    `content` is "bytes" (a stream input), "packets" (PDUs on the `packets` port; `pmt.PMT_EOF`
    ends the stream) or "prbs" (no input). With no data the block falls idle, then gives no
    samples; with `continuous` it sends empty frames, which keep a device fed and a receiver locked.
    Other keywords are `Transmitter`'s.
    """

    def __init__(
        self,
        modem: ModemSpec = "csi",
        sps: float = 4,
        sample_rate: float | None = None,
        interleaver_ms: float = 200,
        *,
        continuous: bool = False,
        **options: Any,
    ) -> None:
        transmitter = Transmitter(modem, sps, sample_rate, interleaver_ms, **options)
        in_sig = [np.uint8] if transmitter.content == "bytes" else []
        out_type = np.complex64 if transmitter.subcarrier else np.float32
        super().__init__("uavfso_link_tx", in_sig, [out_type], batch=1 << 18)
        self.transmitter = transmitter
        self._continuous = continuous or transmitter.content == "prbs"
        self._pieces: Iterator[Samples] | None = None
        self._piece: Samples = np.zeros(0, np.float32)
        self._ending = self._sending_end = False
        self._fed_at = 0.0
        self.set_tag_propagation_policy(gr.TPP_DONT)
        if transmitter.content == "packets":
            self.listen("packets", self._queue_packet, raw=True)
            self.set_blkd_input_timer_value(20)

    def _queue_packet(self, message: Pmt) -> None:
        if pmt.is_eof_object(message):
            self._ending = True
        elif not (pmt.is_pair(message) and pmt.is_u8vector(pmt.cdr(message))):
            raise ValueError("expected a PDU of bytes")
        elif self._ending:
            raise ValueError("the stream has ended")
        elif self.transmitter.queued_bytes > MAX_QUEUED_BYTES:
            raise ValueError(f"over {MAX_QUEUED_BYTES >> 20} MiB of packets are waiting already")
        else:
            self.transmitter.write(bytes(pmt.u8vector_elements(pmt.cdr(message))))

    def forecast(self, wanted: int, inputs: int) -> list[int]:
        busy = self._continuous or self._pieces or self.transmitter.queued_bytes
        return [0 if busy or self.items_left() is not None else 1 for _ in range(inputs)]

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        if inputs:
            self._take_bytes(inputs[0])
        produced = self._drain(outputs[0])
        if not produced and self._sending_end:
            self._ending = self._sending_end = False
            return WORK_DONE
        if not produced:
            self._pieces = self._next_pieces(is_stream=bool(inputs))
            produced = self._drain(outputs[0])
        return produced

    def _take_bytes(self, data: np.ndarray) -> None:
        room = 2 * self.transmitter.group_bytes - self.transmitter.queued_bytes
        self._ending = len(data) <= room and self.has_ended(data)
        if count := min(len(data), room):
            self.transmitter.write(data[:count].tobytes())
            self.consume(0, count)
        if len(data):
            self._fed_at = time.monotonic()

    def _next_pieces(self, is_stream: bool) -> Iterator[Samples] | None:
        transmitter = self.transmitter
        if transmitter.queued_bytes > transmitter.group_bytes:
            return transmitter.group()
        if self._ending:
            self._sending_end = True
            return transmitter.finish()
        if self._continuous:
            return transmitter.group()
        if is_stream and time.monotonic() - self._fed_at < _PATIENCE_S:
            time.sleep(_POLL_S)
            return None
        return transmitter.flush()

    def _drain(self, output: np.ndarray) -> int:
        produced = 0
        while self._pieces and produced < len(output):
            if not len(self._piece):
                piece = next(self._pieces, None)
                if piece is None:
                    self._pieces = None
                    break
                self._piece = piece
            count = min(len(self._piece), len(output) - produced)
            output[produced : produced + count] = self._piece[:count]
            self._piece, produced = self._piece[count:], produced + count
        return produced
