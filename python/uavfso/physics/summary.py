"""A link in a few numbers, as `uavfso budget` prints them."""

import math
from typing import Any

import numpy as np

from .budget import DEFAULT_CHIP_RATE, link_budget
from .channel import Channel
from .environment import Changes
from .fading import STEPS_PER_COHERENCE
from .scenario import ScenarioLike
from .theory import gain_distribution

LOSSES = ("attenuation_db", "geometric_db", "pointing_db", "arrival_db")
_ENOUGH_FADES, _FEWEST_FADES = 1000, 30
_STEPS_A_ROUND, _MOST_ROUNDS = 1 << 18, 64


def mean_fade_length(
    scenario: ScenarioLike, environment: Changes, level: float, seed: int = 0
) -> float | None:
    """Mean seconds that h stays below `level` times its mean, measured on the correlated process.

    It is good to 3% when fades are common and 20% at worst. None if there are too few to count.
    """
    budget = link_budget(scenario, environment)
    shortest_s = min(budget.turbulence_coherence_s, budget.scenario.jitter.coherence_s)
    rate = STEPS_PER_COHERENCE / shortest_s
    channel = Channel(budget.scenario, environment, math.inf, sample_rate=rate, seed=seed)
    probability = float(gain_distribution(scenario, environment).cdf(level))
    if min(probability, 1 - probability) * _STEPS_A_ROUND * _MOST_ROUNDS < 2 * _FEWEST_FADES:
        return None
    fades = steps_faded = 0
    for _ in range(_MOST_ROUNDS):
        faded = channel.draw(_STEPS_A_ROUND)[0] < level
        fades += np.count_nonzero(faded[1:] > faded[:-1])
        steps_faded += np.count_nonzero(faded)
        if fades >= _ENOUGH_FADES:
            break
    return float(steps_faded / fades / rate) if fades >= _FEWEST_FADES else None


def summarise(
    scenario: ScenarioLike,
    environment: Changes,
    threshold_db: float,
    chip_rate: float = DEFAULT_CHIP_RATE,
    seed: int = 0,
) -> dict[str, Any]:
    budget = link_budget(scenario, environment)
    snr_db = budget.snr_db_at(chip_rate)
    level = 10 ** min((threshold_db - snr_db) / 20, 30)
    return {
        "scenario": budget.scenario.name,
        **budget.environment.as_dict(),
        **{f"{factor}_db": loss for factor, loss in budget.losses_db.items()},
        "total_loss_db": sum(budget.losses_db.values()),
        "mean_gain": budget.mean_gain,
        "snr_db": snr_db,
        "beam_radius_m": budget.pointing.beam.radius_m,
        "rytov_variance": budget.rytov_variance,
        "scintillation_index": budget.scintillation_index,
        "turbulence_coherence_s": budget.turbulence_coherence_s,
        "threshold_db": threshold_db,
        "blocked_probability": budget.blocked_probability,
        "outage_probability": min(1.0, float(gain_distribution(scenario, environment).cdf(level))),
        "mean_fade_s": mean_fade_length(scenario, environment, level, seed),
    }
