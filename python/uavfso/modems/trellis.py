"""A tail-biting convolutional code with a soft-output (BCJR) decoder."""

import hashlib
import math
from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from .. import _kernels, checks
from .base import Bits, Code, Floats

MAX_BLOCK_BITS = 4096


class TrellisCode(Code):
    """Rate 1/n, for n generator polynomials whose top bit taps the newest input.

    The chips are interleaved, so that neighbours on the channel are far apart in the trellis,
    and half of them are inverted, so that constant data still has a mean of 0.5.
    """

    def __init__(self, polynomials: Sequence[int] = (0o561, 0o753), block_bits: int = 128):
        self.polynomials = _check_polynomials(polynomials)
        self.memory = self.polynomials[0].bit_length() - 1
        self.block_bits = checks.integer("block_bits", block_bits, self.memory + 1, MAX_BLOCK_BITS)
        self.block_chips = self.block_bits * len(self.polynomials)
        self._taps = [int(f"{polynomial:b}"[::-1], 2) for polynomial in self.polynomials]
        self._positions = _spread_positions(self.block_chips)
        self._flips = _balanced_flips(self.block_chips)
        steps, outputs = np.divmod(np.argsort(self._positions), len(self.polynomials))
        self._sources = outputs * self.block_bits + steps
        self._chip_flips = self._flips[np.argsort(self._positions)]

    def encode(self, bits: Bits) -> Bits:
        bits = np.asarray(bits, np.uint8)
        if bits.ndim != 2 or bits.shape[1] != self.block_bits:
            raise ValueError(f"bits must have shape [blocks, {self.block_bits}], not {bits.shape}")
        circle = np.concatenate([bits[:, -self.memory :], bits], axis=1)
        delayed = [
            circle[:, self.memory - i :][:, : self.block_bits] for i in range(self.memory + 1)
        ]
        streams = [
            reduce(np.bitwise_xor, (past for i, past in enumerate(delayed) if taps >> i & 1))
            for taps in self._taps
        ]
        return np.concatenate(streams, axis=1).take(self._sources, axis=1) ^ self._chip_flips

    def decode(self, llrs: Floats) -> Floats:
        llrs = np.ascontiguousarray(llrs, np.float32)
        return _kernels.decode_trellis(self.memory, self._taps, self._positions, self._flips, llrs)


def _check_polynomials(polynomials: Sequence[int]) -> tuple[int, ...]:
    checks.integer("the number of polynomials", len(polynomials), 2, 6)
    checked = tuple(checks.integer("a polynomial", value, 0o5, 0o3777) for value in polynomials)
    if any(value % 2 == 0 or value.bit_length() != checked[0].bit_length() for value in checked):
        raise ValueError("polynomials must be odd and of one length, such as 0o171 and 0o133")
    if reduce(_binary_gcd, checked) != 1:
        raise ValueError("the polynomials share a factor, which makes the code catastrophic")
    return checked


def _binary_gcd(a: int, b: int) -> int:
    """The greatest common divisor of two polynomials over GF(2)."""
    while b:
        while a.bit_length() >= b.bit_length():
            a ^= b << (a.bit_length() - b.bit_length())
        a, b = b, a
    return a


def _spread_positions(count: int) -> NDArray[np.uint32]:
    """A stride near the golden section keeps every run of chips spread evenly."""
    stride = round(count * 0.382)
    while math.gcd(stride, count) != 1:
        stride += 1
    return (np.arange(count) * stride % count).astype(np.uint32)


def _balanced_flips(count: int) -> Bits:
    """Part of the format on the air, so drawn from a hash and not from NumPy's generators."""
    keys = np.frombuffer(hashlib.shake_128(b"uavfso trellis").digest(8 * count), "<u8")
    return (np.argsort(keys) < count // 2).astype(np.uint8)
