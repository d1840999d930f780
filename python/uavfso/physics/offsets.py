"""Two-axis Gaussian jitter round a bias, whose radius follows a Beckmann distribution."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import leggauss

_REACH = 10.0  # deviations; 2e-22 of the probability lies beyond
_PANEL = leggauss(8)
_ARC = leggauss(64)


def _normal(x: np.ndarray, mean: float, sigma: float) -> np.ndarray:
    return np.exp(-0.5 * ((x - mean) / sigma) ** 2) / (sigma * math.sqrt(2 * math.pi))


@dataclass(frozen=True)
class Offsets:
    sigma: tuple[float, float]
    bias: tuple[float, float]

    @classmethod
    def in_units(
        cls, unit: float, sigma: float, axes: tuple[float, float], bias: tuple[float, float]
    ) -> "Offsets":
        sigma = sigma if sigma > 1e-9 * unit else 0.0
        return cls(
            (sigma * axes[0] / unit, sigma * axes[1] / unit), (bias[0] / unit, bias[1] / unit)
        )

    @property
    def is_still(self) -> bool:
        return not any(self.sigma)

    @property
    def is_rayleigh(self) -> bool:
        return self.sigma[0] == self.sigma[1] > 0 and not any(self.bias)

    @property
    def radii(self) -> tuple[float, float]:
        """The span that holds all but a negligible part of the probability."""
        centre, reach = math.hypot(*self.bias), _REACH * max(self.sigma)
        return max(0.0, centre - reach), centre + reach

    def density(self, radius: np.ndarray) -> np.ndarray:
        if self.is_rayleigh:
            variance = self.sigma[0] ** 2
            return radius / variance * np.exp(-(radius**2) / (2 * variance))
        # Integrate round each circle, over only the arc that the narrower axis can reach.
        (narrow, narrow_bias), (wide, wide_bias) = sorted(zip(self.sigma, self.bias, strict=True))
        r = np.maximum(radius, 1e-300)[..., None]
        start, end = (
            np.arcsin(np.clip(narrow_bias + side * _REACH * narrow, -r, r) / r) for side in (-1, 1)
        )
        angle = (start + end) / 2 + (end - start) / 2 * _ARC[0]
        across = r * np.cos(angle)
        both_sides = _normal(across, wide_bias, wide) + _normal(-across, wide_bias, wide)
        on_arc = _normal(r * np.sin(angle), narrow_bias, narrow) * both_sides
        return (on_arc * r * (end - start) / 2) @ _ARC[1]

    def panels(self, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Radii and their probabilities, [panel, node], between consecutive `edges`."""
        half = np.diff(edges)[:, None] / 2
        radius = edges[:-1, None] + half * (1 + _PANEL[0])
        return radius, half * _PANEL[1] * self.density(radius)

    def split(self, radius: float) -> tuple[float, float]:
        """The probabilities of lying within `radius` and beyond it."""
        if self.is_rayleigh:
            exponent = -((radius / self.sigma[0]) ** 2) / 2
            return -math.expm1(exponent), math.exp(exponent)
        low, high = self.radii
        if not low < radius < high:
            return float(radius >= high), float(radius < high)
        within, beyond = (
            float(self.panels(np.linspace(*span, 9))[1].sum())
            for span in ((low, radius), (radius, high))
        )
        return within / (within + beyond), beyond / (within + beyond)
