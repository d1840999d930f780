"""The environments and SNRs that a sweep visits."""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from .. import checks
from ..physics.budget import ensemble_mean_gain, link_budget
from ..physics.environment import PARAMETERS, Environment
from ..physics.scenario import Scenario
from ..telemetry import Mission

MAX_POINTS = 10_000


class Condition(NamedTuple):
    environment: Environment | None
    """None: drawn at random from the scenario's ranges."""
    snr_db: float
    time_s: float | None = None


def listed(name: str, values: object) -> list:
    """One value or several, as a list of at most MAX_POINTS."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [values]
    items = list(itertools.islice(values, MAX_POINTS + 1))
    if not 0 < len(items) <= MAX_POINTS:
        raise ValueError(f"{name} must hold from 1 to {MAX_POINTS:,} values")
    return items


def fixed_conditions(
    scenario: Scenario,
    base: Environment,
    vary: Mapping[str, Iterable[float]],
    snrs_db: list[float] | None,
) -> list[Condition]:
    """Every combination. Without SNRs, each environment has that of the scenario's power."""
    axes = [listed(checks.choice("vary", name, PARAMETERS), vary[name]) for name in vary]
    check_size(math.prod(map(len, axes)) * len(snrs_db or [None]))
    environments = (
        base.updated(dict(zip(vary, row, strict=True))) for row in itertools.product(*axes)
    )
    return [
        Condition(environment, snr_db)
        for environment in environments
        for snr_db in snrs_db or [link_budget(scenario, environment).snr_db]
    ]


def random_conditions(scenario: Scenario, snrs_db: list[float] | None) -> list[Condition]:
    """SNR refers to the mean gain over all environments: there is one transmit power."""
    nominal = link_budget(scenario, scenario.nominal)
    own_snr_db = nominal.snr_db + 20 * math.log10(ensemble_mean_gain(scenario) / nominal.mean_gain)
    return [Condition(None, snr_db) for snr_db in snrs_db or [own_snr_db]]


def mission_conditions(
    scenario: Scenario,
    base: Environment,
    mission: Mission,
    steps: int,
    snrs_db: list[float] | None,
) -> list[Condition]:
    """An SNR, if given, holds at the start; from then on the gain moves and the noise stays."""
    if snrs_db and len(snrs_db) > 1:
        raise ValueError("a mission takes one SNR, which holds at its start")
    steps = checks.integer("mission_steps", steps, 1, MAX_POINTS)
    times_s = np.unique(np.linspace(0, mission.duration_s, steps)).tolist()
    environments = list(
        itertools.accumulate(mission.at(times_s), Environment.updated, initial=base)
    )
    own_snrs_db = [link_budget(scenario, environment).snr_db for environment in environments[1:]]
    offset_db = snrs_db[0] - own_snrs_db[0] if snrs_db else 0.0
    return [
        Condition(environment, snr_db + offset_db, time_s)
        for environment, snr_db, time_s in zip(environments[1:], own_snrs_db, times_s, strict=True)
    ]


def check_size(points: int) -> None:
    if points > MAX_POINTS:
        raise ValueError(f"a sweep has at most {MAX_POINTS:,} points, not {points:,}")
