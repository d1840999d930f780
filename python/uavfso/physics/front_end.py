"""The emitter and the detector. One definition serves NumPy streams and torch training."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from .settings import Settings, number

Samples = Any  # a NumPy array or a torch tensor, with time along the last axis
Filter = Callable[[Samples, float], Samples]

IDLE_LEVEL = 0.5


class LowPass:
    """A one-pole filter that carries its state from call to call."""

    def __init__(self, level: float = 0.0) -> None:
        self._level = level
        self._state: np.ndarray | None = None

    def __call__(self, x: np.ndarray, pole: float) -> np.ndarray:
        from scipy.signal import lfilter

        if not x.size:
            return x
        if self._state is None:
            self._state = np.full((*x.shape[:-1], 1), pole * self._level)
        # A NaN would stay in the state for ever, so it passes round the filter.
        finite = np.isfinite(x)
        clean = x if finite.all() else np.where(finite, x, 0)
        y, self._state = lfilter([1 - pole], [1, -pole], clean, zi=self._state)
        return (y if clean is x else np.where(finite, y, x)).astype(x.dtype)


@cache
def _torch_low_pass() -> Filter:
    import torch

    def run(x: torch.Tensor, pole: float) -> torch.Tensor:
        return torch.from_numpy(LowPass()(x.detach().cpu().numpy(), pole)).to(x.device)

    class Differentiable(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, x: torch.Tensor, pole: float) -> torch.Tensor:
            context.pole = pole
            return run(x, pole)

        @staticmethod
        def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
            # A causal filter's adjoint is the same filter, backwards in time.
            return run(gradient.flip(-1), context.pole).flip(-1), None

    return Differentiable.apply


def _settled_low_pass(x: Samples, pole: float) -> Samples:
    """Filters each row as if the signal had rested at the row's mean before it."""
    level = x.mean(-1)[..., None]
    from_rest = LowPass() if isinstance(x, np.ndarray) else _torch_low_pass()
    return level + from_rest(x - level, pole)


def _pole(corner_hz: float, sample_rate: float) -> float:
    return math.exp(-2 * math.pi * corner_hz / sample_rate)


@dataclass(frozen=True)
class FrontEnd(Settings):
    bandwidth_hz: float = number(math.inf, 1e-3, math.inf)
    """The emitter's one-pole corner."""
    saturation: float = number(0.0, 0, 1e3)
    """s in (1 + s) x / (1 + s x); 0 is linear."""
    extinction_ratio_db: float = number(math.inf, 0.01, math.inf)
    shot_noise: float = number(0.0, 0, 1e9)
    """Shot-noise variance at a received level of 1, over the thermal variance."""
    background_noise: float = number(0.0, 0, 1e9)
    """Background-light noise variance over the thermal variance."""
    ac_coupling_hz: float = number(0.0, 0, 1e12)

    def emit(self, x: Samples, sample_rate: float, low_pass: Filter) -> Samples:
        """Drive level -> light, as a share of the peak power."""
        x = x.clip(0, 1)
        if self.bandwidth_hz < math.inf:
            x = low_pass(x, _pole(self.bandwidth_hz, sample_rate))
        if self.saturation:
            x = (1 + self.saturation) * x / (1 + self.saturation * x)
        floor = 10 ** (-self.extinction_ratio_db / 10)
        return floor + (1 - floor) * x if floor else x

    def detect(
        self, light: Samples, thermal_noise: Samples, sample_rate: float, low_pass: Filter
    ) -> Samples:
        """Received light -> samples."""
        if self.shot_noise or self.background_noise:
            variance = 1 + self.background_noise + self.shot_noise * light.clip(0, None)
            thermal_noise = thermal_noise * variance**0.5
        y = light + thermal_noise
        if self.ac_coupling_hz:
            y = y - low_pass(y, _pole(self.ac_coupling_hz, sample_rate))
        return y

    def transmit(
        self, x: Samples, gains: Samples, noise: Samples, noise_sigma: Samples, sample_rate: float
    ) -> Samples:
        """Rows of drive levels through emitter, fading and detector. Gradients pass."""
        light = gains * self.emit(x, sample_rate, _settled_low_pass)
        return self.detect(light, noise * noise_sigma, sample_rate, _settled_low_pass)


PRESETS = {"led": FrontEnd(bandwidth_hz=150e3, saturation=1.0, extinction_ratio_db=20.0)}
