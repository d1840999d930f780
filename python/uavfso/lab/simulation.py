"""One task of a point: random bits through modem and channel, and the errors counted."""

import dataclasses
import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..modems import Knowledge
from ..modems.base import Bits, Floats
from ..physics.budget import link_budget
from ..physics.channel import Channel
from ..physics.scenario import Scenario
from ..physics.theory import gain_distribution
from .experiment import Experiment
from .intervals import Tally

if TYPE_CHECKING:
    from ..modems.learned.controller import Controller

_BATCH_CHIPS = 2**16  # a batch's arrays stay in the second-level cache
_RAREST_FADE = 1e-13  # importance sampling is log-uniform in the gain's quantile down to here


@dataclass(frozen=True)
class Counts:
    bit_errors: Tally = Tally()
    block_errors: Tally = Tally()
    outage_chips: Tally = Tally()
    active_layers: int = 0
    """Summed over units."""

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.bit_errors + other.bit_errors,
            self.block_errors + other.block_errors,
            self.outage_chips + other.outage_chips,
            self.active_layers + other.active_layers,
        )


class Batch(NamedTuple):
    """Whole units, as they crossed the link."""

    bits: Bits
    decisions: Bits
    faded: NDArray[np.bool_] | None
    """Which chips were in outage."""
    weights: NDArray[np.float64] | float
    active_layers: int


def run_task(experiment: Experiment, index: int) -> Counts:
    """The same experiment and index give the same counts in any process."""
    # Once glibc has freed a large block it keeps smaller ones for reuse. Until then every batch
    # pays page faults for its arrays, which takes two thirds of a fast sweep's time.
    np.empty(2**24, np.uint8)
    link = SimulatedLink(experiment, index)
    counts = Counts()
    for units in link.batch_sizes(experiment.task_units(index)):
        counts += _count(experiment, link.send(link.random_bits(units)))
    return counts


def _count(experiment: Experiment, batch: Batch) -> Counts:
    wrong = (batch.bits ^ batch.decisions).sum(axis=1, dtype=np.uint32)
    wrong = wrong.reshape(-1, experiment.unit_blocks)
    outage = Tally()
    if batch.faded is not None:
        outage = Tally.of(batch.faded.reshape(len(wrong), -1).sum(axis=1), batch.weights)
    return Counts(
        Tally.of(wrong.sum(axis=1), batch.weights),
        Tally.of((wrong > 0).sum(axis=1), batch.weights),
        outage,
        batch.active_layers * len(wrong),
    )


class SimulatedLink:
    """Modem, channel and modem on arrays. `index` picks one of the seed's independent streams."""

    def __init__(self, experiment: Experiment, index: int = 0) -> None:
        self._experiment = experiment
        self._modem = experiment.scheme.load()
        # Environments have a stream of their own, so that every point meets the same ones.
        self._random, self._environments = (
            np.random.default_rng(np.random.SeedSequence(experiment.seed, spawn_key=key))
            for key in ((index, experiment.stream), (index,))
        )
        # Random environments start from the nominal one, at the SNR that it has at their power.
        start = experiment.environment or experiment.scenario.nominal
        self._snr_db = experiment.snr_db
        if experiment.environment is None:
            nominal_gain = link_budget(experiment.scenario, start).mean_gain
            self._snr_db += 20 * math.log10(nominal_gain / experiment.mean_gain)
        self._channel = Channel(
            experiment.scenario,
            start,
            self._snr_db,
            experiment.fading,
            experiment.sample_rate,
            seed=int(self._random.integers(2**63)),
            block_length=experiment.fade_chips,
            # A fresh stationary state for each block leaves its error rate as it is.
            restart_every=experiment.scheme.block_chips
            if experiment.fading == "correlated"
            else None,
            turbulence_coherence_s=experiment.turbulence_coherence_s,
            jitter_coherence_s=experiment.jitter_coherence_s,
        )
        self._knowledge = self._describe_link()

    def batch_sizes(self, units: int) -> Iterator[int]:
        experiment = self._experiment
        size = math.ceil(_BATCH_CHIPS / experiment.unit_chips) if experiment.environment else 1
        return (min(size, units - start) for start in range(0, units, size))

    def random_bits(self, units: int) -> Bits:
        count = units * self._experiment.unit_bits
        words = self._random.bit_generator.random_raw(-(-count // 64))
        return np.unpackbits(words.view(np.uint8), count=count).reshape(-1, self._modem.block_bits)

    def carry(self, bits: Bits) -> Bits:
        """The receiver's copy of any number of bits, which are padded to whole units to be sent."""
        experiment = self._experiment
        units = math.ceil(bits.size / experiment.unit_bits)
        padded = np.pad(bits, (0, units * experiment.unit_bits - bits.size))
        ends = np.cumsum(list(self.batch_sizes(units)))[:-1] * experiment.unit_blocks
        batches = np.split(padded.reshape(-1, self._modem.block_bits), ends)
        return np.concatenate([self.send(batch).decisions for batch in batches]).ravel()[
            : bits.size
        ]

    def send(self, bits: Bits) -> Batch:
        """Carry one batch of [blocks, block_bits]."""
        experiment, modem = self._experiment, self._modem
        if experiment.environment is None:
            self._channel.update(experiment.scenario.draw_environment(self._environments).as_dict())
            self._knowledge = self._describe_link()
        knowledge = self._knowledge
        chips = self._checked("encode", modem.encode(bits, knowledge), len(bits), modem.block_chips)
        gains: Floats | None = None
        weights: NDArray[np.float64] | float = 1.0
        if experiment.importance_sampling:
            received, gains, weights = self._cross_deep_fades(chips)
        else:
            if experiment.csi or experiment.outage_threshold_db is not None:
                gains = np.empty_like(chips)
            received = self._channel(chips, out=np.empty_like(chips), gains=gains)
        llrs = modem.decode(received, knowledge, gains if experiment.csi else None)
        decisions = (self._checked("decode", llrs, *bits.shape) > 0).view(np.uint8)
        layers = modem.encoder_depth + modem.decoder_depth
        if knowledge.encoder_layers is not None and knowledge.decoder_layers is not None:
            layers = len(knowledge.encoder_layers) + len(knowledge.decoder_layers)
        faded = None
        if experiment.outage_threshold_db is not None and gains is not None:
            faded = gains <= 10 ** ((experiment.outage_threshold_db - self._snr_db) / 20)
        return Batch(bits, decisions, faded, weights, layers)

    def _describe_link(self) -> Knowledge:
        experiment, scheme, channel = self._experiment, self._experiment.scheme, self._channel
        knowledge = Knowledge(
            experiment.scenario,
            channel.environment,
            channel.noise_sigma,
            channel.mean_gain,
            experiment.fading,
        )
        if not scheme.adaptive:
            return knowledge
        controller = _controller(str(scheme.source), scheme.digest, experiment.scenario)
        encoder, decoder = controller.choose(channel.environment, channel.snr_db)
        return dataclasses.replace(
            knowledge, encoder_layers=tuple(encoder), decoder_layers=tuple(decoder)
        )

    def _cross_deep_fades(self, chips: Floats) -> tuple[Floats, Floats, NDArray[np.float64]]:
        """Give each block a gain whose quantile q has density 1 / (q + rarest), up to scale."""
        experiment, channel = self._experiment, self._channel
        span = math.log1p(1 / _RAREST_FADE)
        quantiles = _RAREST_FADE * np.expm1(span * self._random.random(len(chips)))
        distribution = gain_distribution(experiment.scenario, channel.environment)
        gains = np.empty_like(chips)
        gains[:] = distribution.quantile(quantiles)[:, None]
        noise = channel.draw(chips.size)[1].reshape(chips.shape)
        front_end = experiment.scenario.front_end
        if front_end is None:
            received = gains * chips + channel.noise_sigma * noise
        else:
            received = front_end.transmit(
                chips, gains, noise, channel.noise_sigma, experiment.sample_rate
            )
        return received.astype(np.float32), gains, span * (quantiles + _RAREST_FADE)

    def _checked(self, step: str, array: Floats, *shape: int) -> Floats:
        if np.shape(array) != shape:
            raise ValueError(
                f"{self._modem.name}.{step} returned the shape {np.shape(array)}, not {shape}"
            )
        return np.ascontiguousarray(array, np.float32)


@functools.lru_cache(maxsize=8)
def _controller(model: str, digest: str | None, scenario: Scenario) -> "Controller":
    """`digest` keeps the cache from serving a model file that has since been replaced."""
    from ..modems.learned.controller import Controller

    return Controller(model, scenario)
