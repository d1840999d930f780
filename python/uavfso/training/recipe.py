"""Recipes: everything that decides what a training run produces, as a TOML file."""

import dataclasses
import json
import os
import reprlib
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import checks
from ..files import PathLike
from ..modems.learned import MODELS
from ..modems.learned.architecture import Architecture, check_flags, check_integers, from_table
from ..physics.channel import FADING_MODES
from ..physics.front_end import PRESETS, FrontEnd
from ..physics.scenario import load_scenario

MAX_RECIPE_BYTES = 1 << 16
MAX_BATCH_CHIPS = 1 << 21
_GUARD_FADING = ("iid", "block", "none")


@dataclass(frozen=True)
class LinkMix:
    """One part of every batch: `count` links, each with its own environment, fading and SNR."""

    scenario: str = "paper"
    fading: tuple[str, ...] = ("iid",)
    snr_db: tuple[float, float] = (10.0, 10.0)
    count: int = 4
    front_end: str | Mapping[str, float] | None = None
    """A preset's name or a table of `FrontEnd` settings, in place of the scenario's."""
    chip_rate: tuple[float, float] = (1e6, 1e6)
    gain_error: float = 0.0
    """The most that the gains told to the decoder are off, as a deviation of their logarithm."""
    erasures: float = 0.0
    """The longest erased stretch, as a share of a block."""

    def __post_init__(self) -> None:
        for mode in _listed("fading", self.fading):
            checks.choice("fading", mode, FADING_MODES)
        _check_range("snr_db", self.snr_db, -100, 200)
        _check_range("chip_rate", self.chip_rate, 1e3, 1e12)
        check_integers(self, {"count": (1, 1024)})
        checks.number("gain_error", self.gain_error, 0, 2)
        checks.number("erasures", self.erasures, 0, 1)
        self.resolve_front_end()

    def resolve_front_end(self) -> FrontEnd | None:
        scenario = load_scenario(self.scenario)
        if self.front_end is None:
            return scenario.front_end
        if isinstance(self.front_end, str):
            return PRESETS[checks.choice("front_end", self.front_end, PRESETS)]
        return from_table(FrontEnd, self.front_end, "front_end")


@dataclass(frozen=True)
class PolicyRecipe:
    scenarios: tuple[str, ...] = ("paper",)
    snr_db: tuple[float, float] = (0.0, 40.0)
    snr_step_db: float = 2.0
    min_layers: int = 0
    """At each end."""
    layer_cost: float = 1e-3
    """The reward is -(mean squared bit error + layer_cost * active layers)."""
    links: int = 1024
    link_bits: int = 4096
    """Rewards are measured once, with `link_bits` on each of `links` random links."""
    episodes: int = 300
    guard_fading: tuple[str, ...] = _GUARD_FADING
    """The modes in which the guard is measured. `block` stands for every slow fade."""
    guarded_masks: int = 32
    """How many masks the guard measures, at the least. The controller keeps to those."""
    guard_bits: int = 4_000_000
    """The most bits behind one of the guard's figures. It can vouch for a BER of 3 / guard_bits,
    times the memory of the model's code, whose errors come in bursts."""
    guard_ber: float = 0.0
    """To save time, a mask is measured no further once its BER is shown to be under this."""

    def __post_init__(self) -> None:
        for scenario in _listed("scenarios", self.scenarios):
            load_scenario(scenario)
        for mode in _listed("guard_fading", self.guard_fading):
            checks.choice("guard_fading", mode, _GUARD_FADING)
        _check_range("snr_db", self.snr_db, -100, 200)
        finest = max((self.snr_db[1] - self.snr_db[0]) / 60, 0.1)
        checks.number("snr_step_db", self.snr_step_db, finest, 100)
        checks.number("layer_cost", self.layer_cost, 1e-9, 1)
        checks.number("guard_ber", self.guard_ber, 0, 0.5)
        limits = {
            "min_layers": (0, 8),
            "links": (2, 1 << 16),
            "link_bits": (1, 1 << 16),
            "episodes": (1, 10**6),
            "guarded_masks": (1, 1024),
            "guard_bits": (1, 10**10),
        }
        check_integers(self, limits)


@dataclass(frozen=True)
class Recipe:
    architecture: Architecture = Architecture()
    links: tuple[LinkMix, ...] = dataclasses.field(default_factory=lambda: (LinkMix(),))
    policy: PolicyRecipe | None = None
    start: str | None = None
    """A model with the same architecture, to start from in place of random weights."""
    seed: int = 0
    epochs: int = 50
    steps_per_epoch: int = 200
    blocks_per_link: int = 16
    optimiser: str = "adamw"
    """adamw or muon. Muon's steps cost more, but reach further where the layers matter."""
    learning_rate: float = 3e-3
    weight_decay: float = 0.01
    layer_dropping: bool = True
    blind_share: float = 0.4
    """The share of steps on which the decoder is not told the noise level or the scale."""

    def __post_init__(self) -> None:
        limits = {
            "seed": (0, 2**64 - 1),
            "epochs": (0, 10**4),
            "steps_per_epoch": (1, 10**6),
            "blocks_per_link": (1, 4096),
        }
        check_integers(self, limits)
        check_flags(self, "layer_dropping")
        checks.choice("optimiser", self.optimiser, ("adamw", "muon"))
        checks.number("learning_rate", self.learning_rate, 1e-9, 1)
        checks.number("weight_decay", self.weight_decay, 0, 1)
        checks.number("blind_share", self.blind_share, 0, 1)
        blocks = sum(mix.count for mix in _listed("links", self.links)) * self.blocks_per_link
        if blocks * self.architecture.block_chips > MAX_BATCH_CHIPS:
            raise ValueError(f"a batch may hold at most {MAX_BATCH_CHIPS} chips")
        if self.policy and not any(self.architecture.skippable):
            raise ValueError("a [policy] needs a Transformer with layers to skip")

    def as_dict(self) -> dict[str, Any]:
        """As it reads back from a model file."""
        return json.loads(json.dumps(dataclasses.asdict(self)))


def recipe_names() -> list[str]:
    return sorted(path.stem for path in MODELS.glob("*.toml"))


def recipe_path(recipe: PathLike) -> Path:
    if recipe in recipe_names():
        return MODELS / f"{recipe}.toml"
    if not os.path.isfile(recipe):
        names = ", ".join(recipe_names())
        raise ValueError(f"recipe {recipe} is neither a file nor one of {names}")
    return Path(recipe)


def load_recipe(recipe: PathLike | Recipe) -> Recipe:
    """The recipe of a shipped model, by name, or a TOML file."""
    if isinstance(recipe, Recipe):
        return recipe
    path = recipe_path(recipe)
    if path.stat().st_size > MAX_RECIPE_BYTES:
        raise ValueError(f"{path} is too large for a recipe: the limit is {MAX_RECIPE_BYTES} bytes")
    try:
        return parse_recipe(tomllib.loads(path.read_text("utf-8-sig")))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"recipe {path}: {error}") from None


def parse_recipe(document: Mapping[str, Any]) -> Recipe:
    table = dict(document)
    for key, kind in (("architecture", Architecture), ("policy", PolicyRecipe)):
        if table.get(key) is not None:
            table[key] = from_table(kind, table[key], key)
    if "links" in table:
        table["links"] = [from_table(LinkMix, t, "links") for t in _listed("links", table["links"])]
    return from_table(Recipe, table, "the recipe")


def _listed(name: str, values: Any) -> Any:
    if not isinstance(values, tuple | list) or not 1 <= len(values) <= 32:
        raise ValueError(f"{name} must be a list of 1 to 32 entries, not {reprlib.repr(values)}")
    return values


def _check_range(name: str, pair: object, low: float, high: float) -> None:
    if not isinstance(pair, tuple) or len(pair) != 2:
        raise ValueError(f"{name} must be [lowest, highest], not {reprlib.repr(pair)}")
    checks.number(name, pair[1], checks.number(name, pair[0], low, high), high)
