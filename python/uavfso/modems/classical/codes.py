"""Codes short enough to decode exactly by listing their codewords."""

import numpy as np

from ..base import Bits, Code, Floats


def label_bits(width: int) -> Bits:
    """Row i holds the bits of i, most significant first."""
    return (np.arange(2**width)[:, None] >> np.arange(width)[::-1] & 1).astype(np.uint8)


def bit_llrs(log_likelihoods: Floats) -> Floats:
    """[2**width, n] log-likelihoods of each label -> [n, width] exact LLRs of the label's bits."""
    labels = label_bits(len(log_likelihoods).bit_length() - 1).astype(np.float32)
    # The floor keeps the exponentials out of the slow subnormal range, and the LLRs finite.
    likelihoods = np.exp(np.maximum(log_likelihoods - log_likelihoods.max(axis=0), -60)).T
    return np.log((likelihoods @ labels) / (likelihoods @ (1 - labels)))


class Repetition(Code):
    """Sends the block `copies` times. One copy is plain OOK."""

    block_chips = 256
    codeword_bits = 1

    def __init__(self, copies: int) -> None:
        self._copies = copies
        self.block_bits = self.block_chips // copies

    def encode(self, bits: Bits) -> Bits:
        return bits if self._copies == 1 else np.tile(bits, self._copies)

    def decode(self, llrs: Floats) -> Floats:
        if self._copies == 1:
            return llrs
        return llrs.reshape(len(llrs), self._copies, self.block_bits).sum(axis=1)


class Codebook(Code):
    """64 codewords a block, so that a receiver can estimate the gain from one block."""

    def __init__(self, codewords: Bits) -> None:
        self._codewords = codewords
        self.codeword_bits = len(codewords).bit_length() - 1
        self.block_bits = 64 * self.codeword_bits
        self.block_chips = 64 * codewords.shape[1]

    def encode(self, bits: Bits) -> Bits:
        labels = np.zeros(bits.size // self.codeword_bits, np.uint8)
        for column in bits.reshape(-1, self.codeword_bits).T:
            labels = 2 * labels + column
        return self._codewords.take(labels, axis=0).reshape(len(bits), self.block_chips)

    def decode(self, llrs: Floats) -> Floats:
        words = llrs.reshape(-1, self._codewords.shape[1])
        log_likelihoods = self._codewords.astype(np.float32) @ words.T
        return bit_llrs(log_likelihoods).reshape(len(llrs), self.block_bits)


class PulsePosition(Codebook):
    """4-PPM: two bits choose which of four chips is lit."""

    def __init__(self) -> None:
        super().__init__(np.eye(4, dtype=np.uint8))


class SoftHamming(Codebook):
    """Hamming (7,4) with bitwise maximum a posteriori decoding."""

    def __init__(self) -> None:
        parity = np.array([[1, 1, 0], [1, 0, 1], [0, 1, 1], [1, 1, 1]], np.uint8)
        data = label_bits(4)
        super().__init__(np.hstack([data, data @ parity % 2]))


class HardHamming(SoftHamming):
    """Hamming (7,4) that decides each chip first, and so corrects one error a codeword."""

    def decode(self, llrs: Floats) -> Floats:
        # At this confidence the nearest codeword outweighs all the others together.
        return super().decode(4 * np.sign(llrs))
