"""A whole training run: the autoencoder, then its layer policy."""

import dataclasses
import time
from pathlib import Path
from typing import Any

import torch

from .. import checks
from ..files import PathLike, check_output
from ..modems.learned import model_path
from ..modems.learned.autoencoder import Autoencoder
from ..modems.learned.storage import Model, read_model, write_model
from .autoencoder import Trainer
from .policy import train_policy
from .recipe import Recipe, load_recipe


def train(
    recipe: PathLike | Recipe = "default",
    out: PathLike | None = None,
    *,
    device: str = "auto",
    progress: bool = False,
    **changes: Any,
) -> Model:
    """Train a model and, given `out`, save it there. `modem_for(model)` makes it a modem.

    Other keywords replace the recipe's, such as `epochs=5`, `seed=1` or `policy=None`. While it
    runs there is a checkpoint beside `out`, from which the same call resumes.
    """
    recipe = dataclasses.replace(load_recipe(recipe), **changes)
    checkpoint = None
    if out is not None:
        check_output(out, model_path(recipe.start) if recipe.start else None)
        checkpoint = Path(f"{out}.checkpoint")
    first = _first_model(recipe)
    network = first.network
    trainer = Trainer(recipe, network, _device(device))
    trainer.run(checkpoint, progress)

    record = {
        "recipe": recipe.as_dict(),
        "started_from": first.digest,
        "device": torch.cuda.get_device_name() if trainer.device.type == "cuda" else "cpu",
        "losses": trainer.losses,
        "autoencoder_seconds": round(trainer.seconds, 1),
    }
    if recipe.start and not recipe.epochs:
        record["weights_from"] = first.weights_digest
    policy = None
    if recipe.policy:
        started = time.monotonic()
        policy = train_policy(network, recipe.policy, recipe.seed, progress)
        record["policy_seconds"] = round(time.monotonic() - started, 1)
    model = Model("trained" if out is None else Path(out).stem, network.cpu(), policy, record)
    if out is not None and checkpoint:
        write_model(out, model)
        checkpoint.unlink(missing_ok=True)
    return model


def _first_model(recipe: Recipe) -> Model:
    if recipe.start is None:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(recipe.seed)
            return Model("random", Autoencoder(recipe.architecture))
    start = read_model(recipe.start)
    if start.network.architecture != recipe.architecture:
        raise ValueError(f"{recipe.start} does not have the recipe's architecture")
    return start


def _device(name: str) -> torch.device:
    checks.choice("device", name, ("auto", "cpu", "cuda"))
    if name == "cuda" and not torch.cuda.is_available():
        raise ValueError("torch finds no CUDA device here; use the device cpu")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")
