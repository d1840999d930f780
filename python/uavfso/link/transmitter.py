"""Bytes, packets or a PRBS in; samples out."""

import math
from collections.abc import Iterator

import numpy as np

from .. import checks
from ..modems import Knowledge, ModemSpec, load_modem
from ..modems.base import Bits, Floats
from ..physics.scenario import load_scenario
from .cells import CellWriter
from .codec import GroupCodec, encoder_print, name_hash
from .frame import (
    CONTENTS,
    FRAME_CHIPS,
    MAX_DEPTH,
    SEQUENCES,
    STREAMS,
    VERSION,
    Header,
    bits_of,
    sync_words,
)
from .prbs import prbs_bits
from .waveform import Samples, Shaper, check_sps, upconvert

DEFAULT_CHIP_RATE = 1e6
PRBS_ORDER = 15
_LEAD_CHIPS = 256  # an AC-coupled receiver settles on these before the first preamble
_TAIL_FRAMES = 2  # of idle, so that a live receiver finishes even if the closing header is lost


def check_sample_rate(sample_rate: object, sps: float) -> float:
    if sample_rate is None:
        return sps * DEFAULT_CHIP_RATE
    return checks.number("sample_rate", sample_rate, 1, 1e12, "samples a second")


def nominal_knowledge(scenario: str = "paper") -> Knowledge:
    loaded = load_scenario(scenario)
    return Knowledge(loaded, loaded.nominal)


def prbs_of_group(codec: GroupCodec, group: int) -> Bits:
    return prbs_bits(PRBS_ORDER, group * codec.bits, codec.bits)


class Transmitter:
    """Queue data with `write`, then draw samples from `full_groups`, `flush` or `finish`.

    Args:
        modem: a name, a model file or a Modem.
        sps: samples a chip, any real number from 2 to 256.
        sample_rate: only converts `interleaver_ms`. None means 1 Mchip/s.
        interleaver_ms: the time over which each codeword is spread; 0 for a single frame.
        content: "bytes", "packets" (each `write` is one), or "prbs" (needs no data).
        outer_code: add gr-fec's K = 7, rate 1/2 code around the modem.
        low, high: the levels of a dark and a lit chip. No sample lies outside them.
        idle: the level between transmissions. None means the level in range nearest to 0.
        pulse: "rectangular", or "smooth" for a narrower spectrum.
        subcarrier: give complex samples, on a carrier at a quarter of the sample rate.
        seed: fixes the stream's identifier.
    """

    def __init__(
        self,
        modem: ModemSpec = "csi",
        sps: float = 4,
        sample_rate: float | None = None,
        interleaver_ms: float = 200,
        *,
        content: str = "bytes",
        outer_code: bool = False,
        low: float = 0.0,
        high: float = 1.0,
        idle: float | None = None,
        pulse: str = "rectangular",
        subcarrier: bool = False,
        seed: int | None = None,
    ) -> None:
        self.sps = check_sps(sps)
        self.sample_rate = check_sample_rate(sample_rate, self.sps)
        self.content = checks.choice("content", content, CONTENTS)
        self.subcarrier = subcarrier
        self._low = checks.number("low", low, 0 if subcarrier else -1e6, 1e6)
        self._high = checks.number("high", high, -1e6, 1e6)
        if self._high <= self._low:
            raise ValueError(f"high ({high}) must be above low ({low})")
        nearest_zero = min(max(0.0, self._low), self._high)
        self._idle = nearest_zero if idle is None else checks.number("idle", idle, low, high)
        self._shaper = Shaper(self.sps, pulse, self._idle)
        self._stream = checks.seed_or_fresh(seed) % STREAMS
        depth = self._depth_for(interleaver_ms)
        self.codec = GroupCodec(load_modem(modem), depth, outer_code)
        self._knowledge = nominal_knowledge()
        self._print = encoder_print(self.codec.modem, self._knowledge)
        self._writer = CellWriter()
        self._sequence = 0
        self.samples_sent = 0
        self._on_air = False

    def _depth_for(self, interleaver_ms: float) -> int:
        frame_ms = 1e3 * FRAME_CHIPS * self.sps / self.sample_rate
        longest = math.floor(1e3 * MAX_DEPTH * frame_ms) / 1e3
        asked = checks.number("interleaver_ms", interleaver_ms, 0, longest, "at this chip rate")
        return max(1, round(asked / frame_ms))

    @property
    def group_bytes(self) -> int:
        """The data that one group holds."""
        return self.codec.cells * self.codec.cell_capacity

    @property
    def group_seconds(self) -> float:
        return self.codec.depth * FRAME_CHIPS * self.sps / self.sample_rate

    @property
    def queued_bytes(self) -> int:
        return len(self._writer)

    def write(self, data: bytes) -> None:
        if self.content == "prbs":
            raise ValueError("a PRBS transmitter takes no data")
        (self._writer.add_packet if self.content == "packets" else self._writer.add_bytes)(data)

    def full_groups(self) -> Iterator[Samples]:
        """Send while more than a group is queued, so that the last one can be marked as such."""
        while self.queued_bytes > self.group_bytes:
            yield from self.group()

    def flush(self) -> Iterator[Samples]:
        """Send everything queued and fall idle. The stream may go on later."""
        while self.queued_bytes:
            yield from self.group()
        yield from self._close(last=False)

    def finish(self) -> Iterator[Samples]:
        """Send everything queued, mark the end of the stream and fall idle."""
        yield from self.full_groups()
        yield from self.group(last=True)
        yield from self._close(last=True)

    def transmit(self, data: bytes) -> Samples:
        """The whole transmission of `data`, as one array."""
        self.write(data)
        return np.concatenate(list(self.finish()))

    def group(self, last: bool = False) -> Iterator[Samples]:
        """Send one group with whatever is queued, even nothing, a frame at a time."""
        depth, queued = self.codec.depth, self.queued_bytes
        if self._sequence + depth >= SEQUENCES:
            self._sequence = 0
        payloads = self.codec.encode(self._group_bits(last), self._knowledge)
        length = queued - self.queued_bytes
        headers = [self._header(self._sequence + row, last, length) for row in range(depth)]
        self._sequence += depth
        if not self._on_air:
            self._on_air = True
            yield self._shape_chips(np.arange(_LEAD_CHIPS, dtype=np.float32) % 2)
        for chips in np.hstack([sync_words(headers), payloads]):
            yield self._shape_chips(chips)

    def idle(self) -> Samples:
        """A frame's time at the idle level."""
        return self._shape(np.full(FRAME_CHIPS, self._idle, np.float32))

    def _group_bits(self, last: bool) -> Bits:
        codec = self.codec
        if self.content == "prbs":
            return prbs_of_group(codec, self._sequence // codec.depth)
        count = min(codec.cells, max(last, -(-self.queued_bytes // codec.cell_capacity)))
        cells = [self._writer.take(codec.cell_capacity, last) for _ in range(count)]
        return bits_of(b"".join(cell.pack(codec.cell_bytes, self._stream) for cell in cells))

    def _close(self, last: bool) -> Iterator[Samples]:
        if self._on_air:
            self._on_air = False
            header = self._header(self._sequence, last, 0, closing=True)
            yield self._shape_chips(sync_words([header])[0].astype(np.float32))
            # A subcarrier's receiver works in blocks, and holds back more samples.
            for _ in range(2 * _TAIL_FRAMES if self.subcarrier else _TAIL_FRAMES):
                yield self.idle()

    def _header(self, sequence: int, last: bool, length: int, closing: bool = False) -> Header:
        return Header(
            version=VERSION,
            content=CONTENTS.index(self.content),
            outer_code=int(self.codec.has_outer_code),
            last=int(last),
            closing=int(closing),
            modem_name=name_hash(self.codec.modem.name),
            modem_print=self._print,
            depth=self.codec.depth,
            stream=self._stream,
            sequence=sequence,
            length=length,
        )

    def _shape_chips(self, chips: Floats) -> Samples:
        return self._shape(chips * np.float32(self._high - self._low) + np.float32(self._low))

    def _shape(self, levels: Floats) -> Samples:
        samples = np.clip(self._shaper(levels), *_inner_bounds(self._low, self._high))
        first, self.samples_sent = self.samples_sent, self.samples_sent + len(samples)
        return upconvert(samples, first) if self.subcarrier else samples


def _inner_bounds(low: float, high: float) -> tuple[np.float32, np.float32]:
    """The nearest float32 values that do not lie outside [low, high]."""
    bottom, top = np.float32(low), np.float32(high)
    return (
        np.nextafter(bottom, top) if float(bottom) < low else bottom,
        np.nextafter(top, bottom) if float(top) > high else top,
    )
