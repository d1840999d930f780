"""The regular LDPC (200,5,10) code, decoded by layered belief propagation."""

import functools

import numpy as np

from ... import _kernels
from ..base import Bits, Code, Floats

_LENGTH, _COLUMN_WEIGHT, _ROW_WEIGHT = 200, 5, 10
_CHECKS = _LENGTH * _COLUMN_WEIGHT // _ROW_WEIGHT
_ITERATIONS = 50
# The first seed whose matrix comes out regular and of full rank. RandomState's stream is the same
# in every NumPy version.
_SEED = 58
_LLR_LIMIT = 20  # keeps the kernel's products of likelihood ratios within float32


class Ldpc(Code):
    """Systematic: a block's first 100 chips are its bits."""

    block_bits = _LENGTH - _CHECKS
    block_chips = _LENGTH

    def __init__(self) -> None:
        self.parity_checks, parity = _construct()
        self._parity = parity.astype(np.float32)
        chips = np.nonzero(self.parity_checks)[1]
        self._chips_of_check = chips.reshape(_CHECKS, _ROW_WEIGHT).astype(np.int32)

    def encode(self, bits: Bits) -> Bits:
        parity = (bits.astype(np.float32) @ self._parity).astype(np.uint8) & 1
        return np.hstack([bits, parity])

    def decode(self, llrs: Floats) -> Floats:
        odds_of_zero = np.exp(-np.clip(llrs, -_LLR_LIMIT, _LLR_LIMIT), dtype=np.float32)
        posterior = _kernels.ldpc_decode(odds_of_zero, self._chips_of_check, _ITERATIONS)
        return -np.log(posterior[:, : self.block_bits])


@functools.cache
def _construct() -> tuple[Bits, Bits]:
    """Return the parity-check matrix, and the matrix that takes bits to parity chips."""
    checks = _draw_without_four_cycles(np.random.RandomState(_SEED))
    reduced, pivots = _row_reduce(checks)
    data = np.setdiff1d(np.arange(_LENGTH), pivots)
    return checks[:, np.concatenate([data, pivots])], reduced[:, data].T


def _draw_without_four_cycles(random: np.random.RandomState) -> Bits:
    """Join each chip to the emptiest checks that share no chip yet."""
    checks = np.zeros((_CHECKS, _LENGTH), np.uint8)
    share_a_chip = np.eye(_CHECKS, dtype=bool)
    weights = np.zeros(_CHECKS)
    for chip in range(_LENGTH):
        chosen: list[int] = []
        cost = weights + random.random_sample(_CHECKS)
        for _ in range(_COLUMN_WEIGHT):
            check = int(cost.argmin())
            chosen.append(check)
            cost[share_a_chip[check]] = np.inf
        share_a_chip[np.ix_(chosen, chosen)] = True
        checks[chosen, chip] = 1
        weights[chosen] += 1
    return checks


def _row_reduce(matrix: Bits) -> tuple[Bits, list[int]]:
    """Reduced row echelon form over GF(2), and its pivot columns."""
    reduced = matrix.copy()
    pivots: list[int] = []
    for column in range(reduced.shape[1]):
        row = len(pivots)
        candidates = row + np.flatnonzero(reduced[row:, column])
        if candidates.size:
            pivot_row = reduced[candidates[0]].copy()
            reduced[candidates[0]] = reduced[row]
            reduced[reduced[:, column] == 1] ^= pivot_row
            reduced[row] = pivot_row
            pivots.append(column)
    return reduced, pivots
