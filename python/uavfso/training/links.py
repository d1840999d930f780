"""Batches of simulated links, as tensors that gradients can cross."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..modems.base import Floats
from ..modems.learned.architecture import Architecture
from ..modems.learned.features import environment_features, relative_gain
from ..physics.channel import Channel
from ..physics.environment import Environment
from ..physics.front_end import FrontEnd
from ..physics.scenario import Scenario, load_scenario
from .recipe import LinkMix

_POOL_LINKS_PER_SLOT = 16
_MAX_POOL_CHIPS = 1 << 23


@dataclass
class Links:
    """Signals are [link, block, chip]. The noise is drawn once, so that masks can be compared."""

    environment: Tensor
    gains: Tensor
    noise_sigma: Tensor
    noise: Tensor
    front_end: FrontEnd | None = None
    chip_rate: float = 1e6

    def carry(self, chips: Tensor) -> Tensor:
        if self.front_end is None:
            return self.gains * chips + self.noise_sigma * self.noise
        # A link's blocks follow each other, so that a slow emitter smears one into the next.
        drive, gains, noise = (x.flatten(-2) for x in (chips, self.gains, self.noise))
        received = self.front_end.transmit(
            drive, gains, noise, self.noise_sigma[..., 0], self.chip_rate
        )
        return received.reshape(chips.shape)


def noise_sigma(snr_db: Tensor) -> Tensor:
    """[link] -> [link, 1, 1], at a mean gain of 1."""
    return (0.5 * 10 ** (-snr_db / 10)).sqrt()[:, None, None]


def input_level(architecture: Architecture, scenario: Scenario, environment: Environment) -> float:
    """The mean gain at which this architecture is shown this environment."""
    return relative_gain(scenario, environment) if architecture.raw_input else 1.0


def draw_gains(
    scenario: Scenario,
    environment: Environment,
    fading: str,
    shape: tuple[int, int],
    rng: np.random.Generator,
) -> Floats:
    """[blocks, chips] of unit-mean gains, with as many separate fades as the mode allows."""
    chips = shape[1]
    channel = Channel(
        scenario,
        environment,
        math.inf,
        fading,
        seed=int(rng.integers(2**63)),
        block_length=int(rng.integers(chips, 8 * chips)),
        restart_every=chips if fading == "correlated" else None,
    )
    return channel.draw(math.prod(shape))[0].reshape(shape)


class LinkPool:
    """An epoch's stock of environments and fades for one `LinkMix`.

    Each batch pairs them with fresh bits, SNRs and noise, without leaving the device.
    """

    def __init__(
        self,
        mix: LinkMix,
        architecture: Architecture,
        blocks: int,
        rng: np.random.Generator,
        generator: torch.Generator,
    ):
        self._mix, self._rng, self._generator = mix, rng, generator
        self._front_end = mix.resolve_front_end()
        scenario, shape = load_scenario(mix.scenario), (blocks, architecture.block_chips)
        size = min(_POOL_LINKS_PER_SLOT * mix.count, 128, _MAX_POOL_CHIPS // math.prod(shape))
        environments = [scenario.draw_environment(rng) for _ in range(size)]
        gains = [
            input_level(architecture, scenario, environment)
            * draw_gains(scenario, environment, mix.fading[i % len(mix.fading)], shape, rng)
            for i, environment in enumerate(environments)
        ]
        device = generator.device
        self._gains = torch.from_numpy(np.stack(gains)).float().to(device)
        self._environments = torch.tensor([*map(environment_features, environments)], device=device)

    def draw(self) -> Links:
        mix = self._mix
        picks = (self._uniform(mix.count) * len(self._gains)).long()
        gains = self._gains[picks]
        snr_db = mix.snr_db[0] + (mix.snr_db[1] - mix.snr_db[0]) * self._uniform(mix.count)
        return Links(
            self._environments[picks],
            gains,
            noise_sigma(snr_db),
            self._normal(*gains.shape),
            self._front_end,
            math.exp(self._rng.uniform(*np.log(mix.chip_rate))),
        )

    def estimate_gains(self, links: Links) -> Tensor:
        """The gains as a real receiver has them: a little off, and 0 where chips are lost."""
        gains, mix = links.gains, self._mix
        count, blocks, chips = gains.shape
        if mix.gain_error:
            spread = mix.gain_error * self._uniform(count, 1, 1)
            gains = gains * torch.exp(spread * self._normal(count, blocks, 1))
        if mix.erasures:
            start, length = self._uniform(2, count, blocks, 1)
            place = torch.arange(chips, device=gains.device) / chips
            gains = gains * ((place - start) % 1 >= mix.erasures * length)
        return gains

    def _uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self._generator, device=self._generator.device)

    def _normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self._generator, device=self._generator.device)
