"""The shape of an autoencoder, as recipes and model files state it."""

import dataclasses
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from ... import checks
from ..trellis import MAX_BLOCK_BITS, TrellisCode

MAX_LAYERS = 10
"""At both ends together: the controller has an action for every subset."""

_LIMITS = {
    "block_bits": (1, MAX_BLOCK_BITS),
    "bits_per_token": (1, 64),
    "chips_per_token": (1, 64),
    "tokens": (1, 64),
    "halo": (0, 32),
    "width": (4, 256),
    "heads": (1, 16),
    "feedforward": (4, 1024),
    "encoder_layers": (0, 8),
    "decoder_layers": (0, 8),
}

Settings = TypeVar("Settings")


def from_table(kind: type[Settings], table: object, where: str) -> Settings:
    """Build a dataclass from a TOML or JSON table, naming any key that does not belong."""
    if not isinstance(table, Mapping):
        raise ValueError(f"{where} must be a table, not {reprlib.repr(table)}")
    fields: dict[str, Any] = kind.__dataclass_fields__  # type: ignore[attr-defined]
    for key in table:
        checks.choice(f"a key of {where}", key, fields)
    for name, field in fields.items():
        if name not in table and field.default is field.default_factory is dataclasses.MISSING:
            raise ValueError(f"{where} lacks the key {name}")
    return kind(**{k: tuple(v) if isinstance(v, list) else v for k, v in table.items()})


def check_integers(settings: object, limits: Mapping[str, tuple[int, int]]) -> None:
    """Check the fields of a frozen dataclass, and turn whole floats such as 1e3 into ints."""
    for name, (low, high) in limits.items():
        object.__setattr__(settings, name, checks.integer(name, getattr(settings, name), low, high))


def check_flags(settings: object, *names: str) -> None:
    for name in names:
        if not isinstance(getattr(settings, name), bool):
            raise ValueError(f"{name} must be true or false")


@dataclass(frozen=True)
class Architecture:
    body: str = "transformer"
    """transformer, dense or conv. Only a Transformer's layers can be skipped."""
    polynomials: tuple[int, ...] = ()
    """The convolutional code that the model is built round. Empty: it learns its own."""
    binary: bool = False
    """Chips are on or off."""
    block_bits: int = 128
    bits_per_token: int = 4
    chips_per_token: int = 8
    tokens: int = 16
    """How many tokens attend to each other."""
    halo: int = 0
    """Neighbouring chips, on each side, that a token also sees."""
    width: int = 32
    heads: int = 4
    feedforward: int = 64
    encoder_layers: int = 2
    decoder_layers: int = 3
    norm_first: bool = True
    environment: bool = True
    """Whether the network is told the five parameters."""
    gains: bool = False
    """Whether the decoder is told each chip's gain."""
    raw_input: bool = False
    """The decoder sees chips at one transmit power, as in the paper, and no row statistics."""

    def __post_init__(self) -> None:
        checks.choice("body", self.body, ("transformer", "dense", "conv"))
        check_integers(self, _LIMITS)
        check_flags(self, "binary", "norm_first", "environment", "gains", "raw_input")
        if not isinstance(self.polynomials, tuple):
            raise ValueError("polynomials must be a list, such as [0o171, 0o133]")
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        if self.encoder_layers + self.decoder_layers > MAX_LAYERS:
            raise ValueError(f"the two ends may have at most {MAX_LAYERS} layers together")
        if self.block_bits % (self.tokens * self.bits_per_token):
            raise ValueError("block_bits must be a multiple of tokens * bits_per_token")
        if not 8 <= self.block_chips <= 8192:
            raise ValueError(f"a block must have 8 to 8192 chips, not {self.block_chips}")
        if self.raw_input and (self.gains or self.polynomials):
            raise ValueError("raw_input goes with neither gains nor polynomials")
        if self.polynomials:
            self._check_code()
        elif self.binary:
            raise ValueError("binary chips need a code to start from: give polynomials")

    def _check_code(self) -> None:
        if TrellisCode(self.polynomials, self.block_bits).block_chips != self.block_chips:
            raise ValueError("chips_per_token must be bits_per_token * the number of polynomials")

    @property
    def block_chips(self) -> int:
        return self.block_bits // self.bits_per_token * self.chips_per_token

    @property
    def skippable(self) -> tuple[int, int]:
        """How many layers the encoder and the decoder can leave out."""
        return (self.encoder_layers, self.decoder_layers) if self.body == "transformer" else (0, 0)
