"""Train a learned modem from a recipe, or adapt one to a recording.

Examples:
  uavfso train default --print-recipe > mine.toml
  uavfso train mine.toml --out mine.safetensors
  uavfso train default --epochs 1 --steps-per-epoch 200 --no-policy --out quick.safetensors
  uavfso train mine.toml --start default --out tuned.safetensors
  uavfso train --recording prbs.f32 --sps 4 --out my-link.safetensors

A run that is stopped resumes from its last epoch when the same command is given again.
"""

import argparse
import os
from pathlib import Path
from typing import Any

from ..files import check_output
from . import finetune


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recipe", nargs="?", default="default", help="a TOML file, or a shipped model's name"
    )
    parser.add_argument(
        "--out", type=Path, default="trained.safetensors", help="the model to write"
    )
    parser.add_argument("--start", metavar="MODEL", help="start from this model's weights")
    parser.add_argument("--epochs", type=int, help="in place of the recipe's")
    parser.add_argument("--steps-per-epoch", type=int, help="in place of the recipe's")
    parser.add_argument("--seed", type=int, help="in place of the recipe's")
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")
    parser.add_argument("--no-policy", action="store_true", help="train no DQN")
    parser.add_argument("--print-recipe", action="store_true", help="print the recipe, and stop")
    finetune.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.recording:
        return finetune.run(args)

    from ..training import load_recipe, train
    from ..training.recipe import recipe_path
    from ..training.report import compare_with_simple_codes

    recipe, source = load_recipe(args.recipe), recipe_path(args.recipe)
    if args.print_recipe:
        print(source.read_text("utf-8-sig"), end="")
        return 0
    plot = Path(f"{os.path.splitext(args.out)[0]}-ber.png")
    for output in (args.out, plot):
        check_output(output, source)
    given = {name: getattr(args, name) for name in ("start", "epochs", "steps_per_epoch", "seed")}
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if args.no_policy:
        changes["policy"] = None
    train(recipe, args.out, device=args.device, progress=True, **changes)
    print(f"Wrote {args.out}", flush=True)
    print(compare_with_simple_codes(args.out, recipe, plot))
    print(f"Wrote {plot}")
    return 0
