"""A point in progress: its merged counts, when it stops, and the result that it reports."""

import math
import sys
from dataclasses import dataclass
from typing import Any

from .. import __version__
from .experiment import Experiment
from .intervals import Estimate
from .simulation import Counts
from .theory import theory_ber

Result = dict[str, Any]
RESULT_FORMAT = 1
_MIN_UNITS_TO_STOP = 30  # fewer say too little about the spread


@dataclass
class Point:
    """Tasks are merged strictly in order, so the stopping place is the same for any workers."""

    experiment: Experiment
    tasks: int = 0
    counts: Counts = Counts()

    def merge(self, counts: Counts) -> None:
        self.counts += counts
        self.tasks += 1

    @property
    def bits(self) -> int:
        return self.counts.bit_errors.units * self.experiment.unit_bits

    @property
    def finished(self) -> bool:
        return self._error_progress() >= 1 or not self.experiment.task_units(self.tasks)

    @property
    def progress(self) -> float:
        """From 0 to 1, by whichever limit is nearer."""
        return min(max(self._error_progress(), self.bits / self.experiment.max_bits), 1.0)

    def result(self) -> Result:
        experiment, counts = self.experiment, self.counts
        scheme, units = experiment.scheme, counts.bit_errors.units
        ber = counts.bit_errors.estimate(experiment.unit_bits, self._burst_bits, self._slow)
        blocks = experiment.unit_blocks
        bler = counts.block_errors.estimate(blocks, blocks, self._slow)
        outage: Estimate | tuple[None, ...] = (None, None, None)
        if counts.outage_chips.units:
            chips = experiment.unit_chips
            outage = counts.outage_chips.estimate(chips, chips if self._slow else 1, self._slow)
        return {
            "modem": scheme.name,
            "rate": scheme.rate,
            "snr_db": experiment.snr_db,
            "snr_per_bit_db": experiment.snr_db - 10 * math.log10(scheme.rate),
            "bits": self.bits,
            "errors": counts.bit_errors.count,
            **dict(zip(("ber", "ci_low", "ci_high"), ber, strict=True)),
            "blocks": units * blocks,
            "block_errors": counts.block_errors.count,
            **dict(zip(("bler", "bler_ci_low", "bler_ci_high"), bler, strict=True)),
            **dict(zip(("outage", "outage_ci_low", "outage_ci_high"), outage, strict=True)),
            "availability": 1 - bler.rate,
            "theory_ber": theory_ber(experiment),
            "gain_db": 10 * math.log10(max(experiment.mean_gain, sys.float_info.min)),
            "units": units,
            "active_layers": counts.active_layers / units,
            "stopped_on": "errors" if self._error_progress() >= 1 else "bits",
            **experiment.settings(),
            "version": __version__,
            "format": RESULT_FORMAT,
        }

    @property
    def _slow(self) -> bool:
        """Whether a rare event can spoil a whole unit. Importance sampling makes them common."""
        experiment = self.experiment
        lasting = experiment.fading in ("block", "correlated") or experiment.environment is None
        return lasting and not experiment.importance_sampling

    @property
    def _burst_bits(self) -> float:
        """The errors in one event: half of the bits that it touches."""
        experiment = self.experiment
        if self._slow or experiment.importance_sampling or experiment.scenario.front_end:
            return max(experiment.unit_bits / 2, 1)
        return max(experiment.scheme.codeword_bits / 2, 1)

    def _error_progress(self) -> float:
        tally, wanted = self.counts.bit_errors, self.experiment.min_errors
        if not wanted:
            return 0.0
        events = min(tally.events(self._burst_bits, self._slow), tally.count)
        return min(events / wanted, tally.units / _MIN_UNITS_TO_STOP)
