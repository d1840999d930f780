"""Replay of a measured gain trace."""

from dataclasses import dataclass

import numpy as np

from .. import checks


@dataclass(frozen=True, eq=False)
class GainTrace:
    """Linear optical power gains, evenly spaced in time."""

    gains: np.ndarray
    sample_rate: float

    def __post_init__(self) -> None:
        checks.number("a gain trace's sample rate", self.sample_rate, 1e-9, 1e12, "Hz")
        gains = np.asarray(self.gains, dtype=np.float64)
        if gains.ndim != 1 or not gains.size:
            raise ValueError(f"a gain trace must be one row of values, not shape {gains.shape}")
        if (bad := np.flatnonzero(~np.isfinite(gains) | (gains < 0))).size:
            raise ValueError(
                f"gain {bad[0]} of the trace is {gains[bad[0]]}; gains are linear and at least 0"
            )
        if not gains.any():
            raise ValueError("every gain of the trace is 0")
        object.__setattr__(self, "gains", gains)


class TracePlayer:
    """Loops a trace at its own rate, interpolating linearly to the stream's."""

    def __init__(self, trace: GainTrace, sample_rate: float) -> None:
        self._gains = trace.gains
        self._step = trace.sample_rate / sample_rate
        self._position = 0

    def fill(self, out: np.ndarray, scale: float) -> None:
        if not out.size:
            return
        at = np.arange(self._position, self._position + out.size, dtype=float) * self._step
        self._position += out.size
        if self._step > 1:
            knots = np.union1d(at.astype(np.int64), at.astype(np.int64) + 1)
        else:
            knots = np.arange(int(at[0]), int(at[-1]) + 2)
        out[:] = np.interp(at, knots, scale * self._gains[knots % self._gains.size])
