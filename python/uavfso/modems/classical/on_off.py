"""On-off keying of any binary code, with exact LLRs for what the receiver knows."""

import functools

import numpy as np

from ...physics.environment import Environment
from ...physics.scenario import Scenario
from ..base import Code, CodedModem, Floats, Knowledge
from .estimation import Alphabet, Demapper, demap, log_density

_LLR_LIMIT = 50.0
# The table's span in noise deviations: no noise reaches below it, and above it a chip is lit.
_TABLE_LOW, _TABLE_HIGH, _TABLE_SIZE = -8.0, 12.0, 4096
_TABLE_STEP = (_TABLE_HIGH - _TABLE_LOW) / _TABLE_SIZE


class OnOffModem(CodedModem):
    """Sends `code`'s chips as light or none. `duty` is the share of chips that are lit."""

    takes_gains = True

    def __init__(self, name: str, code: Code, duty: float = 0.5) -> None:
        self.name = name
        self.code = code
        self.block_bits = code.block_bits
        self.block_chips = code.block_chips
        self._demapper = Demapper(
            Alphabet(duty, duty, duty),
            _llrs_with_gains,
            _llrs_with_density,
            functools.partial(_estimate_gain, duty=duty),
        )

    def demap(self, chips: Floats, knowledge: Knowledge, gains: Floats | None = None) -> Floats:
        return demap(self._demapper, chips, knowledge, gains)


def _llrs_with_gains(chips: Floats, gains: Floats) -> Floats:
    llrs = chips - np.float32(0.5) * gains
    llrs *= gains
    return llrs.clip(-_LLR_LIMIT, _LLR_LIMIT, out=llrs)


def _llrs_with_density(
    chips: Floats, scenario: Scenario, environment: Environment, mean_gain: float
) -> Floats:
    cells = chips * (1 / _TABLE_STEP)
    cells -= _TABLE_LOW / _TABLE_STEP
    cells.clip(0, _TABLE_SIZE - 1, out=cells)
    return _llr_table(scenario, environment, mean_gain).take(cells.astype(np.intp), mode="clip")


@functools.lru_cache(maxsize=256)
def _llr_table(scenario: Scenario, environment: Environment, mean_gain: float) -> Floats:
    knots = np.linspace(_TABLE_LOW, _TABLE_HIGH, 161)
    llrs = log_density(knots, scenario, environment, mean_gain) + knots**2 / 2
    centres = _TABLE_LOW + _TABLE_STEP * (np.arange(_TABLE_SIZE) + 0.5)
    return np.interp(centres, knots, llrs).clip(-_LLR_LIMIT, _LLR_LIMIT).astype(np.float32)


def _estimate_gain(chips: Floats, duty: float) -> Floats:
    """A moment estimate, then one step of expectation-maximisation to remove the data's share."""
    mean = chips.mean(axis=1, keepdims=True)
    # The second bound keeps the threshold below the chips of a window that is nearly all lit.
    guess = np.minimum(mean / duty, np.sqrt((chips * chips).mean(axis=1, keepdims=True) / duty))
    prior = np.float32(np.log(duty / (1 - duty)))
    lit = 1 + np.tanh(np.float32(0.5) * (_llrs_with_gains(chips, guess.clip(0)) + prior))
    return (lit * chips).sum(axis=1, keepdims=True) / lit.sum(axis=1, keepdims=True).clip(1e-6)
