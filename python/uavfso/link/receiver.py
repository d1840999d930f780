"""Samples in; checked bytes, packets, PRBS counts and status out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ..modems import ModemSpec, load_modem, modem_names
from .cells import Cell, PacketReader
from .codec import GroupCodec, chip_swing, encoder_print, name_hash
from .frame import CONTENTS, FRAME_CHIPS, VERSION, Header
from .groups import Group, GroupCollector
from .status import Status, measure
from .sync import Synchroniser
from .transmitter import nominal_knowledge, prbs_of_group
from .waveform import Samples, check_sps

_SLICE_FRAMES = 8


@dataclass(frozen=True)
class Segment:
    """Bytes that passed their CRC, and where they belong in a stream."""

    stream: int
    offset: int
    data: bytes
    end: bool


@dataclass(frozen=True)
class Packet:
    data: bytes


@dataclass(frozen=True)
class PrbsCount:
    group: int
    bits: int
    errors: int


Event = Segment | Packet | PrbsCount | Status


class Receiver:
    """Call `feed` with samples as they come, and `flush` when they end.

    The header tells it the interleaver depth, the outer code and the kind of content.

    Args:
        modem: a name, a model file or a Modem with the transmitter's encoder.
        sps: samples a chip, within 0.2% of the truth.
        subcarrier: take complex samples from a transmitter in subcarrier mode.
        scenario: what a learned modem is told about the link.
    """

    def __init__(
        self,
        modem: ModemSpec = "csi",
        sps: float = 4,
        *,
        subcarrier: bool = False,
        scenario: str = "paper",
    ) -> None:
        sps = check_sps(sps)
        self.knowledge = nominal_knowledge(scenario)
        self.modem = load_modem(modem)
        self.sync = Synchroniser(sps, subcarrier, chip_swing(self.modem, self.knowledge))
        self.frames_heard = 0
        self.ended = False
        """Whether the latest stream's last group has gone by."""
        self._mismatch: str | None = None
        self._print = encoder_print(self.modem, self.knowledge)
        self.collector = GroupCollector()
        self._format: tuple[int, ...] = ()
        self._codec: GroupCodec | None = None
        self._packets = PacketReader()
        self._reported_lock = False

    @property
    def problem(self) -> str | None:
        """Why the latest frames cannot be decoded, if they cannot."""
        if self.sync.other_version is not None and not self.frames_heard:
            return (
                f"the frames are in format version {self.sync.other_version}, "
                f"and this release reads version {VERSION}"
            )
        return self._mismatch

    def feed(self, samples: Samples) -> list[Event]:
        events: list[Event] = []
        step = int(_SLICE_FRAMES * FRAME_CHIPS * self.sync.sps)
        for start in range(0, len(samples), step):
            frames = self.sync.feed(samples[start : start + step])
            events += self._accept(self.collector.feed(frames))
        return events

    def flush(self) -> list[Event]:
        groups = [*self.collector.feed(self.sync.flush()), *self.collector.flush(), None]
        return list(self._accept(groups, final=True))

    def receive(self, samples: Samples) -> list[Event]:
        """Everything in a whole recording."""
        return self.feed(samples) + self.flush()

    def _accept(self, groups: Iterable[Group | None], final: bool = False) -> Iterator[Event]:
        for group in groups:
            if group:
                yield from self._decode(group, final)
            elif self._reported_lock:
                self._reported_lock = False
                yield Status(locked=False)

    def codec_for(self, header: Header) -> GroupCodec | None:
        """The codec for this transmission, or None with `problem` set."""
        if header.format != self._format:
            self._format, self._packets = header.format, PacketReader()
            self._codec, self._mismatch = None, None
            if header.modem_print != self._print:
                self._mismatch = self._name_mismatch(header)
                return None
            try:
                self._codec = GroupCodec(self.modem, header.depth, bool(header.outer_code))
            except ValueError as error:
                self._mismatch = str(error)
        return self._codec

    def _name_mismatch(self, header: Header) -> str:
        if header.modem_name == name_hash(self.modem.name):
            sender = f"another version of {self.modem.name}"
        else:
            names = [name for name in modem_names() if name_hash(name) == header.modem_name]
            sender = " or ".join(names) or "a model that is not built in"
        return f"wrong model: the transmitter uses {sender}, and the receiver {self.modem.name}"

    def _decode(self, group: Group, final: bool) -> Iterator[Event]:
        header, first = group.header, not self.frames_heard
        self.frames_heard += group.heard
        # Joining late, or stopping early, is no fault of the link's, so it counts as no error.
        cut_off = (first and not group.frames[0]) or (final and not group.frames[-1])
        if codec := self.codec_for(header):
            if CONTENTS[header.content] != "prbs":
                yield from self._read_cells(group, codec)
            elif group.heard and not cut_off:
                bits = codec.decode(group.frames, self.knowledge, codec.bits)
                errors = int(np.count_nonzero(bits != prbs_of_group(codec, group.index)))
                yield PrbsCount(group.index, codec.bits, errors)
        if group.heard:
            self._reported_lock, self.ended = True, bool(header.last)
            yield measure(group.present, 1 - group.heard / header.depth, group.clock_offset)

    def _read_cells(self, group: Group, codec: GroupCodec) -> Iterator[Event]:
        header, size = group.header, codec.cell_bytes
        in_use = max(header.last, -(-header.length // codec.cell_capacity))
        count = min(in_use, codec.cells) if group.heard else codec.cells
        if not count:
            return
        data = np.packbits(codec.decode(group.frames, self.knowledge, 8 * size * count)).tobytes()
        for start in range(0, len(data), size):
            cell = Cell.unpack(data[start : start + size], header.stream)
            if cell is None:
                continue
            if CONTENTS[header.content] == "packets":
                yield from map(Packet, self._packets.feed(cell))
            else:
                self.ended |= cell.end
                yield Segment(header.stream, cell.offset, cell.data, cell.end)
