"""What a classical receiver works out about the channel when it is not given each chip's gain."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...physics.environment import Environment
from ...physics.scenario import Scenario
from ...physics.theory import gain_distribution
from ..base import Floats, Knowledge

WINDOW = 256
"""Chips over which a slow fade is taken to be constant."""
_QUIETEST = 1e-9  # noise deviation over mean gain that stands in for no noise
_GAIN_STEP = 0.03  # relative width of the bins in which the fading density is summed


class Alphabet(NamedTuple):
    """The first three moments of a modem's chips."""

    mean: float
    square: float
    cube: float


class Demapper(NamedTuple):
    """A modem's two ways from chips to LLRs. Chips and gains are in noise deviations."""

    alphabet: Alphabet
    with_gains: Callable[[Floats, Floats], Floats]
    """(chips, a gain for each chip or for each row)"""
    with_density: Callable[[Floats, Scenario, Environment, float], Floats]
    """(chips, scenario, environment, mean gain), when every chip fades on its own"""
    estimate_gain: Callable[[Floats], Floats]
    """(chips) -> [rows, 1]"""


def demap(demapper: Demapper, chips: Floats, knowledge: Knowledge, gains: Floats | None) -> Floats:
    """One LLR a chip, from the best rule that the receiver's knowledge allows.

    Rows never affect each other. A sample that is not finite becomes an erasure.
    """
    if not chips.size:
        return np.empty(chips.shape, np.float32)
    with np.errstate(all="ignore"):
        llrs = _demap(demapper, np.asarray(chips, np.float32), knowledge, gains)
        if not np.isfinite(llrs.max()):
            llrs = np.nan_to_num(llrs)
    return llrs.reshape(chips.shape)


def _demap(demapper: Demapper, chips: Floats, knowledge: Knowledge, gains: Floats | None) -> Floats:
    mean_gain: Floats
    if knowledge.noise_sigma is None:
        mean_gain = np.maximum(chips.mean(axis=1, keepdims=True) / demapper.alphabet.mean, 1e-20)
        sigma = _noise_deviation(chips)
    else:
        mean_gain = np.array([[max(knowledge.mean_gain, 1e-20)]], np.float32)
        sigma = np.array([[knowledge.noise_sigma]], np.float32)
    sigma = np.maximum(sigma, _QUIETEST * mean_gain)
    chips = chips * (1 / sigma)
    strength = mean_gain / sigma
    if gains is not None:
        return demapper.with_gains(chips, np.asarray(gains, np.float32) * (1 / sigma))
    if knowledge.fading == "none" and knowledge.noise_sigma is not None:
        return demapper.with_gains(chips, strength)
    if knowledge.fading == "iid":
        return _fast(demapper, chips, knowledge, strength)
    if knowledge.fading is not None:
        return _slow(demapper, chips)
    llrs, fast_rows = _slow(demapper, chips), _fades_fast(demapper.alphabet, chips, knowledge)
    if not fast_rows.any():
        return llrs
    return np.where(fast_rows, _fast(demapper, chips, knowledge, strength), llrs)


def _slow(demapper: Demapper, chips: Floats) -> Floats:
    windows = chips if chips.shape[1] % WINDOW else chips.reshape(-1, WINDOW)
    # In the deepest fade the estimate can be negative, but light never is.
    gains = np.maximum(demapper.estimate_gain(windows), np.float32(0.01))
    return demapper.with_gains(windows, gains).reshape(chips.shape)


def _fast(demapper: Demapper, chips: Floats, knowledge: Knowledge, strength: Floats) -> Floats:
    link = knowledge.scenario, knowledge.environment
    if knowledge.noise_sigma is not None:
        return demapper.with_density(chips, *link, max(strength.item(), _QUIETEST))
    # Estimates are rounded to whole decibels, so that rows can share cached tables.
    decibels = np.nan_to_num(np.round(20 * np.log10(strength[:, 0]))).clip(-20, 180)
    llrs = np.empty_like(chips)
    for level in np.unique(decibels):
        rows = decibels == level
        llrs[rows] = demapper.with_density(chips[rows], *link, 10 ** (float(level) / 20))
    return llrs


def _noise_deviation(chips: Floats) -> Floats:
    """Light is never negative, so the samples below zero are one half of the noise."""
    below = np.minimum(chips, 0)
    count = np.count_nonzero(below, axis=1, keepdims=True).clip(1).astype(np.float32)
    return np.sqrt((below * below).sum(axis=1, keepdims=True) / count)


def _fades_fast(alphabet: Alphabet, chips: Floats, knowledge: Knowledge) -> NDArray[np.bool_]:
    """Tell the modes apart by E[h] E[h^3] / E[h^2]^2 over a row: 1 if the gain holds still."""
    samples = chips.astype(np.float64)
    mean = samples.mean(axis=1, keepdims=True)
    square = (samples * samples).mean(axis=1, keepdims=True) - 1
    cube = (samples * samples * samples).mean(axis=1, keepdims=True) - 3 * mean
    spread = mean * cube / square**2 / (alphabet.mean * alphabet.cube / alphabet.square**2)
    fading = gain_distribution(knowledge.scenario, knowledge.environment)
    # A row rarely holds the largest gains, so its figure runs low: decide a third of the way up.
    return spread > 1 + (fading.moment(3) / fading.moment(2) ** 2 - 1) / 3


def log_density(
    samples: NDArray[np.float64], scenario: Scenario, environment: Environment, mean: float
) -> NDArray[np.float64]:
    """log(sqrt(2 pi) p(y)) for y = mean * h + unit noise, averaged over the fading h."""
    gains, weights = _gain_bins(scenario, environment)
    levels = mean * gains
    dark = levels < 0.01
    weights = np.append(weights[~dark], weights[dark].sum())
    levels = np.append(levels[~dark], 0)
    # Each bin is smeared over its own width, which matters once the noise is narrower than it.
    variances = 1 + (0.6 * _GAIN_STEP * levels) ** 2
    exponents = np.maximum((samples[:, None] - levels) ** 2 / (-2 * variances), -600)
    return np.log(np.exp(exponents) @ (weights / np.sqrt(variances)))


@functools.lru_cache(maxsize=1024)
def _gain_bins(
    scenario: Scenario, environment: Environment
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    from scipy.special import ndtr, ndtri

    fading = gain_distribution(scenario, environment)
    log_edges = np.arange(np.log(0.01 * _QUIETEST), np.log(200), _GAIN_STEP)
    # The CDF is costly, but on a probit scale it is nearly straight, so a few knots will do.
    spread = np.sqrt(np.log(np.clip(fading.moment(2), 1.001, 3)))
    first, last = np.arcsinh(log_edges[[0, -1]] / spread)
    knots = spread * np.sinh(np.linspace(first, last, 64))
    probits = ndtri(fading.cdf(np.exp(knots)).clip(1e-30, 1 - 1e-15))
    weights = np.diff(ndtr(np.interp(log_edges, knots, probits)), prepend=0)
    return np.exp(log_edges - _GAIN_STEP / 2), weights.clip(0)
