"""Independent Málaga gains as an array, from the kernel behind `malaga_source`."""

from typing import Any

import numpy as np

from .. import _kernels, checks
from .scenario import Turbulence


def malaga_gains(
    count: int, normalize: bool = True, seed: int | None = None, **parameters: Any
) -> np.ndarray:
    """`parameters` are alpha, beta, b0, rho, omega and phase; Table II's by default."""
    gains = np.empty(checks.integer("count", count, 0, 1 << 40), np.float32)
    malaga = Turbulence(model="malaga", **parameters).malaga()
    _kernels.MalagaSampler(malaga, normalize, checks.seed_or_fresh(seed)).fill(gains)
    return gains
