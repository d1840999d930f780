"""The turbulence factor h_a, always of mean 1."""

import math
from dataclasses import dataclass
from functools import lru_cache

from .. import _kernels
from .atmosphere import rytov_variance
from .scenario import Optics, Turbulence

_WEAKEST = 1e-9


@dataclass(frozen=True)
class Malaga:
    """h = X |sqrt(G (1 - scattered)) + CN(0, scattered)|^2; Gamma-Gamma without scatter."""

    alpha: float
    beta: float
    scattered: float = 0.0

    @property
    def scintillation_index(self) -> float:
        coherent = 1 - self.scattered
        small_scale = self.scattered * (1 + coherent) + coherent**2 / self.beta
        return small_scale + (1 + small_scale) / self.alpha

    def kernel(self) -> _kernels.Malaga:
        return _kernels.Malaga(self.alpha, self.beta, self.scattered / 2, 0, 1 - self.scattered, 0)


@dataclass(frozen=True)
class Lognormal:
    scintillation_index: float


Scintillation = Malaga | Lognormal


def scintillation(
    settings: Turbulence, optics: Optics, cn2: float, distance_m: float
) -> Scintillation:
    if settings.model == "malaga":
        malaga = settings.malaga()
        return Malaga(settings.alpha, settings.beta, malaga.scattered / malaga.mean())
    if settings.model == "gamma-gamma":
        return Malaga(settings.alpha, settings.beta)
    if settings.model == "lognormal":
        return Lognormal(settings.scintillation_index)
    # A spherical wave with aperture averaging.
    s = 0.5 / 1.23 * rytov_variance(cn2, optics.wavelength_m, distance_m)
    d2 = 2 * math.pi / optics.wavelength_m * optics.aperture_radius_m**2 / distance_m
    strong = s**1.2
    large = 0.49 * s / (1 + 0.18 * d2 + 0.56 * strong) ** (7 / 6)
    small = 0.51 * s * (1 + 0.69 * strong) ** (-5 / 6) / (1 + 0.9 * d2 + 0.62 * d2 * strong)
    alpha, beta = (1 / max(math.expm1(variance), _WEAKEST) for variance in (large, small))
    return Malaga(alpha, beta)


@lru_cache(maxsize=256)
def distribution(model: Scintillation) -> _kernels.Distribution:
    if isinstance(model, Lognormal):
        return _kernels.Distribution.lognormal(model.scintillation_index)
    return model.kernel().distribution()


@lru_cache(maxsize=256)
def whole_table(model: Scintillation) -> _kernels.QuantileTable:
    return _kernels.QuantileTable(distribution(model))


@lru_cache(maxsize=256)
def gamma_table(shape: float) -> _kernels.QuantileTable:
    return _kernels.QuantileTable(_kernels.Distribution.gamma(shape))
