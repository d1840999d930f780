"""The frame on the wire: a preamble, a protected header and whitened payload chips."""

import hashlib
import zlib
from dataclasses import dataclass

import numpy as np

from ..modems.base import Bits, Floats
from ..modems.trellis import TrellisCode

VERSION = 1
PREAMBLE_CHIPS = 128
HEADER_CHIPS = 512
SYNC_CHIPS = PREAMBLE_CHIPS + HEADER_CHIPS
PAYLOAD_CHIPS = 8192
FRAME_CHIPS = SYNC_CHIPS + PAYLOAD_CHIPS
MAX_DEPTH = 1023
SEQUENCES = 2**25
STREAMS = 2**12
CONTENTS = ("bytes", "packets", "prbs")


def bits_of(data: bytes) -> Bits:
    return np.unpackbits(np.frombuffer(data, np.uint8))


def signs_of(bits: Bits) -> Floats:
    return 2 * bits.astype(np.float32) - 1


# A 127-chip m-sequence and a zero, at the rotation with the lowest aperiodic sidelobes.
PREAMBLE = bits_of(bytes.fromhex("fea99dd2c6f6b648e17cae689e286080"))
HEADER_WHITENING = bits_of(hashlib.shake_128(b"uavfso header").digest(HEADER_CHIPS // 8))
PAYLOAD_WHITENING = bits_of(hashlib.shake_128(b"uavfso payload").digest(PAYLOAD_CHIPS // 8))

_CODE = TrellisCode(polynomials=(0o561, 0o753), block_bits=128)
_HEADER_SIGNS = -signs_of(HEADER_WHITENING)
_FIELD_BITS = (4, 2, 1, 1, 1, 8, 12, 10, 12, 25, 20)
_FIELD_BYTES = 12


@dataclass(frozen=True)
class Header:
    version: int
    content: int
    """An index into CONTENTS."""
    outer_code: int
    last: int
    """1 in the last group of a stream."""
    closing: int
    """1 when no payload follows: this header only marks where the frame before it ends."""
    modem_name: int
    """A hash of the modem's name, so that a receiver can say which one it should load."""
    modem_print: int
    """A hash of the modem's encoder, which is what the two ends must share."""
    depth: int
    """Frames in each interleaved group."""
    stream: int
    sequence: int
    length: int
    """Bytes of data in this frame's group."""

    @property
    def group(self) -> int:
        return self.sequence // self.depth

    @property
    def format(self) -> tuple[int, ...]:
        """The fields that stay the same throughout one transmission."""
        return (self.stream, self.content, self.outer_code, self.modem_print, self.depth)

    def pack(self) -> bytes:
        word = 0
        for value, width in zip(vars(self).values(), _FIELD_BITS, strict=True):
            if not 0 <= value < 1 << width:
                raise ValueError(f"{value} does not fit a {width}-bit header field")
            word = word << width | value
        fields = word.to_bytes(_FIELD_BYTES, "big")
        return fields + zlib.crc32(fields).to_bytes(4, "big")

    @classmethod
    def unpack(cls, data: bytes) -> "Header | None":
        """None unless the CRC holds and the fields make sense."""
        fields = data[:_FIELD_BYTES]
        if data[_FIELD_BYTES:] != zlib.crc32(fields).to_bytes(4, "big"):
            return None
        word, values = int.from_bytes(fields, "big"), []
        for width in reversed(_FIELD_BITS):
            word, value = divmod(word, 1 << width)
            values.append(value)
        header = cls(*reversed(values))
        if header.version == VERSION and (header.depth == 0 or header.content >= len(CONTENTS)):
            return None
        return header


def sync_words(headers: list[Header]) -> Bits:
    """[headers, SYNC_CHIPS]: the preamble, then the coded header twice."""
    coded = _CODE.encode(bits_of(b"".join(h.pack() for h in headers)).reshape(len(headers), -1))
    preambles = np.broadcast_to(PREAMBLE, (len(headers), PREAMBLE_CHIPS))
    return np.hstack([preambles, np.hstack([coded, coded]) ^ HEADER_WHITENING])


def read_header(llrs: Floats) -> Header | None:
    """The header behind HEADER_CHIPS chip LLRs, if it survived."""
    combined = (llrs * _HEADER_SIGNS).reshape(2, -1).sum(axis=0, keepdims=True)
    return Header.unpack(np.packbits(_CODE.decode(combined) > 0).tobytes())
