"""The evidence on whether a mask is as good as full depth, from blocks that both decoded."""

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.int64]

_CLOSE_TO_FULL_DEPTH = 1.2
"""The controller promises 1.25; the rest is room for links that the guard did not meet."""
_DEVIATIONS = 3
_BURSTS_TO_REJECT = 100
_BURSTS_TO_GIVE_UP = 2000


class Tally:
    """Weighted bit errors of each mask. The last mask is full depth.

    Under the same noise, masks mostly fail on the same blocks. Comparing them block by block
    therefore needs far fewer errors than comparing two error rates.
    """

    def __init__(self, masks: int, burst: int):
        """`burst` is how many wrong bits a failure that has not been seen yet may bring."""
        self._burst = burst
        self.bits, self.counts = np.zeros((2, masks))
        # Each holds a sum over blocks and a sum of squares, as a block's errors come together.
        self._errors, self._excess = np.zeros((2, 2, masks))

    def add(self, masks: Indices, errors: Doubles, weights: Doubles, block_bits: int) -> None:
        """`errors` is [mask, block], with full depth last."""
        weighted = errors * weights
        excess = weighted - _CLOSE_TO_FULL_DEPTH * weighted[-1]
        for sums, values in ((self._errors, weighted), (self._excess, excess)):
            sums[:, masks] += values.sum(1), np.square(values).sum(1)
        self.counts[masks] += errors.sum(1)
        self.bits[masks] += errors.shape[1] * block_bits

    def risks(self) -> Doubles:
        """0 for a mask shown to be close to full depth; otherwise an upper bound on its BER."""
        close = self._excess[0] + self._doubt(self._excess) < 0
        return np.where(close, 0, (self._errors[0] + self._doubt(self._errors)) / self.bits.clip(1))

    def settled(self, low_enough: float | Doubles) -> Flags:
        """The masks for which more blocks would change nothing that matters."""
        worse = self._excess[0] > self._doubt(self._excess)
        enough = np.where(worse, _BURSTS_TO_REJECT, _BURSTS_TO_GIVE_UP) * self._burst
        return (self.risks() <= low_enough) | (self._errors[0] >= enough)

    def _doubt(self, sums: Doubles) -> Doubles:
        return _DEVIATIONS * (np.sqrt(sums[1]) + self._burst)
