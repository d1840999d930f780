"""The first stage: training the autoencoder, with a checkpoint after each epoch."""

import dataclasses
import math
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from ..modems.learned.autoencoder import Autoencoder
from ..modems.learned.stack import Mask
from ..modems.learned.storage import read_tensors, write_tensors
from .links import LinkPool
from .muon import Muon
from .recipe import Recipe, parse_recipe

_WARM_UP_SHARE = 0.02
_HIDDEN = ("embed", "body")


class Trainer:
    """Each epoch's random numbers follow from the seed and its number, so a run resumes exactly."""

    def __init__(self, recipe: Recipe, network: Autoencoder, device: torch.device):
        self.recipe, self.network, self.device = recipe, network.to(device), device
        self.optimisers = _optimisers(recipe, network)
        self.losses: list[float] = []
        """The mean cross-entropy of each finished epoch."""
        self.seconds = 0.0

    def run(self, checkpoint: Path | None, progress: bool) -> None:
        if checkpoint and checkpoint.exists():
            self._resume(checkpoint)
        steps, epochs = self.recipe.steps_per_epoch, self.recipe.epochs
        done = len(self.losses) * steps
        with tqdm(
            desc="autoencoder",
            total=epochs * steps,
            initial=done,
            unit="step",
            disable=not progress,
        ) as bar:
            while len(self.losses) < epochs:
                self._epoch(bar)
                bar.set_postfix(loss=f"{self.losses[-1]:.4f}")
                if checkpoint:
                    self._save(checkpoint)

    def _epoch(self, bar: tqdm) -> None:
        recipe, epoch, started = self.recipe, len(self.losses), time.monotonic()
        rng = np.random.default_rng([recipe.seed, epoch])
        generator = torch.Generator(self.device).manual_seed(int(rng.integers(2**63)))
        pools = [
            LinkPool(mix, recipe.architecture, recipe.blocks_per_link, rng, generator)
            for mix in recipe.links
        ]
        total = torch.zeros((), device=self.device)
        for step in range(recipe.steps_per_epoch):
            share = (epoch + (step + 0.5) / recipe.steps_per_epoch) / recipe.epochs
            rate = min(share / _WARM_UP_SHARE, 1) * (1 + math.cos(math.pi * share)) / 2
            loss = self._loss(pools, rng, generator)
            self.network.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
            for optimiser in self.optimisers.values():
                optimiser.param_groups[0]["lr"] = recipe.learning_rate * rate
                optimiser.step()
            total += loss.detach()
            bar.update()
        if not total.isfinite():
            raise ValueError(f"training diverged in epoch {epoch + 1}; lower learning_rate")
        self.losses.append(total.item() / recipe.steps_per_epoch)
        self.seconds += time.monotonic() - started

    def _loss(
        self, pools: list[LinkPool], rng: np.random.Generator, generator: torch.Generator
    ) -> Tensor:
        """Cross-entropy on the network's symbols. A code's chips look random, so none is run."""
        network, a = self.network, self.recipe.architecture
        parts = [pool.draw() for pool in pools]
        counts = [len(part.gains) for part in parts]
        environment = torch.cat([part.environment for part in parts])
        length = a.block_chips if network.code else a.block_bits
        shape = (sum(counts), self.recipe.blocks_per_link, length)
        symbols = torch.randint(2, shape, generator=generator, device=self.device).float()
        encoder_mask, decoder_mask = self._masks(rng)

        sent = network.transmit(symbols, environment, encoder_mask)
        chips = torch.cat([p.carry(x) for p, x in zip(parts, sent.split(counts), strict=True)])
        blind = rng.random() < self.recipe.blind_share
        sigma = None if blind else torch.cat([part.noise_sigma for part in parts])
        gains = None
        if a.gains:
            gains = torch.cat(
                [pool.estimate_gains(p) for pool, p in zip(pools, parts, strict=True)]
            )
        llrs = network.receive(chips, environment, decoder_mask, sigma, gains)
        return torch.nn.functional.binary_cross_entropy_with_logits(llrs, symbols)

    def _masks(self, rng: np.random.Generator) -> tuple[Mask, Mask]:
        """Half the steps run every layer. The others drop layers, so that any subset works."""
        if not self.recipe.layer_dropping:
            return None, None
        encoder, decoder = (
            None
            if rng.random() < 0.5
            else sorted(rng.permutation(depth)[: rng.integers(depth or 1)])
            for depth in self.recipe.architecture.skippable
        )
        # A code's own chips are what the decoder meets most: the testbed link sends nothing else.
        return [] if self.network.code and rng.random() < 0.75 else encoder, decoder

    def _identity(self) -> Recipe:
        return dataclasses.replace(self.recipe, policy=None)

    def _save(self, checkpoint: Path) -> None:
        tensors = {f"network/{name}": value for name, value in self.network.state_dict().items()}
        for prefix, optimiser in self.optimisers.items():
            for index, state in optimiser.state_dict()["state"].items():
                tensors |= {f"{prefix}{index}/{name}": value for name, value in state.items()}
        recipe = self._identity().as_dict()
        document = {"recipe": recipe, "losses": self.losses, "seconds": self.seconds}
        write_tensors(checkpoint, tensors, document)

    def _resume(self, checkpoint: Path) -> None:
        tensors, document = read_tensors(checkpoint)
        if parse_recipe(document.get("recipe", {})) != self._identity():
            raise ValueError(f"{checkpoint} is from another recipe; delete it to start afresh")
        groups: dict[str, dict[str, Tensor]] = {}
        for key, value in tensors.items():
            owner, _, name = key.partition("/")
            groups.setdefault(owner, {})[name] = value
        self.network.load_state_dict(groups.pop("network"))
        for prefix, optimiser in self.optimisers.items():
            indices = range(len(optimiser.param_groups[0]["params"]))
            state = {i: groups[f"{prefix}{i}"] for i in indices if f"{prefix}{i}" in groups}
            optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
        self.losses, self.seconds = document["losses"], document["seconds"]


def _optimisers(recipe: Recipe, network: Autoencoder) -> dict[str, torch.optim.Optimizer]:
    """By the prefix of their state in a checkpoint. Muon takes only the hidden matrices."""
    matrices: list[Tensor] = []
    rest: list[Tensor] = []
    for name, weights in network.named_parameters():
        hidden = weights.ndim == 2 and name.endswith("weight") and name.split(".")[1] in _HIDDEN
        (matrices if hidden and recipe.optimiser == "muon" else rest).append(weights)
    decay = recipe.weight_decay
    optimisers: dict[str, torch.optim.Optimizer] = {
        "": torch.optim.AdamW(rest, weight_decay=decay, betas=(0.9, 0.98), fused=True)
    }
    if matrices:
        optimisers["muon"] = Muon(matrices, recipe.learning_rate, decay)
    return optimisers
