"""One group of frames: outer code, modem, interleaver and whitening, in both directions."""

import hashlib
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from ..modems import CodedModem, Knowledge, Modem
from ..modems.base import Bits, Floats
from ..modems.classical.viterbi import Viterbi
from . import feedback
from .cells import CELL_OVERHEAD, MAX_CELL_BYTES
from .frame import PAYLOAD_CHIPS, PAYLOAD_WHITENING, bits_of, signs_of
from .levels import STEP_CHIPS, Levels

# A chip can be wrong however sure the receiver is, for example at the edge of a blackout.
_MAX_LLR = 30
_SURE_LLR = 8
_PAYLOAD_SIGNS = -signs_of(PAYLOAD_WHITENING)
_MIN_CELL_BYTES = CELL_OVERHEAD + 4


def name_hash(name: str) -> int:
    return zlib.crc32(name.encode(errors="replace")) % 2**8


def encoder_print(modem: Modem, knowledge: Knowledge) -> int:
    """A hash of what the modem sends. A fine-tuned receiver keeps that of its base model."""
    digest = modem.weights_digest or modem.digest
    if digest and not isinstance(modem, CodedModem):
        # A network's analogue chips may differ in their last bits between machines.
        return zlib.crc32(digest.encode()) % 2**12
    return zlib.crc32(np.rint(8 * _probe(modem, knowledge)).astype(np.uint8).tobytes()) % 2**12


def chip_swing(modem: Modem, knowledge: Knowledge) -> float:
    """The RMS of the modem's chips about 0.5, over that of on-off chips."""
    return max(float(np.sqrt(np.mean((2 * _probe(modem, knowledge) - 1) ** 2))), 1e-3)


def _probe(modem: Modem, knowledge: Knowledge) -> Floats:
    bits = bits_of(hashlib.shake_128(b"uavfso probe").digest(8 * modem.block_bits))
    return _encode(modem, bits.reshape(-1, modem.block_bits), knowledge)


def _encode(modem: Modem, bits: Bits, knowledge: Knowledge) -> Floats:
    if isinstance(modem, CodedModem):
        return modem.code.encode(bits).astype(np.float32)
    return modem.encode(bits, knowledge)


class Interleaver:
    """A fixed pseudo-random order.

    A regular one would spread each codeword more evenly, but combined with a modem's own regular
    interleaver it can put neighbours in the trellis into one fade.
    """

    def __init__(self, size: int) -> None:
        # The order is part of the format, so it comes from a hash and not from NumPy's generators.
        keys = np.frombuffer(hashlib.shake_128(b"uavfso order").digest(4 * size), "<u4")
        index = np.arange(size)
        self._places = np.sort(keys.astype(np.int64) << 31 | index) & (2**31 - 1)
        self._sources = np.empty_like(index)
        self._sources[self._places] = index

    def spread(self, items: np.ndarray) -> np.ndarray:
        return items.take(self._sources)

    def gather(self, items: np.ndarray, count: int | None = None) -> np.ndarray:
        """The first `count` items, back in their own order."""
        return items.take(self._places[:count])


class GroupCodec:
    """Carries `bits` bits, or `cells` cells of `cell_bytes`, in the payload of `depth` frames."""

    def __init__(self, modem: Modem, depth: int, outer_code: bool) -> None:
        self.modem, self.depth, self.has_outer_code = modem, depth, bool(outer_code)
        self._blocks = depth * PAYLOAD_CHIPS // modem.block_chips
        self._interleaver = Interleaver(depth * PAYLOAD_CHIPS)
        self._response = feedback.response_of(modem)
        self._outer = Viterbi() if outer_code else None
        self.bits = self._blocks * modem.block_bits
        if self._outer:
            words = self.bits // self._outer.block_chips
            self._outer_interleaver = Interleaver(max(1, words * self._outer.block_chips))
            self.bits = words * self._outer.block_bits
        self.cells = max(1, -(-(self.bits // 8) // MAX_CELL_BYTES))
        self.cell_bytes = self.bits // 8 // self.cells
        if self.cell_bytes < _MIN_CELL_BYTES:
            raise ValueError(f"the interleaver is too short to hold any data from {modem.name}")
        if modem.rate > 1:
            raise ValueError(f"the link carries at most one bit a chip, which {modem.name} exceeds")
        # Whitening balances the chips; this also evens out their power when they are analogue.
        self._scrambler = bits_of(hashlib.shake_128(b"uavfso bits").digest(self.bits // 8 + 1))[
            : self.bits
        ]

    @property
    def cell_capacity(self) -> int:
        return self.cell_bytes - CELL_OVERHEAD

    def encode(self, bits: Bits, knowledge: Knowledge) -> Floats:
        """Up to `self.bits` bits -> [depth, PAYLOAD_CHIPS]."""
        bits = _padded(bits, self.bits) ^ self._scrambler
        if self._outer:
            words = self._outer.encode(bits.reshape(-1, self._outer.block_bits))
            bits = self._outer_interleaver.spread(words.ravel())
        blocks = _padded(bits, self._blocks * self.modem.block_bits).reshape(self._blocks, -1)
        chips = self._spread(_encode(self.modem, blocks, knowledge).ravel())
        return np.abs(chips - PAYLOAD_WHITENING)

    def decode(self, frames: Sequence[Levels | None], knowledge: Knowledge, count: int) -> Bits:
        """The first `count` bits of a group. A missing frame is an erasure."""
        rows = [row for row, levels in enumerate(frames) if levels]
        return self.decode_rows(rows, *common_scale([f for f in frames if f], knowledge), count)

    def decode_rows(
        self, rows: list[int], chips: Floats, gains: Floats, knowledge: Knowledge, count: int
    ) -> Bits:
        """As `decode`, from the frames at `rows` as `common_scale` gives them."""
        if not isinstance(self.modem, CodedModem):
            llrs = self._decode_chips(rows, chips, gains, knowledge, self._blocks_for(count))
            return self._finish(llrs, count)
        # A learned modem equalises here, while the chips are still in channel order.
        llrs = _demap(self.modem, chips, gains, knowledge)
        if self._response is None:
            return self.decode_llrs(rows, llrs, count)
        bit_llrs = self._decode_code(rows, llrs, self._blocks)
        for _ in range(feedback.PASSES):
            if np.abs(bit_llrs).min() > _SURE_LLR:
                break
            signs = feedback.expected_signs(self.modem.code, bit_llrs).ravel()
            signs = self._spread(signs) * _PAYLOAD_SIGNS
            for index, row in enumerate(rows):
                llrs[index] = feedback.cancel_smear(
                    self._response, chips[index], gains[index], signs[row]
                )
            bit_llrs = self._decode_code(rows, llrs, self._blocks)
        return self._finish(bit_llrs, count)

    def decode_llrs(self, rows: list[int], llrs: Floats, count: int) -> Bits:
        """As `decode`, from an LLR for each chip of the frames at `rows`."""
        return self._finish(self._decode_code(rows, llrs, self._blocks_for(count)), count)

    def _decode_code(self, rows: list[int], llrs: Floats, blocks: int) -> Floats:
        assert isinstance(self.modem, CodedModem)
        llrs = np.clip(llrs, -_MAX_LLR, _MAX_LLR) * _PAYLOAD_SIGNS
        return self.modem.code.decode(self._gather(rows, llrs, blocks))

    def _decode_chips(
        self, rows: list[int], chips: Floats, gains: Floats, knowledge: Knowledge, blocks: int
    ) -> Floats:
        """For a modem with no separate code, the chips themselves are de-interleaved."""
        centred = self._gather(rows, (chips - gains / 2) * _PAYLOAD_SIGNS, blocks)
        gains = self._gather(rows, gains, blocks)
        if self.modem.takes_gains:
            return self.modem.decode(centred + gains / 2, knowledge, gains)
        # Told no gains, the modem does best on chips equalised for the least squared error.
        noise = np.float32(4 * (knowledge.noise_sigma or 1) ** 2)
        weights = gains * (1 + noise) / (gains**2 + noise)
        return self.modem.decode(0.5 + centred * weights, knowledge)

    def _blocks_for(self, count: int) -> int:
        return self._blocks if self._outer else -(-count // self.modem.block_bits)

    def _spread(self, chips: Floats) -> Floats:
        whole = _padded(chips, self.depth * PAYLOAD_CHIPS)
        return self._interleaver.spread(whole).reshape(self.depth, -1)

    def _gather(self, rows: list[int], values: Floats, blocks: int) -> Floats:
        whole = np.zeros((self.depth, PAYLOAD_CHIPS), np.float32)
        whole[rows] = values
        gathered = self._interleaver.gather(whole.ravel(), blocks * self.modem.block_chips)
        return gathered.reshape(blocks, -1)

    def _finish(self, llrs: Floats, count: int) -> Bits:
        if self._outer:
            words = self._outer_interleaver.gather(llrs.ravel())
            llrs = self._outer.decode(words.reshape(-1, self._outer.block_chips))
        return (llrs.ravel()[:count] > 0).view(np.uint8) ^ self._scrambler[:count]


def _demap(modem: CodedModem, chips: Floats, gains: Floats, knowledge: Knowledge) -> Floats:
    """A network is most of a receiver's work, so a second thread takes half of the frames."""

    def part(rows: slice) -> Floats:
        return modem.demap(chips[rows], knowledge, gains[rows] if modem.takes_gains else None)

    half = (len(chips) + 2) // 4 * 2  # an even count fills the network's batches
    if not modem.decoder_depth or len(chips) < 4:
        return part(slice(None))
    with ThreadPoolExecutor(1) as pool:
        second = pool.submit(part, slice(half, None))
        return np.vstack([part(slice(half)), second.result()])


def common_scale(
    frames: Sequence[Levels], knowledge: Knowledge
) -> tuple[Floats, Floats, Knowledge]:
    """Chips and gains, [frames, PAYLOAD_CHIPS], scaled to one noise level and a mean gain of 1."""
    sigmas = np.array([[levels.noise_sigma] for levels in frames], np.float32)
    gains = np.stack([levels.gains for levels in frames]) / sigmas
    mean_gain = max(float(gains.mean()), 0.1)
    chips = np.stack([levels.chips for levels in frames]) / (sigmas * np.float32(mean_gain))
    knowledge = replace(knowledge, noise_sigma=1 / mean_gain, mean_gain=1.0, fading="correlated")
    return chips, np.repeat(gains / np.float32(mean_gain), STEP_CHIPS, axis=1), knowledge


def _padded(items: np.ndarray, size: int) -> np.ndarray:
    return items if len(items) == size else np.pad(items, (0, size - len(items)))
