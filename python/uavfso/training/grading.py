"""Measuring what each layer mask does to the bits: the DQN's rewards, and the guard's risks."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..modems.base import Floats
from ..modems.learned.autoencoder import Autoencoder
from ..modems.learned.engine import attach_engine
from ..modems.learned.features import environment_features
from ..modems.learned.policy import Action, layer_count
from ..physics.environment import Environment
from ..physics.scenario import Scenario, load_scenario
from ..physics.theory import gain_distribution
from .links import Links, draw_gains, input_level, noise_sigma
from .recipe import PolicyRecipe
from .tally import Doubles, Tally

_TOKENS_AT_ONCE = {"cpu": 1 << 12, "cuda": 1 << 17}
_RAREST_FADE = 1e-7
_BITS_FOR_EVERY_MASK = 1_500_000
"""After that, bits go only to the two shortest masks that could still save a layer."""


@dataclass(frozen=True)
class Link:
    scenario: Scenario
    environment: Environment
    snr_db: float
    fading: str = "iid"
    blind: bool = False


def states_of(links: Sequence[Link]) -> Tensor:
    return torch.tensor([[*environment_features(link.environment), link.snr_db] for link in links])


class Grader:
    """Runs the same bits, fades and noise through many masks."""

    def __init__(self, network: Autoencoder, rng: np.random.Generator):
        self.network, self.rng = network, rng
        self.device = next(network.parameters()).device
        self._generator = torch.Generator(self.device).manual_seed(int(rng.integers(2**63)))
        if self.device.type == "cpu":
            attach_engine(network, "auto")
        a = network.architecture
        tokens = a.block_bits // a.bits_per_token
        self._blocks_at_once = max(_TOKENS_AT_ONCE[self.device.type] // tokens, 1)

    def draw_links(self, recipe: PolicyRecipe) -> list[Link]:
        scenarios = [load_scenario(name) for name in recipe.scenarios]
        return [
            Link(scenario, scenario.draw_environment(self.rng), self.rng.uniform(*recipe.snr_db))
            for scenario in (scenarios[i % len(scenarios)] for i in range(recipe.links))
        ]

    def rewards(
        self, links: Sequence[Link], actions: Sequence[Action], recipe: PolicyRecipe
    ) -> Iterator[Doubles]:
        """Algorithm 1's reward of each action, for one link after another."""
        blocks = math.ceil(recipe.link_bits / self.network.architecture.block_bits)
        cost = recipe.layer_cost * np.array([layer_count(action) for action in actions])
        step = max(self._blocks_at_once // blocks, 1)
        for start in range(0, len(links), step):
            group = links[start : start + step]
            gains = np.stack([self._fades(link, blocks)[0] for link in group])
            _, squared = self._run(group, gains, actions)
            yield from -(squared.mean(-1).T + cost)

    def risks(
        self, link: Link, actions: Sequence[Action], recipe: PolicyRecipe, known: Doubles
    ) -> tuple[Doubles, Doubles]:
        """Each mask's risk, as `Tally` defines it, and its error count. The last is full depth.

        No bits are spent on showing that a risk is lower than the one `known` from other links.
        """
        code, block_bits = self.network.code, self.network.architecture.block_bits
        blocks = min(self._blocks_at_once, math.ceil(recipe.guard_bits / block_bits))
        tally = Tally(len(actions), code.memory if code else 1)
        sizes = np.array([layer_count(action) for action in actions])
        running, same_output = np.arange(len(actions)), np.ones(len(actions), bool)
        while len(running) > 1 and tally.bits[-1] < recipe.guard_bits:
            gains, weights = self._fades(link, blocks)
            errors, squared = self._run([link], gains[None], [actions[i] for i in running])
            tally.add(running, errors[:, 0], weights, block_bits)
            same_output[running] &= (squared == squared[-1]).all((1, 2))
            contenders = running[:-1][~tally.settled(known.clip(recipe.guard_ber))[running[:-1]]]
            if tally.bits[-1] >= _BITS_FOR_EVERY_MASK:
                safe = np.maximum(tally.risks(), known) <= recipe.guard_ber
                shorter = sizes[contenders] < sizes[safe].min(initial=sizes[-1])
                contenders = np.array(sorted(contenders[shorter], key=sizes.item)[:2], int)
            running = np.append(contenders, running[-1])
        return np.where(same_output, 0, tally.risks()), tally.counts

    def _fades(self, link: Link, blocks: int) -> tuple[Floats, Doubles]:
        """Gains, and each block's weight. Slow fades are drawn deep on purpose, as they set BER."""
        shape = (blocks, self.network.architecture.block_chips)
        if link.fading != "block":
            gains = draw_gains(link.scenario, link.environment, link.fading, shape, self.rng)
            return gains, np.ones(blocks)
        rarity = _RAREST_FADE ** ((np.arange(blocks) + self.rng.uniform(0.01, 1)) / blocks)
        levels = gain_distribution(link.scenario, link.environment).quantile(rarity)
        gains = np.broadcast_to(np.asarray(levels, np.float32)[:, None], shape)
        return gains, -math.log(_RAREST_FADE) * rarity

    @torch.inference_mode()
    def _run(
        self, links: Sequence[Link], gains: Floats, actions: Sequence[Action]
    ) -> tuple[Doubles, Doubles]:
        """Bit errors and mean squared error, each [action, link, block]."""
        network, batch = self.network, self._batch(links, gains)
        shape = (*gains.shape[:2], network.architecture.block_bits)
        bits = self.rng.integers(0, 2, shape, np.uint8)
        symbols = network.code.encode(bits.reshape(-1, shape[2])) if network.code else bits
        inputs = torch.from_numpy(symbols).to(self.device).float().reshape(*shape[:2], -1)
        signs = 2 * torch.from_numpy(bits).to(self.device).double() - 1
        sigma = None if links[0].blind else batch.noise_sigma
        told_gains = batch.gains if network.architecture.gains else None

        # Encoder masks that send the same chips share their results.
        sent: dict[tuple[int, ...], Tensor] = {}
        alike: dict[tuple[int, ...], tuple[int, ...]] = {}
        scores: dict[Action, Tensor] = {}
        for encoder, decoder in actions:
            if encoder not in alike:
                chips = sent[encoder] = network.transmit(inputs, batch.environment, encoder)
                alike[encoder] = next(mask for mask, other in sent.items() if other.equal(chips))
            if (alike[encoder], decoder) not in scores:
                received = batch.carry(sent[encoder])
                llrs = network.receive(received, batch.environment, decoder, sigma, told_gains)
                margin = self._read_out(llrs).reshape(shape) * signs
                wrong = (1 - margin.sign()).sum(-1) / 2
                squared = torch.sigmoid(-margin).square().mean(-1)
                scores[alike[encoder], decoder] = torch.stack([wrong, squared])
        table = torch.stack([scores[alike[encoder], decoder] for encoder, decoder in actions], 1)
        errors, squared_errors = table.cpu().numpy()
        return errors, squared_errors

    def _read_out(self, llrs: Tensor) -> Tensor:
        if not self.network.code:
            return llrs
        parts = np.array_split(
            llrs.flatten(0, 1).contiguous().cpu().numpy(), torch.get_num_threads()
        )
        with ThreadPoolExecutor(len(parts)) as pool:
            decoded = np.concatenate(list(pool.map(self.network.code.decode, parts)))
        return torch.from_numpy(decoded).to(self.device)

    def _batch(self, links: Sequence[Link], gains: Floats) -> Links:
        architecture = self.network.architecture
        if len({link.scenario.front_end for link in links}) > 1:
            raise ValueError("a policy's scenarios must share one front end")

        def tensor(values: object) -> Tensor:
            return torch.tensor(values, dtype=torch.float32, device=self.device)

        levels = [input_level(architecture, link.scenario, link.environment) for link in links]
        level = tensor(levels)[:, None, None]
        return Links(
            tensor([environment_features(link.environment) for link in links]),
            level * tensor(gains),
            level * noise_sigma(tensor([link.snr_db for link in links])),
            torch.randn(gains.shape, generator=self._generator, device=self.device),
            links[0].scenario.front_end,
        )
