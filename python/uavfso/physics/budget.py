"""The link budget: what each of the four factors of h does in one environment."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from . import atmosphere
from .environment import Changes, Environment
from .offsets import Offsets
from .pointing import Beam, Pointing, beam_radius
from .scenario import Scenario, ScenarioLike, load_scenario
from .turbulence import Scintillation, scintillation

NEPER_DB = 10 / math.log(10)
DEFAULT_CHIP_RATE = 1e6

_STILL = Offsets((0.0, 0.0), (0.0, 0.0))


@dataclass(frozen=True)
class LinkBudget:
    """Gains are kept as logarithms, since dense fog underflows a double."""

    scenario: Scenario
    environment: Environment
    rytov_variance: float
    coherence_length_m: float
    turbulence: Scintillation | None
    pointing: Pointing
    arrival: Offsets
    """In fields of view."""
    blocked_probability: float
    log_gains: dict[str, float]
    """ln of each factor's mean: attenuation, geometric, pointing, arrival."""

    @property
    def log_mean_gain(self) -> float:
        return sum(self.log_gains.values())

    @property
    def mean_gain(self) -> float:
        return math.exp(self.log_mean_gain)

    @property
    def losses_db(self) -> dict[str, float]:
        """Optical dB."""
        return {name: abs(NEPER_DB * gain) for name, gain in self.log_gains.items()}

    @property
    def scintillation_index(self) -> float:
        """Of turbulence alone."""
        return self.turbulence.scintillation_index if self.turbulence else 0.0

    @property
    def snr_db(self) -> float:
        return self.snr_db_at(DEFAULT_CHIP_RATE)

    def snr_db_at(self, chip_rate: float) -> float:
        """With the scenario's power and noise. A chip's matched filter passes chip_rate / 2."""
        receiver = self.scenario.electronics
        variance = receiver.noise_variance_a2 * chip_rate / 2 / receiver.noise_bandwidth_hz
        peak = receiver.responsivity_a_w * receiver.power_w
        return 10 * math.log10(peak**2 / (2 * variance)) + 2 * NEPER_DB * self.log_mean_gain

    @property
    def turbulence_coherence_s(self) -> float:
        settings = self.scenario.turbulence
        fresnel_m = math.sqrt(self.scenario.optics.wavelength_m * self.environment.distance_m)
        return settings.coherence_s or fresnel_m / settings.crosswind_m_s


def link_budget(scenario: ScenarioLike = "paper", environment: Changes = None) -> LinkBudget:
    scenario = load_scenario(scenario)
    return _link_budget(scenario, scenario.environment(environment))


@lru_cache(maxsize=1024)
def _link_budget(scenario: Scenario, environment: Environment) -> LinkBudget:
    optics, jitter, factors = scenario.optics, scenario.jitter, scenario.factors
    distance, wavelength = environment.distance_m, optics.wavelength_m
    cn2 = atmosphere.path_cn2(environment, scenario.slant)
    coherence_length = atmosphere.coherence_length(cn2.beam_spread, wavelength, distance)

    beam = Beam(beam_radius(optics, distance, coherence_length), optics.aperture_radius_m)
    sigma_m = math.hypot(environment.sigma_s_m, jitter.pointing_sigma_rad * distance)
    offsets = Offsets.in_units(beam.unit_m, sigma_m, jitter.pointing_axes, jitter.pointing_bias_m)
    pointing = Pointing(beam, offsets if factors.pointing else _STILL)

    arrival = _STILL
    if factors.arrival:
        arrival = Offsets.in_units(
            optics.fov_half_angle_rad,
            environment.sigma_a_rad,
            jitter.arrival_axes,
            jitter.arrival_bias_rad,
        )
    in_view, blocked = arrival.split(1.0)

    turbulence = scintillation(scenario.turbulence, optics, cn2.scintillation, distance)
    return LinkBudget(
        scenario,
        environment,
        rytov_variance=atmosphere.rytov_variance(cn2.scintillation, wavelength, distance),
        coherence_length_m=coherence_length,
        turbulence=turbulence if factors.turbulence else None,
        pointing=pointing,
        arrival=arrival,
        blocked_probability=blocked,
        log_gains={
            "attenuation": -atmosphere.optical_depth(environment, wavelength) * factors.attenuation,
            "geometric": math.log(beam.centred_gain) * factors.pointing,
            "pointing": pointing.log_moment(1),
            "arrival": math.log(max(in_view, 1e-30)),
        },
    )


@lru_cache(maxsize=64)
def ensemble_mean_gain(scenario: Scenario) -> float:
    """E[h] over the scenario's random environments, to about 1%."""
    rng = np.random.default_rng(0)
    draws = (scenario.draw_environment(rng) for _ in range(4096))
    return float(np.mean([_link_budget.__wrapped__(scenario, draw).mean_gain for draw in draws]))
