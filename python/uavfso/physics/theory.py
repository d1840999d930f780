"""The distribution of the whole gain, and what follows from it, by quadrature."""

import math
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import turbulence
from .budget import link_budget
from .environment import Changes, Environment
from .scenario import Scenario, ScenarioLike, load_scenario


def _spread(log_values: np.ndarray, weights: np.ndarray) -> float:
    return math.sqrt(weights @ (log_values - weights @ log_values) ** 2)


class GainDistribution:
    """Of h / E[h], with all four factors. It has an atom at 0, of probability `blocked`."""

    def __init__(self, scenario: Scenario, environment: Environment) -> None:
        budget = link_budget(scenario, environment)
        self.blocked = budget.blocked_probability
        self._pointing = budget.pointing
        self._log_scale = -budget.log_gains["pointing"] - budget.log_gains["arrival"]
        self._turbulence = budget.turbulence and turbulence.distribution(budget.turbulence)
        self._turbulence_rule = np.zeros(1), np.ones(1)
        if self._turbulence:
            self._turbulence_rule = (
                np.array(self._turbulence.log_nodes),
                np.array(self._turbulence.weights),
            )
        # Sums run over the narrower factor's nodes, where the other one is smooth.
        self._spreads = _spread(*self._turbulence_rule), _spread(*self._pointing.rule)
        self._over_turbulence = self._spreads[0] <= 0.1 * self._spreads[1]

    @cached_property
    def _pointing_table(self) -> tuple[np.ndarray, np.ndarray]:
        """Ascending values of ln(h_p / A0), and ln of the probability of less."""
        edges = self._pointing.edges
        edges = np.interp(np.arange(0, edges.size - 0.99, 1 / 32), np.arange(edges.size), edges)
        beyond = np.cumsum(self._pointing.offsets.panels(edges)[1].sum(1)[::-1])
        log_gains, first = np.unique(self._pointing.beam.log_gain(edges[-2::-1]), return_index=True)
        return log_gains, np.log(np.maximum(beyond[first] / beyond[-1], 1e-300))

    def _pointing_cdf(self, log_gain: np.ndarray) -> np.ndarray:
        if not self._spreads[1]:
            return (log_gain >= self._pointing.rule[0][0]).astype(float)
        return np.exp(np.interp(log_gain, *self._pointing_table, left=-np.inf, right=0))

    def _log_in_view(self, h: ArrayLike) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(np.asarray(h, float).clip(0))[..., None] - self._log_scale

    def cdf(self, h: ArrayLike) -> Any:
        log_h = self._log_in_view(h)
        if self._over_turbulence or not self._turbulence:
            nodes, weights = self._turbulence_rule
            in_view = self._pointing_cdf(log_h - nodes) @ weights
        else:
            nodes, weights = self._pointing.rule
            in_view = self._turbulence.cdf(np.exp(np.minimum(log_h - nodes, 700))) @ weights
        return (self.blocked + (1 - self.blocked) * in_view) * (np.asarray(h) >= 0)

    def pdf(self, h: ArrayLike) -> Any:
        """Without the atom at 0."""
        if self._over_turbulence or not self._turbulence:
            h, step = np.maximum(h, 1e-300), 1e-5
            return (self.cdf(h * (1 + step)) - self.cdf(h * (1 - step))) / (2 * step * h)
        nodes, weights = self._pointing.rule
        ratio = np.exp(np.minimum(self._log_in_view(h) - nodes, 700))
        density_of_log = self._turbulence.pdf(ratio) * ratio @ weights
        return (1 - self.blocked) * density_of_log / np.maximum(h, 1e-300)

    def moment(self, order: float) -> float:
        nodes, weights = self._turbulence_rule
        log_rest = self._pointing.log_moment(order) + order * self._log_scale
        return (1 - self.blocked) * float(np.exp(order * nodes + log_rest) @ weights)

    @cached_property
    def _rule(self) -> tuple[np.ndarray, np.ndarray]:
        """Every pair of nodes, merged into narrow bins that keep their mass and mean."""
        (a, a_weights), (p, p_weights) = self._turbulence_rule, self._pointing.rule
        log_h = (a[:, None] + p + self._log_scale).ravel().clip(-200, 200)
        weights = np.outer(a_weights, p_weights).ravel() * (1 - self.blocked)
        width = min(1.0, max(math.hypot(*self._spreads), 1e-9))
        bins = np.rint(np.arcsinh(log_h / width) * 400).astype(int)
        bins -= bins.min()
        mass, first_moment = (np.bincount(bins, w) for w in (weights, weights * np.exp(log_h)))
        kept = mass > 1e-30
        return np.append(0, first_moment[kept] / mass[kept]), np.append(self.blocked, mass[kept])

    @property
    def nodes(self) -> np.ndarray:
        """With `weights`, a quadrature rule: E[f(h)] = weights @ f(nodes)."""
        return self._rule[0]

    @property
    def weights(self) -> np.ndarray:
        return self._rule[1]

    @cached_property
    def _quantile_table(self) -> tuple[np.ndarray, np.ndarray]:
        h = self.nodes[1:]
        probabilities, first = np.unique(self.cdf(h) - self.blocked, return_index=True)
        return np.log(np.maximum(probabilities, 1e-300)), np.log(h[first])

    def quantile(self, probability: ArrayLike) -> Any:
        in_view = np.asarray(probability) - self.blocked
        if self.nodes.size == 1:
            return np.zeros_like(in_view)
        log_h = np.interp(np.log(np.maximum(in_view, 1e-300)), *self._quantile_table)
        return np.exp(log_h) * (in_view > 0)

    def outage_probability(self, snr_db: ArrayLike, threshold_db: float) -> Any:
        """How often the instantaneous SNR is below `threshold_db`, at a mean of `snr_db`."""
        return self.cdf(10 ** np.minimum((threshold_db - np.asarray(snr_db)) / 20, 300))

    def ook_ber(self, snr_db: ArrayLike) -> Any:
        """Of uncoded OOK, when the receiver knows each gain."""
        from scipy.special import erfc

        amplitude = 10 ** (np.minimum(snr_db, 3000)[..., None] / 20) / 2
        (a, a_weights), (p, p_weights) = self._turbulence_rule, self._pointing.rule
        h = np.exp(np.minimum(a[:, None] + p + self._log_scale, 200))
        in_view = np.vectorize(lambda level: a_weights @ erfc(h * level) @ p_weights)
        return (self.blocked + (1 - self.blocked) * in_view(amplitude[..., 0])) / 2


_cached_distribution = lru_cache(maxsize=128)(GainDistribution)


def gain_distribution(
    scenario: ScenarioLike = "paper", environment: Changes = None
) -> GainDistribution:
    scenario = load_scenario(scenario)
    return _cached_distribution(scenario, scenario.environment(environment))
