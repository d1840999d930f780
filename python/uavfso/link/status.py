"""What a receiver reports about the link."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .levels import Levels

_MAX_FADE_DB = 60.0


@dataclass(frozen=True)
class Status:
    """One group's measurements. Without lock, those of the signal are None."""

    locked: bool
    frame_loss: float = 1.0
    """The share of frames whose header was not heard. Their payload may still have been used."""
    snr_db: float | None = None
    fade_depth_db: float | None = None
    """The mean gain over the lowest, in optical dB."""
    scintillation_index: float | None = None
    clock_offset_ppm: float | None = None


def measure(frames: Sequence[Levels], frame_loss: float, clock_offset: float) -> Status:
    gains = np.concatenate([levels.gains for levels in frames]).astype(np.float64)
    mean = max(float(gains.mean()), 1e-30)
    variance = float(np.median([levels.noise_sigma**2 for levels in frames]))
    return Status(
        locked=True,
        frame_loss=frame_loss,
        snr_db=max(10 * math.log10(mean**2 / (2 * variance)), -30.0),
        fade_depth_db=-10 * math.log10(max(gains.min() / mean, 10 ** (-_MAX_FADE_DB / 10))),
        scintillation_index=float(gains.var()) / mean**2,
        clock_offset_ppm=1e6 * clock_offset,
    )
