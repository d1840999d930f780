"""The share h_p of a Gaussian beam that a jittering circular aperture collects."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .offsets import Offsets
from .scenario import Optics

# In aperture radii. The Gaussian closed form is within 0.3% of the aperture integral from here up.
WIDE_BEAM = 9.0
LOG_FLOOR = -80.0  # the smallest gain that a float32 sampler can carry


def beam_radius(optics: Optics, distance_m: float, coherence_length_m: float) -> float:
    """The 1/e^2 intensity radius, with spreading by turbulence."""
    waist = optics.beam_waist_m
    diffraction = optics.wavelength_m * distance_m / (math.pi * waist**2)
    return waist * math.sqrt(1 + (1 + 2 * (waist / coherence_length_m) ** 2) * diffraction**2)


@dataclass(frozen=True)
class Beam:
    """Offsets from the beam's axis are in units of `unit_m`, in which a wide beam is exp(-r^2)."""

    radius_m: float
    aperture_radius_m: float

    @property
    def is_wide(self) -> bool:
        return self.radius_m >= WIDE_BEAM * self.aperture_radius_m

    @property
    def _v(self) -> float:
        return math.sqrt(math.pi / 2) * self.aperture_radius_m / self.radius_m

    @property
    def centred_gain(self) -> float:
        """A0."""
        if self.is_wide:
            return math.erf(self._v) ** 2
        return -math.expm1(-2 * (self.aperture_radius_m / self.radius_m) ** 2)

    @property
    def equivalent_radius_m(self) -> float:
        """w_zeq for a wide beam; a narrow one needs no equivalent."""
        if not self.is_wide:
            return self.radius_m
        v = self._v
        return self.radius_m * math.sqrt(
            math.sqrt(math.pi) * math.erf(v) * math.exp(v * v) / (2 * v)
        )

    @property
    def unit_m(self) -> float:
        return self.equivalent_radius_m / math.sqrt(2)

    @property
    def edge(self) -> tuple[float, float]:
        """The offsets between which the gain falls from 1 to nothing."""
        rim = 0.0 if self.is_wide else self.aperture_radius_m / self.unit_m
        return max(0.0, rim - 4.5), rim + math.sqrt(-LOG_FLOOR)

    @cached_property
    def narrow_profile(self) -> tuple[np.ndarray, np.ndarray]:
        """Offsets and ln(h_p / A0), from the exact aperture integral."""
        from scipy.special import chndtr, log_ndtr

        offsets = np.linspace(*self.edge, 1024)
        rim = self.aperture_radius_m / self.unit_m
        if rim > 100:
            # The series is slow here, and the rim is all but straight on the beam's scale.
            return offsets, np.maximum(log_ndtr((rim - offsets - 0.25 / rim) * 2**0.5), LOG_FLOOR)
        collected = chndtr(2 * rim**2, 2, 2 * offsets**2) / self.centred_gain
        return offsets, np.log(collected.clip(math.exp(LOG_FLOOR), 1))

    def log_gain(self, offset: np.ndarray) -> np.ndarray:
        """ln(h_p / A0)."""
        return -(offset**2) if self.is_wide else np.interp(offset, *self.narrow_profile)


@dataclass(frozen=True)
class Pointing:
    beam: Beam
    offsets: Offsets

    @cached_property
    def edges(self) -> np.ndarray:
        """Panel edges that resolve both the jitter and the beam's profile."""
        low, high = self.offsets.radii
        across_beam = np.linspace(*self.beam.edge, 49).clip(low, high)
        return np.union1d(np.linspace(low, high, 25), across_beam)

    @cached_property
    def rule(self) -> tuple[np.ndarray, np.ndarray]:
        """A quadrature rule: values of ln(h_p / A0), and their probabilities."""
        if self.offsets.is_still:
            return self.beam.log_gain(np.array([math.hypot(*self.offsets.bias)])), np.ones(1)
        radius, weights = self.offsets.panels(self.edges)
        return self.beam.log_gain(radius.ravel()), weights.ravel() / weights.sum()

    def log_moment(self, order: float) -> float:
        """ln E[(h_p / A0)^order]."""
        if not self.beam.is_wide:
            log_gains, weights = self.rule
            return math.log(max(np.exp(order * log_gains) @ weights, 1e-300))
        return -sum(
            order * bias**2 / (1 + 2 * order * sigma**2) + math.log1p(2 * order * sigma**2) / 2
            for sigma, bias in zip(self.offsets.sigma, self.offsets.bias, strict=True)
        )
