"""Sets the sampling kernels up for one environment."""

import math

from .. import _kernels
from . import coherence
from .budget import LinkBudget
from .pointing import LOG_FLOOR
from .turbulence import Malaga, gamma_table, whole_table

STEPS_PER_COHERENCE = 32
_LONGEST_STEP = 1 << 24  # a float32 counts no further


def steady_parameters(mean_gain: float) -> _kernels.FadingParameters:
    parameters = _kernels.FadingParameters()
    parameters.scale = mean_gain
    return parameters


def _fading_parameters(
    budget: LinkBudget, mean_gain: float, as_two_gammas: bool
) -> _kernels.FadingParameters:
    random_loss = max(budget.log_gains["pointing"] + budget.log_gains["arrival"], LOG_FLOOR)
    parameters = steady_parameters(min(mean_gain * math.exp(-random_loss), 1e35))
    model = budget.turbulence
    if isinstance(model, Malaga) and as_two_gammas:
        parameters.large, parameters.small = gamma_table(model.alpha), gamma_table(model.beta)
        parameters.scattered = model.scattered
    elif model:
        parameters.large = whole_table(model)
    beam, offsets = budget.pointing.beam, budget.pointing.offsets
    parameters.pointing.sigma, parameters.pointing.bias = offsets.sigma, offsets.bias
    if not beam.is_wide:
        radii, log_profile = beam.narrow_profile
        parameters.pointing.log_profile = log_profile.tolist()
        parameters.pointing.first_radius = radii[0]
        parameters.pointing.radius_step = radii[1] - radii[0]
    return parameters


def independent_parameters(budget: LinkBudget, mean_gain: float) -> _kernels.FadingParameters:
    # One table for the product draws faster, but takes too long to build at every change of Cn2.
    follows_cn2 = budget.scenario.turbulence.model == "cn2"
    parameters = _fading_parameters(budget, mean_gain, as_two_gammas=follows_cn2)
    parameters.blocked_probability = budget.blocked_probability
    return parameters


def correlated_parameters(
    budget: LinkBudget, mean_gain: float, sample_rate: float, steps_per_coherence: int
) -> _kernels.FadingParameters:
    parameters = _fading_parameters(budget, mean_gain, as_two_gammas=True)
    parameters.angle_sigma, parameters.angle_bias = budget.arrival.sigma, budget.arrival.bias
    turbulence = budget.turbulence_coherence_s * sample_rate
    jitter = budget.scenario.jitter.coherence_s * sample_rate
    parameters.time_constants = (
        turbulence * (coherence.turbulence_stretch(budget.turbulence) if budget.turbulence else 1),
        jitter * coherence.pointing_stretch(budget.pointing),
        jitter * coherence.arrival_stretch(budget.arrival),
    )
    step = int(min(turbulence, jitter) / steps_per_coherence)
    parameters.step = min(max(step, 1), _LONGEST_STEP)
    return parameters
