"""A trained network behind the modem interface."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ... import checks
from ..base import Bits, CodedModem, Floats, Knowledge, Modem
from .engine import attach_engine, one_thread
from .features import environment_features, relative_gain
from .storage import Model

_SPANS_AT_ONCE = 128
_MAX_LEVEL = 1e15
"""The square of a larger sample would overflow."""


class LearnedModem(Modem):
    def __init__(self, model: Model, engine: str = "auto"):
        architecture = model.network.architecture
        self.model, self.network = model, model.network
        self.name, self.digest, self.weights_digest = model.name, model.digest, model.weights_digest
        self.block_bits, self.block_chips = architecture.block_bits, architecture.block_chips
        self.takes_gains = self.needs_gains = architecture.gains
        self.encoder_depth, self.decoder_depth = architecture.skippable
        self.engine = attach_engine(self.network, engine)
        """`eager` or `compiled`: what runs the layers, fixed from now on."""
        spans = self.block_bits // (architecture.tokens * architecture.bits_per_token)
        self.batch_blocks = max(_SPANS_AT_ONCE // spans, 1)
        """Calls are padded to a multiple of this many blocks."""

    def encode(self, bits: Bits, knowledge: Knowledge) -> Floats:
        return self._transmit(_rows("bits", bits, self.block_bits), knowledge)

    def decode(self, chips: Floats, knowledge: Knowledge, gains: Floats | None = None) -> Floats:
        chips = _rows("chips", chips, self.block_chips)
        return self._receive(chips, knowledge, self._checked_gains(chips, gains), self.block_bits)

    def _transmit(self, symbols: Floats, knowledge: Knowledge) -> Floats:
        mask = _mask("encoder_layers", knowledge.encoder_layers, self.encoder_depth)
        environment = torch.tensor(environment_features(knowledge.environment))
        return self._in_batches(
            lambda rows: self.network.transmit(rows, environment, mask), [symbols], self.block_chips
        )

    def _receive(
        self, chips: Floats, knowledge: Knowledge, gains: Floats | None, symbols: int
    ) -> Floats:
        mask = _mask("decoder_layers", knowledge.decoder_layers, self.decoder_depth)
        environment = torch.tensor(environment_features(knowledge.environment))
        told = knowledge.noise_sigma
        sigma = None if told is None else torch.full((1, 1), told)

        def receive(rows: Tensor, row_gains: Tensor | None = None) -> Tensor:
            if self.network.architecture.raw_input:
                rows = _at_one_power(rows, knowledge)
            return self.network.receive(rows, environment, mask, sigma, row_gains)

        inputs = [chips] if gains is None else [chips, gains]
        llrs = self._in_batches(receive, inputs, symbols)
        # Rows never mix, so a bad sample has spoilt only its own row, which becomes an erasure.
        for values in [*inputs, llrs]:
            llrs[~(np.abs(values).max(axis=1) < _MAX_LEVEL)] = 0
        return llrs

    def _checked_gains(self, chips: Floats, gains: Floats | None) -> Floats | None:
        if not self.needs_gains:
            return None
        if gains is None or np.shape(gains) != chips.shape:
            raise ValueError(f"model {self.name} needs a gain for each chip")
        return np.asarray(gains, np.float32)

    def _in_batches(self, run: Callable[..., Tensor], inputs: list[Floats], width: int) -> Floats:
        """Batches have one size, so that results do not depend on how a stream was cut up."""
        size, rows = self.batch_blocks, len(inputs[0])
        output = np.empty((rows, width), np.float32)
        batches = [np.zeros((size, values.shape[1]), np.float32) for values in inputs]
        with one_thread(), torch.inference_mode():
            for start in range(0, rows, size):
                count = min(size, rows - start)
                for batch, values in zip(batches, inputs, strict=True):
                    batch[:count] = values[start : start + count]
                output[start : start + count] = run(*map(torch.from_numpy, batches)).numpy()[:count]
        return output


class LearnedCodedModem(LearnedModem, CodedModem):
    """The network demaps and equalises; the trellis reads the bits out."""

    def __init__(self, model: Model, engine: str = "auto"):
        super().__init__(model, engine)
        assert model.network.code
        self.code = model.network.code

    def encode(self, bits: Bits, knowledge: Knowledge) -> Floats:
        chips = CodedModem.encode(self, bits, knowledge)
        return chips if knowledge.encoder_layers == () else self._transmit(chips, knowledge)

    def decode(self, chips: Floats, knowledge: Knowledge, gains: Floats | None = None) -> Floats:
        return CodedModem.decode(self, _rows("chips", chips, self.block_chips), knowledge, gains)

    def demap(self, chips: Floats, knowledge: Knowledge, gains: Floats | None = None) -> Floats:
        chips = np.asarray(chips, np.float32)
        gains = self._checked_gains(chips, gains)
        rows, length = chips.shape
        padding = -length % self.block_chips

        def blocks(values: Floats) -> Floats:
            whole = np.pad(values, ((0, 0), (0, padding)), "wrap") if padding else values
            return whole.reshape(-1, self.block_chips)

        block_gains = None if gains is None else blocks(gains)
        llrs = self._receive(blocks(chips), knowledge, block_gains, self.block_chips)
        return llrs.reshape(rows, length + padding)[:, :length]


def modem_for(model: Model, engine: str = "auto") -> LearnedModem:
    return (LearnedCodedModem if model.network.code else LearnedModem)(model, engine)


def _at_one_power(chips: Tensor, knowledge: Knowledge) -> Tensor:
    """The level that these chips would have with one transmit power for all environments."""
    gain: Tensor | float = knowledge.mean_gain
    if knowledge.noise_sigma is None:
        gain = 2 * chips.mean(-1, keepdim=True).abs()
    return chips / gain * relative_gain(knowledge.scenario, knowledge.environment)


def _rows(name: str, values: Floats | Bits, width: int) -> Floats:
    rows = np.asarray(values, np.float32)
    if rows.ndim != 2 or rows.shape[1] != width:
        raise ValueError(f"{name} must have shape [blocks, {width}], not {rows.shape}")
    return rows


def _mask(name: str, layers: tuple[int, ...] | None, depth: int) -> list[int] | None:
    if layers is None or not depth:
        return None
    return sorted({checks.integer(f"each of {name}", index, 0, depth - 1) for index in layers})
