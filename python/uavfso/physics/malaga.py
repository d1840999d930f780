"""Independent Málaga gains as an array, from the kernel behind `malaga_source`."""

from functools import lru_cache
from typing import Any

import numpy as np

from .. import _kernels, checks
from .scenario import Turbulence


@lru_cache(maxsize=64)
def _sampler(turbulence: Turbulence, normalize: bool) -> _kernels.MalagaSampler:
    """Building the table takes as long as drawing ten million gains."""
    return _kernels.MalagaSampler(turbulence.malaga(), normalize, 0)


def malaga_gains(
    count: int, normalize: bool = True, seed: int | None = None, **parameters: Any
) -> np.ndarray:
    """`parameters` are alpha, beta, b0, rho, omega and phase; Table II's by default."""
    gains = np.empty(checks.integer("count", count, 0, 1 << 40), np.float32)
    sampler = _sampler(Turbulence(model="malaga", **parameters), bool(normalize))
    sampler.reseeded(checks.seed_or_fresh(seed)).fill(gains)
    return gains
