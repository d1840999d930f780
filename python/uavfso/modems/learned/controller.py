"""Choosing the layers to run, from the environment and the SNR."""

import bisect
import math
from collections.abc import Mapping, Sequence

import numpy as np
import torch

from ... import checks
from ...files import PathLike
from ...physics.budget import link_budget
from ...physics.environment import PARAMETERS, Environment
from ...physics.scenario import Scenario, load_scenario
from .features import environment_features, relative_gain
from .policy import Action, layer_count
from .storage import read_model

_SNR_DB_PER_UNIT = 10.0
"""A hysteresis of 0.1 is 10% of a parameter, or 1 dB of SNR."""


class Controller:
    """Picks the mask that the DQN ranks highest among those measured to be safe.

    Safe means that the BER stays under `target_ber`, or close to that of full depth. Outside
    what the model was graded on, only full depth is safe. The budget of `min_layers` to
    `max_layers`, over both ends, comes first: if nothing safe fits it, the least risky mask wins.
    """

    def __init__(
        self,
        model: PathLike = "default",
        scenario: PathLike | Scenario = "paper",
        target_ber: float = 1e-5,
        min_layers: int = 0,
        max_layers: int | None = None,
        hysteresis: float = 0.1,
    ):
        self.scenario = load_scenario(scenario)
        self.target_ber = checks.number("target_ber", target_ber, 0, 0.5)
        self.hysteresis = checks.number("hysteresis", hysteresis, 0, 10)
        policy = read_model(model).policy
        if policy is None:
            raise ValueError(
                f"model {model} has no layer policy; its recipe needs a [policy] table"
            )
        self._policy = policy
        self._risk = policy.risk.numpy()
        self._counts = np.array([layer_count(action) for action in policy.actions])
        self._within_budget = self._budget(min_layers, max_layers)
        self._graded = repr(self.scenario.front_end) in policy.coverage.front_ends
        self._last: tuple[Environment, float] | None = None

    def choose(
        self,
        environment: Environment | Mapping[str, float] | None = None,
        snr_db: float | None = None,
    ) -> Action:
        """With no `snr_db`, the scenario's power and noise give it."""
        environment, snr_db = self._resolve(environment, snr_db)
        candidates = self._within_budget
        if not self._covers(environment, snr_db):
            return self._policy.actions[self._deepest(candidates)]
        coverage = self._policy.coverage
        level = relative_gain(self.scenario, environment) if len(coverage.levels) > 1 else 1.0
        nearby = self._risk[_bracket(coverage.levels, level), _bracket(coverage.snrs_db, snr_db)]
        risk = nearby.max(axis=(0, 1))[candidates]
        candidates = candidates[risk <= max(self.target_ber, risk.min())]
        with torch.inference_mode():
            values = self._policy(torch.tensor([*environment_features(environment), snr_db]))
        return self._policy.actions[candidates[values.numpy()[candidates].argmax()]]

    def update(
        self,
        environment: Environment | Mapping[str, float] | None = None,
        snr_db: float | None = None,
    ) -> Action | None:
        """As `choose`, but None while things are within `hysteresis` of the last choice."""
        now = self._resolve(environment, snr_db)
        if self._last and not self._significant(*self._last, *now):
            return None
        self._last = now
        return self.choose(*now)

    def _budget(self, min_layers: int, max_layers: int | None) -> np.ndarray:
        fewest, most = int(self._counts.min()), int(self._counts.max())
        low = checks.integer("min_layers", min_layers, 0, most)
        high = most if max_layers is None else max_layers
        high = checks.integer("max_layers", high, max(low, fewest), 1000)
        return np.flatnonzero((low <= self._counts) & (self._counts <= high))

    def _deepest(self, candidates: np.ndarray) -> int:
        """Decoder layers matter most, so a tight budget goes to them."""
        actions = self._policy.actions
        return max(candidates, key=lambda i: (self._counts[i], len(actions[i][1])))

    def _resolve(
        self, environment: Environment | Mapping[str, float] | None, snr_db: float | None
    ) -> tuple[Environment, float]:
        resolved = self.scenario.environment(environment)
        if snr_db is None:
            return resolved, link_budget(self.scenario, resolved).snr_db
        return resolved, checks.snr_db(snr_db)

    def _covers(self, environment: Environment, snr_db: float) -> bool:
        coverage = self._policy.coverage
        bounds = zip(PARAMETERS, coverage.low, coverage.high, strict=True)
        in_range = all(low <= getattr(environment, name) <= high for name, low, high in bounds)
        return self._graded and in_range and snr_db >= coverage.snrs_db[0]

    def _significant(
        self, before: Environment, before_db: float, after: Environment, after_db: float
    ) -> bool:
        if self._covers(before, before_db) != self._covers(after, after_db):
            return True
        steady = math.isclose(before_db, after_db, abs_tol=self.hysteresis * _SNR_DB_PER_UNIT)
        return not steady or any(
            abs(getattr(after, name) - getattr(before, name))
            > self.hysteresis * getattr(before, name)
            for name in PARAMETERS
        )


def _bracket(grid: Sequence[float], value: float) -> slice:
    """The grid points on both sides of `value`: one when it is on the grid or beyond its end."""
    first = max(bisect.bisect_right(grid, value) - 1, 0)
    return slice(first, bisect.bisect_left(grid, value) + 1)
