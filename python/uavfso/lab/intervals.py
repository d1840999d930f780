"""Error rates and their 95% intervals, from counts over independent units.

Errors bunch in codewords and in fades, so bits are not independent trials. A unit is a stretch of
the link that shares nothing with any other, and only the spread between units is trusted.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv

_TAIL = 0.025
_MANY_EVENTS = 5


class Estimate(NamedTuple):
    rate: float
    low: float
    high: float


@dataclass(frozen=True)
class Tally:
    """Sums over units. Under importance sampling all but `count` are of weighted counts."""

    units: int = 0
    count: int = 0
    total: float = 0.0
    squares: float = 0.0
    largest: float = 0.0

    @classmethod
    def of(cls, counts: NDArray[np.integer], weights: NDArray[np.float64] | float = 1.0) -> "Tally":
        """`counts` holds one count for each unit."""
        values = counts * np.asarray(weights)
        sums = values.sum(), (values * values).sum(), values.max()
        return cls(len(counts), int(counts.sum()), *map(float, sums))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.units + other.units,
            self.count + other.count,
            self.total + other.total,
            self.squares + other.squares,
            max(self.largest, other.largest),
        )

    def events(self, burst: float, hidden_bursts: bool) -> float:
        """How many independent errors would give the same relative precision."""
        if not self.total:
            return 0.0
        spread = self._variance() + self._next_event(burst, hidden_bursts) ** 2
        return self.total**2 / spread

    def estimate(self, trials: int, burst: float, hidden_bursts: bool) -> Estimate:
        """The rate a trial, with Fay and Feuer's gamma interval for a sum of unequal events.

        A unit holds `trials` trials, and one event can spoil `burst` of them. `hidden_bursts` says
        that such an event may be rare even where small ones are common, as a deep fade is. For
        rare single errors this is the exact Poisson interval.
        """
        variance, extra = self._variance(), self._next_event(burst, hidden_bursts)
        low = _gamma_quantile(_TAIL, self.total, variance)
        high = _gamma_quantile(1 - _TAIL, self.total + extra, variance + extra**2)
        if not variance:
            # Every unit gave the same count, so a different one may have been missed as well.
            low = self.total * _TAIL ** (1 / self.units)
        limits = (self.total, min(low, self.total), max(high, self.total))
        return Estimate(*(min(limit / (self.units * trials), 1.0) for limit in limits))

    def _variance(self) -> float:
        """Of `total`."""
        if self.units < 2:
            return self.squares
        return max(self.units * self.squares - self.total**2, 0.0) / (self.units - 1)

    def _next_event(self, burst: float, hidden_bursts: bool) -> float:
        """How far one more event could raise a unit above the mean."""
        mean = self.total / self.units
        if hidden_bursts or not self.total:
            size = burst
        elif self.total**2 < _MANY_EVENTS * self.squares:
            size = min(2 * self.largest, burst)  # so few events may all have been small ones
        else:
            size = self.largest
        return max(size, self.largest) - mean or mean


def _gamma_quantile(probability: float, mean: float, variance: float) -> float:
    if not (mean and variance):
        return mean
    return float(gammaincinv(mean**2 / variance, probability)) * variance / mean
