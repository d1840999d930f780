"""How slow the Gaussian streams must be for a factor to have the coherence time asked for.

A nonlinear function forgets faster than the stream behind it. Each function here returns the
stream's time constant per unit of the factor's own 1/e time.
"""

import bisect
import math
from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
from numpy.polynomial.hermite_e import hermegauss, hermevander

from .offsets import Offsets
from .pointing import Beam, Pointing
from .turbulence import Lognormal, Malaga, Scintillation, gamma_table

_LAGS = np.geomspace(0.15, 2.2, 9)
_CORRELATIONS = (1 + _LAGS) * np.exp(-_LAGS)
_REACH = 7.0
_GRID = 64  # any larger, and OpenBLAS wakes its threads for each product
_ORDERS = np.arange(16)


def _stretch(autocorrelation: Callable[[int], float]) -> float:
    """From a factor's normalised autocovariance at each index of `_LAGS`."""

    @cache
    def log_decay(index: int) -> float:
        return math.log(-math.log(min(max(autocorrelation(index), 1e-9), 1 - 1e-9)))

    after = bisect.bisect(range(_LAGS.size), 0.0, 1, _LAGS.size - 1, key=log_decay)
    log_lags = np.log(_LAGS[after - 1 : after + 1])
    return math.exp(-np.interp(0, [log_decay(after - 1), log_decay(after)], log_lags))


def _rounded(value: float) -> float:
    """To the nearest 5%, so that a moving environment finds its answer in the caches."""
    return math.copysign(1.05 ** round(math.log(abs(value), 1.05)), value) if value else 0.0


def _rounded_offsets(offsets: Offsets) -> Offsets:
    sigma_x, sigma_y, bias_x, bias_y = map(_rounded, offsets.sigma + offsets.bias)
    return Offsets((sigma_x, sigma_y), (bias_x, bias_y))


@cache
def _hermite_projection() -> tuple[np.ndarray, np.ndarray]:
    """Nodes, and the matrix from a function's values there to its orthonormal coefficients."""
    z, weights = hermegauss(32)
    norms = np.sqrt([2 * math.pi * math.factorial(order) for order in _ORDERS])
    return z, weights[:, None] * hermevander(z, _ORDERS[-1]) / norms


@lru_cache(maxsize=1024)
def _gamma_products(shape: float, power: float) -> np.ndarray:
    """E[G^power G'^power] at each lag, by Mehler's expansion."""
    z, projection = _hermite_projection()
    coefficients = gamma_table(shape).at_normal(z).astype(float) ** power @ projection
    return _CORRELATIONS[:, None] ** _ORDERS @ coefficients**2


def turbulence_stretch(model: Scintillation) -> float:
    if isinstance(model, Lognormal):
        index = model.scintillation_index
        return _stretch(lambda lag: math.expm1(math.log1p(index) * _CORRELATIONS[lag]) / index)
    # Past this shape a Gamma is as good as Gaussian, and float32 tables lose its variance.
    alpha, beta = (_rounded(min(shape, 1e3)) for shape in (model.alpha, model.beta))
    return _malaga_stretch(Malaga(alpha, beta, model.scattered))


@lru_cache(maxsize=4096)
def _malaga_stretch(model: Malaga) -> float:
    alpha, beta = model.alpha, model.beta
    scattered, coherent = model.scattered, 1 - model.scattered
    small_scale = (
        coherent**2 * _gamma_products(beta, 1)
        + 2 * coherent * scattered * (1 + _CORRELATIONS * _gamma_products(beta, 0.5))
        + scattered**2 * (1 + _CORRELATIONS**2)
    )
    covariance = _gamma_products(alpha, 1) * small_scale - 1
    return _stretch(lambda lag: covariance[lag] / model.scintillation_index)


@lru_cache(maxsize=64)
def _transition(low: float, high: float, lag: int) -> np.ndarray:
    """The probability of moving between points of a grid over a unit Gaussian stream."""
    z, rho = np.linspace(low, high, _GRID), _CORRELATIONS[lag]
    spread = 2 * (1 - rho**2)
    exponent = np.maximum(-((z - rho * z[:, None]) ** 2) / spread, -200)
    return np.exp(exponent) * (z[1] - z[0]) / math.sqrt(math.pi * spread)


def _radial_stretch(
    offsets: Offsets, profile: Callable[[np.ndarray], np.ndarray], extent: float
) -> float:
    """For a factor that depends on the radius alone and is 0 beyond `extent`."""
    grids, whole = [], True
    for sigma, bias in zip(offsets.sigma, offsets.bias, strict=True):
        low, high = max(-_REACH, (-extent - bias) / sigma), min(_REACH, (extent - bias) / sigma)
        if low >= high:
            return 1.0
        whole &= high - low == 2 * _REACH
        grids.append(np.linspace(low, high, _GRID))
    x, y = (b + s * z for s, b, z in zip(offsets.sigma, offsets.bias, grids, strict=True))
    values = profile(np.hypot(x[:, None], y))
    wx, wy = (np.exp(-(z**2) / 2) * (z[1] - z[0]) / math.sqrt(2 * math.pi) for z in grids)
    if whole:
        values = values - wx @ values @ wy  # or a tiny variance would drown in rounding
    square_of_mean = (wx @ values @ wy) ** 2
    variance = wx @ values**2 @ wy - square_of_mean
    if variance <= 1e-30:
        return 1.0

    def autocorrelation(lag: int) -> float:
        along_x, along_y = (_transition(z[0], z[-1], lag) for z in grids)
        return (wx @ (values * (along_x @ values @ along_y.T)) @ wy - square_of_mean) / variance

    return _stretch(autocorrelation)


@lru_cache(maxsize=4096)
def _pointing_stretch(beam: Beam, offsets: Offsets) -> float:
    extent = _REACH * max(offsets.sigma) + math.hypot(*offsets.bias) + 1
    extent = min(2 * extent, beam.edge[1] - 4)
    return _radial_stretch(offsets, lambda radius: np.exp(beam.log_gain(radius)), extent)


def pointing_stretch(pointing: Pointing) -> float:
    if pointing.offsets.is_still:
        return 1.0
    beam = pointing.beam
    width = 100.0 if beam.is_wide else _rounded(beam.radius_m / beam.aperture_radius_m)
    return _pointing_stretch(Beam(width, 1.0), _rounded_offsets(pointing.offsets))


@lru_cache(maxsize=4096)
def _arrival_stretch(offsets: Offsets) -> float:
    # Round its own mean when the view covers most of the jitter, as it does on a working link.
    extent = 1.0 if max(offsets.sigma) > 1 else math.inf
    return _radial_stretch(offsets, lambda radius: (radius <= 1).astype(float), extent)


def arrival_stretch(offsets: Offsets) -> float:
    return 1.0 if offsets.is_still else _arrival_stretch(_rounded_offsets(offsets))
