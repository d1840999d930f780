"""The K = 7, rate 1/2 convolutional code, tail-biting, decoded by gr-fec."""

import ctypes

import numpy as np

from ..base import Bits, Code, Floats

POLYNOMIALS = (109, 79)  # CCSDS (171, 133) in gr-fec's bit order
_CONSTRAINT = 7
# gr-fec's own tail-biting mode leaves a block's last bits almost no traceback, so each block is
# wrapped by this many steps at both ends and only the middle is kept.
_WRAP = 64
# gr-fec keeps about five bits of each soft symbol. This scale spends them on LLRs within +-10.
_SYMBOLS_PER_LLR = 13.0

_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class Viterbi(Code):
    """Chips are interleaved within the block. The decoder's output is hard: LLRs are +-1."""

    block_bits = 256
    block_chips = 512

    def __init__(self) -> None:
        # Neighbours in the trellis land 23 chips apart, beyond the reach of a slow emitter.
        position = np.arange(self.block_chips) * 23 % self.block_chips
        self._send_order = np.argsort(position)
        self._wrapped = position.take(
            np.arange(-2 * _WRAP, self.block_chips + 2 * _WRAP), mode="wrap"
        )

    def encode(self, bits: Bits) -> Bits:
        delayed = [np.roll(bits, delay, axis=1) for delay in range(_CONSTRAINT)]
        chips = np.empty((len(bits), self.block_chips), np.uint8)
        for output, polynomial in enumerate(POLYNOMIALS):
            taps = [copy for delay, copy in enumerate(delayed) if polynomial >> delay & 1]
            chips[:, output::2] = np.bitwise_xor.reduce(taps)
        return chips.take(self._send_order, axis=1)

    def decode(self, llrs: Floats) -> Floats:
        from gnuradio import fec

        symbols = np.clip(llrs * _SYMBOLS_PER_LLR + 128, 0, 255).astype(np.uint8)
        steps = self.block_bits + 2 * _WRAP
        decoder = fec.cc_decoder.make(
            steps, _CONSTRAINT, 2, list(POLYNOMIALS), mode=fec.CC_TAILBITING
        )
        # Calling gr-fec's kernel directly saves starting a flowgraph for every batch.
        frame, decoded = np.empty(2 * steps, np.uint8), np.empty(steps, np.uint8)
        pointers = [_capsule(buffer.ctypes.data, None, None) for buffer in (frame, decoded)]
        middle = decoded[_WRAP:-_WRAP]
        bits = np.empty((len(llrs), self.block_bits), np.uint8)
        for row, wrapped in enumerate(symbols.take(self._wrapped, axis=1)):
            frame[:] = wrapped
            decoder.generic_work(*pointers)
            bits[row] = middle
        return bits.astype(np.float32) * 2 - 1
