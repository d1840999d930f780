"""The test pattern that `ber_sink` locks to."""

import numpy as np

from .. import checks
from ..link.prbs import Prbs
from .base import WORK_DONE, Block


class prbs_source(Block):
    """A PRBS of order 7, 9, 11, 15, 23 or 31, one bit a byte. It ends after `bits`, if given."""

    def __init__(self, order: int = 15, bits: int | None = None) -> None:
        sequence = Prbs(order)
        left = 1 << 63 if bits is None else checks.integer("bits", bits, 0, 1 << 63)
        super().__init__("uavfso_prbs_source", out_sig=[np.uint8], batch=1 << 16)
        self._sequence, self._left = sequence, left

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        count = min(len(outputs[0]), self._left)
        outputs[0][:count] = self._sequence.take(count)
        self._left -= count
        return count or WORK_DONE
