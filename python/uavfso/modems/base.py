"""The one interface that every modem offers to sweeps, flowgraphs and the testbed link."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..physics.environment import Environment
from ..physics.scenario import Scenario

Bits = NDArray[np.uint8]
Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Knowledge:
    """What one end of the link has been told. Levels are in the units of the received chips."""

    scenario: Scenario
    environment: Environment
    noise_sigma: float | None = None
    """Noise deviation on one chip; 0 for no noise. None: estimate noise and scale."""
    mean_gain: float = 1.0
    """E[h] in this environment. Meaningful only when `noise_sigma` is given."""
    fading: str | None = None
    """The fading mode, when the receiver knows it."""
    encoder_layers: tuple[int, ...] | None = None
    decoder_layers: tuple[int, ...] | None = None
    """Active layers of a learned modem. None: all of them."""


class Modem(ABC):
    """Maps blocks of bits to blocks of chips, and back. Blocks are independent of each other."""

    name: str
    block_bits: int
    block_chips: int
    takes_gains: bool = False
    """Whether `decode` can use each chip's gain."""
    needs_gains: bool = False
    """Whether `decode` cannot work without them."""
    encoder_depth: int = 0
    decoder_depth: int = 0
    """How many skippable layers each end has."""
    digest: str | None = None
    """SHA-256 of the model file, for a learned modem."""
    weights_digest: str | None = None
    """The same, but shared by files that differ only in their policy."""

    @property
    def rate(self) -> float:
        return self.block_bits / self.block_chips

    @abstractmethod
    def encode(self, bits: Bits, knowledge: Knowledge) -> Floats:
        """[blocks, block_bits] of 0 and 1 -> [blocks, block_chips] in [0, 1], mean at most 0.5."""

    @abstractmethod
    def decode(self, chips: Floats, knowledge: Knowledge, gains: Floats | None = None) -> Floats:
        """[blocks, block_chips] -> [blocks, block_bits] LLRs; positive means 1."""


class Code(ABC):
    """A binary block code with a soft-input decoder."""

    block_bits: int
    block_chips: int

    @abstractmethod
    def encode(self, bits: Bits) -> Bits:
        """[blocks, block_bits] -> [blocks, block_chips]."""

    @abstractmethod
    def decode(self, llrs: Floats) -> Floats:
        """[blocks, block_chips] chip LLRs, 0 for an erasure -> [blocks, block_bits] LLRs."""


class CodedModem(Modem):
    """On-off chips from a binary code. The link puts its interleaver between the two steps."""

    code: Code

    @abstractmethod
    def demap(self, chips: Floats, knowledge: Knowledge, gains: Floats | None = None) -> Floats:
        """[rows, n] chips in the order they crossed the channel -> an LLR for each.

        `n` is `block_chips` or any multiple of 256; rows need not align with codewords.
        """

    def encode(self, bits: Bits, knowledge: Knowledge) -> Floats:
        return self.code.encode(bits).astype(np.float32)

    def decode(self, chips: Floats, knowledge: Knowledge, gains: Floats | None = None) -> Floats:
        return self.code.decode(self.demap(chips, knowledge, gains))
