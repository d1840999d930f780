"""Estimates a frame's baseline, gain and noise from its own chips.

The model is chip = baseline(t) + amplitude(t) * sign + noise, with sign = +-1 and both curves
smooth. The baseline is free, so AC coupling, a DC offset and background light need no setting.
"""

from dataclasses import dataclass

import numpy as np

from ..modems.base import Floats
from .frame import FRAME_CHIPS, PREAMBLE_CHIPS, SYNC_CHIPS

STEP_CHIPS = 32
_STEPS = FRAME_CHIPS // STEP_CHIPS
# A Gaussian window of this deviation averages about 450 chips: a quarter of a 2 ms fade at
# 1 Mchip/s, and enough to keep the estimates' own noise far below the channel's.
_WINDOW_CHIPS = 128
_ITERATIONS = 3
_ON_OFF_SWING = 0.99
_MIN_NOISE = 1e-4  # of the signal's power: no SNR is taken to exceed 43 dB

_distance = np.subtract.outer(np.arange(_STEPS), np.arange(_STEPS)) * STEP_CHIPS / _WINDOW_CHIPS
_weights = np.where(np.abs(_distance) < 4, np.exp(-0.5 * _distance**2), 0)
_SMOOTH = (_weights / _weights.sum(axis=1, keepdims=True)).astype(np.float32)
_MEAN = np.full(STEP_CHIPS, 1 / STEP_CHIPS, np.float32)


@dataclass(frozen=True)
class Levels:
    chips: Floats
    """The payload as gain * chip + noise, with chip in [0, 1]."""
    gains: Floats
    """One for every STEP_CHIPS chips."""
    noise_sigma: float


def fit_known(chips: Floats, signs: Floats) -> tuple[float, float]:
    """The amplitude and noise variance of chips whose signs are known."""
    rows = chips.reshape(-1, PREAMBLE_CHIPS).astype(np.float64)
    known = signs.reshape(rows.shape) - signs.reshape(rows.shape).mean(axis=1, keepdims=True)
    rows -= rows.mean(axis=1, keepdims=True)
    amplitudes = (rows * known).sum(axis=1) / (known * known).sum(axis=1)
    residual = rows - amplitudes[:, None] * known
    return float(amplitudes.mean()), float((residual**2).sum()) / (rows.size - 2 * len(rows))


def estimate_levels(chips: Floats, known_signs: Floats, swing: float) -> Levels | None:
    """Fit the model to one frame by expectation-maximisation. None if the frame is blank.

    `swing` is the RMS of the payload's signs. Below 1 they are analogue and cannot be guessed, so
    the gain then comes from the local power alone, and the noise from the known chips.
    """
    scale = float(chips.std(dtype=np.float64))
    if not scale > 1e-30:
        return None
    steps = ((chips - chips.mean()) / np.float32(scale)).reshape(_STEPS, STEP_CHIPS)
    variance = fit_known(steps.ravel()[: len(known_signs)], known_signs)[1]
    steps -= (_SMOOTH @ (steps @ _MEAN))[:, None]
    mean, power = steps @ _MEAN, (steps * steps) @ _MEAN
    local_mean, local_power = _SMOOTH @ mean, _SMOOTH @ power
    payload = slice(SYNC_CHIPS // STEP_CHIPS, None)
    floor = _MIN_NOISE * float(power.mean()) + 1e-12
    variance = max(variance, floor)
    sign_power = np.ones(_STEPS, np.float32)
    sign_power[payload] = swing**2
    signal_power = np.maximum(local_power - variance, 0.03 * local_power)
    amplitude = np.sqrt(signal_power / (_SMOOTH @ sign_power))
    baseline = np.zeros_like(amplitude)
    for _ in range(_ITERATIONS if swing > _ON_OFF_SWING else 0):
        signs = np.tanh((steps - baseline[:, None]) * (amplitude / np.float32(variance))[:, None])
        sign, product = signs @ _MEAN, (signs * steps) @ _MEAN
        local_sign = _SMOOTH @ sign
        covariance = _SMOOTH @ product - local_mean * local_sign
        amplitude = np.maximum(covariance, 0) / np.maximum(1 - local_sign**2, 0.1)
        baseline = local_mean - amplitude * local_sign
        fitted = baseline * (baseline - 2 * mean) + amplitude * (amplitude - 2 * product)
        variance = max(float((power + fitted + 2 * amplitude * baseline * sign).mean()), floor)
    restored = (steps + (amplitude - baseline)[:, None])[payload].ravel()
    return Levels(restored * scale, 2 * scale * amplitude[payload], scale * variance**0.5)
