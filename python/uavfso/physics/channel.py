"""The channel y = h x + w on arrays. Flowgraphs, sweeps and training all call it."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .. import _kernels, checks
from . import fading as fading_setup
from .budget import NEPER_DB
from .environment import Changes, Environment
from .front_end import IDLE_LEVEL, PRESETS, FrontEnd, LowPass
from .operating_point import OperatingPoint
from .scenario import Scenario, ScenarioLike, load_scenario
from .trace import GainTrace, TracePlayer

FADING_MODES = ("correlated", "block", "iid", "none")
_PIECE = 1 << 15  # samples; keeps NumPy's temporaries in cache


def _customised(
    scenario: Scenario,
    turbulence_coherence_s: float | None,
    jitter_coherence_s: float | None,
    front_end: FrontEnd | str | None,
) -> Scenario:
    if turbulence_coherence_s is not None:
        turbulence = replace(scenario.turbulence, coherence_s=turbulence_coherence_s)
        scenario = replace(scenario, turbulence=turbulence)
    if jitter_coherence_s is not None:
        scenario = replace(
            scenario, jitter=replace(scenario.jitter, coherence_s=jitter_coherence_s)
        )
    if isinstance(front_end, FrontEnd):
        return replace(scenario, front_end=front_end)
    if front_end is not None:
        return replace(scenario, front_end=PRESETS[checks.choice("front_end", front_end, PRESETS)])
    return scenario


def _flat_view(name: str, array: np.ndarray, dtype: type, size: int) -> np.ndarray:
    if array.dtype != dtype or array.size != size or not array.flags.c_contiguous:
        raise ValueError(f"{name} must be a contiguous {np.dtype(dtype)} array of {size} samples")
    return array.reshape(-1)


class Channel:
    """A stream: each call carries on where the last one ended, whatever their sizes.

    `snr_db=None` takes the scenario's power and noise, and `inf` means no noise. With `normalize`
    the starting environment's mean gain is 1; without it h is the physical gain. `block_length`
    is in chips. `restart_every` makes correlated fading start afresh every so many samples, which
    gives a sweep independent units. A `gain_trace` takes the place of the fading.
    """

    def __init__(
        self,
        scenario: ScenarioLike = "paper",
        environment: Changes = None,
        snr_db: float | None = None,
        fading: str = "correlated",
        sample_rate: float = 1e6,
        normalize: bool = True,
        seed: int | None = None,
        *,
        samples_per_chip: float = 1,
        block_length: int = 2048,
        restart_every: int | None = None,
        turbulence_coherence_s: float | None = None,
        jitter_coherence_s: float | None = None,
        steps_per_coherence: int = fading_setup.STEPS_PER_COHERENCE,
        front_end: FrontEnd | str | None = None,
        gain_trace: GainTrace | None = None,
    ) -> None:
        self.scenario = _customised(
            load_scenario(scenario), turbulence_coherence_s, jitter_coherence_s, front_end
        )
        self.fading = checks.choice("fading", fading, FADING_MODES)
        self.sample_rate = checks.number("sample_rate", sample_rate, 1e-3, 1e13, "Hz")
        self.samples_per_chip = checks.number("samples_per_chip", samples_per_chip, 1, 1e6)
        block_length = checks.integer("block_length", block_length, 1, 1 << 40)
        self._hold = round(self.samples_per_chip * (block_length if fading == "block" else 1))
        self._restart_every = checks.integer("restart_every", restart_every or 0, 0, 1 << 62)
        self._steps = checks.integer("steps_per_coherence", steps_per_coherence, 1, 1 << 20)
        self._trace = gain_trace

        chip_rate = self.sample_rate / self.samples_per_chip
        point = OperatingPoint.start(self.scenario, environment, snr_db, normalize, chip_rate)
        if gain_trace:
            self._trace_mean = float(gain_trace.gains.mean())
            if not normalize:
                # The trace is then the physical gain, and stands in for the budget's.
                excess = math.log(self._trace_mean) - point.budget.log_mean_gain
                point = replace(point, log_unit=-excess)
                if snr_db is None:
                    point = point.moved(None, point.snr_db + 2 * NEPER_DB * excess)
        self._point = point
        self.reseed(seed)

    @property
    def environment(self) -> Environment:
        return self._point.budget.environment

    @property
    def snr_db(self) -> float:
        return self._point.snr_db

    @property
    def mean_gain(self) -> float:
        return self._point.mean_gain

    @property
    def noise_sigma(self) -> float:
        """On one chip, after its matched filter."""
        return self._point.noise_sigma

    def reseed(self, seed: int | None) -> None:
        """Start the stream again, in the present environment."""
        self.seed = checks.seed_or_fresh(seed)
        if self.fading == "correlated":
            self._process = _kernels.CorrelatedFading(self.seed, self._restart_every)
        else:
            self._process = _kernels.BlockFading(self.seed, self._hold)
        self._is_set_up = False
        self._noise = _kernels.Noise(self.seed)
        self._player = self._trace and TracePlayer(self._trace, self.sample_rate)
        self._emitter = LowPass(IDLE_LEVEL)
        self._coupling = LowPass(IDLE_LEVEL * self.mean_gain)

    def update(self, environment: Changes = None, snr_db: float | None = None) -> None:
        """From the next sample on; the fading process goes on. Only `snr_db` moves the noise."""
        self._point = self._point.moved(environment, snr_db)
        self._is_set_up = False

    def _fading_process(self) -> _kernels.CorrelatedFading | _kernels.BlockFading:
        # Set up on use, so that a burst of updates costs no more than its last one.
        if not self._is_set_up:
            self._process.set_parameters(self._parameters_at(self._point))
            self._is_set_up = True
        return self._process

    def _parameters_at(self, point: OperatingPoint) -> _kernels.FadingParameters:
        if self.fading == "none":
            return fading_setup.steady_parameters(point.mean_gain)
        if self.fading == "correlated":
            return fading_setup.correlated_parameters(
                point.budget, point.mean_gain, self.sample_rate, self._steps
            )
        return fading_setup.independent_parameters(point.budget, point.mean_gain)

    def draw(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The next gains, and the unit noise that goes with them."""
        gains, noise = np.empty(count, np.float32), np.empty(count, np.float32)
        self._fill_gains(gains)
        self._noise.fill(noise)
        return gains, noise

    def _fill_gains(self, gains: np.ndarray) -> None:
        if self._player:
            self._player.fill(gains, self.mean_gain / self._trace_mean)
        else:
            self._fading_process().fill(gains)

    def __call__(
        self, samples: ArrayLike, out: np.ndarray | None = None, gains: np.ndarray | None = None
    ) -> np.ndarray:
        """Pass real or complex samples of any shape, in C order. `gains` receives h."""
        dtype = np.complex64 if np.iscomplexobj(samples) else np.float32
        x: np.ndarray = np.asarray(samples, dtype, order="C")
        out = np.empty_like(x) if out is None else out
        x, y = x.reshape(-1), _flat_view("out", out, dtype, x.size)
        h = None if gains is None else _flat_view("gains", gains, np.float32, x.size)
        sigma = self.noise_sigma * math.sqrt(self.samples_per_chip)
        if self.scenario.front_end and dtype is np.complex64:
            raise ValueError("a front end acts on light intensity, so it needs real samples")
        if self.scenario.front_end or self._player:
            for start in range(0, x.size, _PIECE):
                piece = slice(start, start + _PIECE)
                y[piece] = self._in_stages(x[piece], sigma, None if h is None else h[piece])
        else:
            real_in, real_out = x.view(np.float32), y.view(np.float32)
            self._fading_process().propagate(
                self._noise, sigma, real_in, x.itemsize // 4, real_out, h
            )
        return out

    def _in_stages(self, x: np.ndarray, sigma: float, gains: np.ndarray | None) -> np.ndarray:
        gains = np.empty(x.size, np.float32) if gains is None else gains
        self._fill_gains(gains)
        noise = np.empty_like(x)
        self._noise.fill(noise.view(np.float32))
        noise *= sigma
        front_end = self.scenario.front_end
        if front_end is None:
            return gains * x + noise
        light = gains * front_end.emit(x, self.sample_rate, self._emitter)
        return front_end.detect(light, noise, self.sample_rate, self._coupling)
