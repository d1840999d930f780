"""Gray-coded 16-QAM on a DC-biased subcarrier, within OOK's peak and mean power."""

import functools
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ...physics.environment import Environment
from ...physics.scenario import Scenario
from ..base import Bits, Floats, Knowledge, Modem
from .codes import bit_llrs
from .estimation import Alphabet, Demapper, demap, log_density

_LEVELS = np.array([0, 1, 3, 2], np.float32) / np.float32(3)
"""The intensity for each pair of bits. Level i and level i ^ 2 add up to 1."""
_KNOTS = np.sinh(np.linspace(-3, 25, 1000))


class Qam16(Modem):
    """One subcarrier cycle of four chips a symbol: 1/2 + (I, Q, -I, -Q). So one bit a chip."""

    name = "qam16"
    block_bits = block_chips = 256
    codeword_bits = 2
    takes_gains = True

    def encode(self, bits: Bits, knowledge: Knowledge) -> Floats:
        pairs = bits.reshape(-1, 2, 2)
        axes = _LEVELS.take(2 * pairs[..., 0] + pairs[..., 1])
        return np.hstack([axes, 1 - axes]).reshape(bits.shape)

    def decode(self, chips: Floats, knowledge: Knowledge, gains: Floats | None = None) -> Floats:
        return demap(_DEMAPPER, chips, knowledge, gains)


def _llrs(log_likelihoods: Iterable[NDArray[np.floating]], shape: tuple[int, ...]) -> Floats:
    """Join each chip's log-likelihood of each level with that of its mirror, half a cycle on."""
    cycles = [level.reshape(-1, 2, 2) for level in log_likelihoods]
    labels = [(cycles[label][:, 0] + cycles[label ^ 2][:, 1]).ravel() for label in range(4)]
    return bit_llrs(np.array(labels, np.float32)).reshape(shape)


def _llrs_with_gains(chips: Floats, gains: Floats) -> Floats:
    return _llrs((-0.5 * (chips - level * gains) ** 2 for level in _LEVELS), chips.shape)


def _llrs_with_density(
    chips: Floats, scenario: Scenario, environment: Environment, mean_gain: float
) -> Floats:
    lit = (np.interp(chips, _KNOTS, table) for table in _tables(scenario, environment, mean_gain))
    return _llrs([-0.5 * chips**2, *lit], chips.shape)


@functools.lru_cache(maxsize=256)
def _tables(
    scenario: Scenario, environment: Environment, mean_gain: float
) -> list[NDArray[np.float64]]:
    return [log_density(_KNOTS, scenario, environment, level * mean_gain) for level in _LEVELS[1:]]


def _estimate_gain(chips: Floats) -> Floats:
    """The bias is a pilot: every symbol's mean is exactly 1/2."""
    return 2 * chips.mean(axis=1, keepdims=True)


_DEMAPPER = Demapper(
    Alphabet(*(float(np.mean(_LEVELS**power)) for power in (1, 2, 3))),
    _llrs_with_gains,
    _llrs_with_density,
    _estimate_gain,
)
