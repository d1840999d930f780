"""The Q-network that ranks layer masks, and the measured risk of each mask."""

import itertools
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ... import checks
from ...physics.environment import PARAMETERS
from .architecture import Architecture

Action = tuple[tuple[int, ...], tuple[int, ...]]
"""The active layers of the encoder and of the decoder."""

_HIDDEN = 128
_MAX_GRID = 64


@dataclass(frozen=True)
class Coverage:
    """Where a policy was trained and its masks were graded."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    """The range of each environment parameter."""
    snrs_db: tuple[float, ...]
    levels: tuple[float, ...]
    """Mean gains, relative to the scenario's, for a model that sees raw input; otherwise (1,)."""
    front_ends: tuple[str, ...]
    min_layers: int
    """At each end."""

    def __post_init__(self) -> None:
        for name in ("low", "high", "snrs_db", "levels", "front_ends"):
            values = getattr(self, name)
            if not isinstance(values, tuple) or not 1 <= len(values) <= _MAX_GRID:
                raise ValueError(f"{name} must be a list of 1 to {_MAX_GRID} values")
        for value in self.low + self.high + self.snrs_db + self.levels:
            checks.number("a policy's range", value, -1e9, 1e9)
        if not len(self.low) == len(self.high) == len(PARAMETERS):
            raise ValueError("low and high must have a value for each environment parameter")
        object.__setattr__(self, "min_layers", checks.integer("min_layers", self.min_layers, 0, 8))


def all_actions(architecture: Architecture, min_layers: int) -> list[Action]:
    """The last is full depth."""
    encoder, decoder = (
        [
            mask
            for count in range(min(min_layers, depth), depth + 1)
            for mask in itertools.combinations(range(depth), count)
        ]
        for depth in architecture.skippable
    )
    return list(itertools.product(encoder, decoder))


def layer_count(action: Action) -> int:
    return len(action[0]) + len(action[1])


class Policy(nn.Module):
    """A dueling Q-network: most of a Q-value is the state's, and masks differ by little."""

    risk: Tensor
    """[level, SNR, action]: the highest BER seen where the mask did worse than full depth."""

    def __init__(self, architecture: Architecture, coverage: Coverage):
        super().__init__()
        self.coverage = coverage
        self.reads_environment = architecture.environment
        self.actions = all_actions(architecture, coverage.min_layers)
        self.trunk = nn.Sequential(
            nn.Linear(len(PARAMETERS) + 1, _HIDDEN),
            nn.ReLU(),
            nn.Linear(_HIDDEN, _HIDDEN),
            nn.ReLU(),
        )
        self.value = nn.Linear(_HIDDEN, 1)
        self.advantage = nn.Linear(_HIDDEN, len(self.actions))
        shape = (len(coverage.levels), len(coverage.snrs_db), len(self.actions))
        self.register_buffer("risk", torch.ones(shape))

    def forward(self, states: Tensor) -> Tensor:
        """[..., 6] of environment features and SNR in dB -> [..., action] Q-values."""
        environment, snr_db = states.tensor_split([len(PARAMETERS)], -1)
        snr = (snr_db.clamp(max=self.coverage.snrs_db[-1]) - 10) / 10
        hidden = self.trunk(torch.cat([environment * self.reads_environment, snr], -1))
        advantage = self.advantage(hidden)
        return self.value(hidden) + advantage - advantage.mean(-1, keepdim=True)
