"""The mean gain and the noise as the environment moves, on the scale of the samples.

The channel, the decoder and the controller each keep one, and so agree on the SNR.
"""

import math
from dataclasses import dataclass, replace

from .. import checks
from .budget import DEFAULT_CHIP_RATE, NEPER_DB, LinkBudget, link_budget
from .environment import Changes
from .scenario import ScenarioLike

_LOG_CEILING = math.log(1e15)  # squares still fit a float32


def _log_noise(log_gain: float, snr_db: float) -> float:
    return log_gain - snr_db / (2 * NEPER_DB) - math.log(2) / 2


@dataclass(frozen=True)
class OperatingPoint:
    budget: LinkBudget
    log_unit: float
    """ln of the physical gain that a level of 1 stands for."""
    log_noise: float
    """ln of one chip's noise deviation, as a physical gain."""

    @classmethod
    def start(
        cls,
        scenario: ScenarioLike,
        environment: Changes,
        snr_db: float | None,
        normalize: bool = True,
        chip_rate: float = DEFAULT_CHIP_RATE,
    ) -> "OperatingPoint":
        """With no `snr_db`, the scenario's power and noise set it."""
        budget = link_budget(scenario, environment)
        snr_db = budget.snr_db_at(chip_rate) if snr_db is None else checks.snr_db(snr_db)
        gain = budget.log_mean_gain
        return cls(budget, gain if normalize else 0.0, _log_noise(gain, snr_db))

    def moved(self, environment: Changes, snr_db: float | None = None) -> "OperatingPoint":
        """The environment moves the gain. `snr_db` then sets the noise, in the new environment."""
        budget = link_budget(self.budget.scenario, self.budget.environment.updated(environment))
        if snr_db is None:
            return replace(self, budget=budget)
        noise = _log_noise(budget.log_mean_gain, checks.snr_db(snr_db))
        return replace(self, budget=budget, log_noise=noise)

    def _level(self, log_gain: float) -> float:
        return math.exp(min(log_gain - self.log_unit, _LOG_CEILING))

    @property
    def mean_gain(self) -> float:
        return self._level(self.budget.log_mean_gain)

    @property
    def noise_sigma(self) -> float:
        return self._level(self.log_noise)

    @property
    def snr_db(self) -> float:
        return round(2 * NEPER_DB * (_log_noise(self.budget.log_mean_gain, 0) - self.log_noise), 9)
