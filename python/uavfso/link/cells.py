"""Cuts a byte stream into self-describing cells, each with a CRC, and finds packets in them."""

import zlib
from collections import deque
from dataclasses import dataclass

MAX_CELL_BYTES = 1024
"""A group is cut into the fewest equal cells that are no larger."""
CELL_OVERHEAD = 12
MAX_PACKET_BYTES = 65535
_NO_PACKET = 1023
_PREFIX_BYTES = 2


@dataclass(frozen=True)
class Cell:
    offset: int
    """Where `data` lies in the stream."""
    data: bytes
    first_packet: int | None = None
    """Where in `data` the first packet starts, so that a receiver can resume after a hole."""
    end: bool = False

    def pack(self, size: int, stream: int) -> bytes:
        first = _NO_PACKET if self.first_packet is None else self.first_packet
        word = self.offset << 21 | len(self.data) << 11 | first << 1 | self.end
        body = word.to_bytes(8, "big") + self.data.ljust(size - CELL_OVERHEAD, b"\0")
        return body + zlib.crc32(body, stream).to_bytes(4, "big")

    @classmethod
    def unpack(cls, raw: bytes, stream: int) -> "Cell | None":
        """None for a damaged cell, or one from another stream."""
        body = raw[:-4]
        if len(raw) < CELL_OVERHEAD or zlib.crc32(body, stream).to_bytes(4, "big") != raw[-4:]:
            return None
        word = int.from_bytes(body[:8], "big")
        used, first = word >> 11 & 1023, word >> 1 & 1023
        if used > len(raw) - CELL_OVERHEAD or used <= first < _NO_PACKET:
            return None
        return cls(
            word >> 21, body[8 : 8 + used], None if first == _NO_PACKET else first, bool(word & 1)
        )


class CellWriter:
    """Queues bytes or packets, and hands them out as cells."""

    def __init__(self) -> None:
        self._queue = bytearray()
        self._offset = 0
        self._packet_starts: deque[int] = deque()

    def __len__(self) -> int:
        return len(self._queue)

    def add_bytes(self, data: bytes) -> None:
        self._queue += data

    def add_packet(self, packet: bytes) -> None:
        if len(packet) > MAX_PACKET_BYTES:
            raise ValueError(f"a packet holds at most {MAX_PACKET_BYTES} bytes, not {len(packet)}")
        self._packet_starts.append(self._offset + len(self._queue))
        self._queue += len(packet).to_bytes(_PREFIX_BYTES, "big") + packet

    def take(self, capacity: int, ending: bool) -> Cell:
        """The next cell. With `ending`, the one that empties the queue ends the stream."""
        offset, data = self._offset, bytes(self._queue[:capacity])
        del self._queue[:capacity]
        self._offset += len(data)
        starts = []
        while self._packet_starts and self._packet_starts[0] < self._offset:
            starts.append(self._packet_starts.popleft() - offset)
        return Cell(offset, data, starts[0] if starts else None, ending and not self._queue)


class PacketReader:
    """Rebuilds the packets whose every cell arrived."""

    def __init__(self) -> None:
        self._partial = bytearray()
        self._next_offset: int | None = None

    def feed(self, cell: Cell) -> list[bytes]:
        if cell.offset == self._next_offset:
            self._partial += cell.data
        elif cell.first_packet is not None:
            self._partial = bytearray(cell.data[cell.first_packet :])
        else:
            return []
        self._next_offset = cell.offset + len(cell.data)
        packets = []
        while len(self._partial) >= _PREFIX_BYTES:
            end = _PREFIX_BYTES + int.from_bytes(self._partial[:_PREFIX_BYTES], "big")
            if len(self._partial) < end:
                break
            packets.append(bytes(self._partial[_PREFIX_BYTES:end]))
            del self._partial[:end]
        return packets
