"""What a decoder is shown: scale-free features of each chip and of each row of chips.

Chips are laid out as [..., chip, row]. Rows are independent, so a receiver needs no state, no
pilots and no knowledge of its own gain.
"""

import functools
import math
from typing import NamedTuple

import torch
from torch import Tensor

from ...physics.budget import ensemble_mean_gain, link_budget
from ...physics.environment import PARAMETERS, Environment
from ...physics.scenario import Scenario

# Table II's ranges land roughly on [-1, 1]: (centre, half-width in decades).
_ENVIRONMENT_SCALES = {
    "distance_m": (2200.0, 0.35),
    "visibility_m": (5100.0, 0.4),
    "cn2": (1.4e-14, 0.55),
    "sigma_s_m": (0.055, 0.75),
    "sigma_a_rad": (3.2e-3, 0.2),
}
_NOISE_FLOOR = 0.02
"""As a share of a row's RMS. Less noise than this changes no decision."""
_NOISE_TOLERANCE = 1.6
"""A stated noise level is believed within this factor of what the row itself shows."""
_LLR_LIMIT = 14.0
_TINY = 1e-30

ROW_FEATURES = 10


class Features(NamedTuple):
    chip: Tensor
    """[..., feature, chip, row]"""
    row: Tensor
    """[..., ROW_FEATURES, row]"""
    basis: Tensor
    """[..., term, chip, row]: a chip's LLR is a learned combination of these."""


def feature_counts(gains: bool) -> tuple[int, int]:
    """How many chip features and basis terms there are."""
    return (3, 2) if gains else (2, 5)


def environment_features(environment: Environment) -> list[float]:
    """Clipped, so that weather far outside the training ranges cannot upset a network."""
    features = []
    for name in PARAMETERS:
        centre, decades = _ENVIRONMENT_SCALES[name]
        scaled = math.log10(max(getattr(environment, name) / centre, _TINY)) / decades
        features.append(min(max(scaled, -1.2), 1.2))
    return features


@functools.lru_cache(maxsize=16)
def relative_gain(scenario: Scenario, environment: Environment) -> float:
    """This environment's mean gain over that of all the scenario's environments."""
    return link_budget(scenario, environment).mean_gain / ensemble_mean_gain(scenario)


def without_gains(chips: Tensor, noise_sigma: Tensor | None) -> Features:
    u, rms = _unit_power(chips)
    sigma = _noise_below_zero(u)
    believed = torch.zeros_like(sigma)
    if noise_sigma is not None:
        stated = (noise_sigma / rms).clamp(min=_NOISE_FLOOR)
        believed = (stated / sigma).log().abs() < math.log(_NOISE_TOLERANCE)
        sigma = torch.where(believed, stated, sigma)
    mean, standard = _standardise(u)
    z = (u / sigma).clamp(-4, 8)
    steady_llr = ((u - mean) * (2 * mean.abs() / sigma**2)).clamp(-_LLR_LIMIT, _LLR_LIMIT)
    basis = [torch.full_like(z, 2), z, z.relu().square() / 8, steady_llr / 2, 4 * standard]
    row = _row_features(u, mean, standard, sigma, believed.to(u.dtype))
    live = rms > _TINY
    return Features(
        torch.stack([standard, torch.tanh(z / 3 - 0.5)], -3),
        row,
        torch.stack(basis, -3) * live.unsqueeze(-3),
    )


def with_gains(chips: Tensor, gains: Tensor, noise_sigma: Tensor | None) -> Features:
    """With a stated noise level the gains are in the chips' units; without, in any unit."""
    live = (gains > 0).to(chips.dtype)
    u, rms = _unit_power(chips * live)
    if noise_sigma is None:
        level, sigma = _fit_level_and_noise(u, _unit_power(gains * live)[0], live)
    else:
        level = (gains * live / rms).clamp(max=1e3)
        sigma = (noise_sigma / rms).clamp(_NOISE_FLOOR, 1e3)
    llr = _exact_llr(u, level, sigma).clamp(-_LLR_LIMIT, _LLR_LIMIT)
    mean, standard = _standardise(u)
    strength = (level / sigma).clamp(max=4)
    return Features(
        torch.stack([standard, level.clamp(max=6) - 1, torch.tanh(llr / 6)], -3),
        _row_features(u, mean, standard, sigma, _mean(level).clamp(max=3) - 1),
        torch.stack([llr, strength], -3),
    )


def _mean(x: Tensor) -> Tensor:
    return x.mean(-2, keepdim=True)


def _unit_power(x: Tensor) -> tuple[Tensor, Tensor]:
    rms = _mean(x.detach().square()).sqrt().clamp(min=_TINY)
    return x / rms, rms


def _standardise(u: Tensor) -> tuple[Tensor, Tensor]:
    mean = _mean(u.detach())
    return mean, ((u - mean) * (1 - mean**2).clamp(min=1e-4).rsqrt()).clamp(-5, 5)


def _noise_below_zero(u: Tensor) -> Tensor:
    """Light is never negative, so what lies below zero is noise."""
    below = u.detach().clamp(max=0)
    share = -_mean(below.sign())
    return (_mean(below.square()) / share.clamp(min=_TINY)).sqrt().clamp(min=_NOISE_FLOOR)


def _exact_llr(u: Tensor, level: Tensor, sigma: Tensor) -> Tensor:
    return level * (u - level / 2) / sigma**2


def _fit_level_and_noise(u: Tensor, gains: Tensor, live: Tensor) -> tuple[Tensor, Tensor]:
    """Expectation-maximisation for u = scale * gains * chip + noise."""
    u = u.detach()
    match, power = u * gains, gains.square()
    scale, sigma = 2 * _mean(match).abs(), _noise_below_zero(u)
    share = _mean(live).clamp(min=1e-6)
    for _ in range(3):
        on = torch.sigmoid(_exact_llr(u, scale * gains, sigma).clamp(-30, 30))
        explained = _mean(on * match).clamp(min=0)
        scale = explained / _mean(on * power).clamp(min=1e-6)
        sigma = ((1 - scale * explained) / share).clamp(min=_NOISE_FLOOR**2).sqrt()
    return scale * gains, sigma


def _row_features(
    u: Tensor, mean: Tensor, standard: Tensor, sigma: Tensor, extra: Tensor
) -> Tensor:
    """Moments tell fast fading from slow; correlations reveal a slow emitter."""
    standard = standard.detach()
    square = standard.square()
    moments = [
        4 * (mean - 0.6),
        sigma.log() + 1.5,
        2 * sigma.clamp(max=2) - 1,
        _mean(square * standard),
        2 * (_mean(square.square()) + 1e-3).log() - 1.5,
        8 * _mean((u < -_NOISE_FLOOR).to(u.dtype)) - 1.5,
        extra,
    ]
    lags = [4 * _mean(standard[..., lag:, :] * standard[..., :-lag, :]) for lag in (1, 2, 3)]
    return torch.cat(moments + lags, -2)
