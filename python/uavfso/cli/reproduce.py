"""Redraw the paper's Figures 6 to 9 from measurements, and set its claims beside them.

Examples:
  uavfso reproduce --quick
  uavfso reproduce --figure 9 --out figures
  uavfso reproduce --seed 1 --engine compiled
"""

import argparse
import sys

from .ber import add_speed_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", default="figures", metavar="FOLDER", help="where to write (default: figures)"
    )
    parser.add_argument(
        "--figure",
        action="append",
        choices=["6a", "6b", "7", "8", "9"],
        help="make only this one; repeatable. 6b brings the table of claims",
    )
    parser.add_argument(
        "--quick", action="store_true", help="fewer environments and shorter training: minutes"
    )
    parser.add_argument("--seed", type=int, help="repeat an earlier run (default: a fresh seed)")
    add_speed_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from ..reproduce import FIGURES, reproduce

    table = reproduce(
        args.out,
        args.figure or FIGURES,
        quick=args.quick,
        seed=args.seed,
        engine=args.engine,
        workers=args.workers,
        progress=True,
    )
    print(table or "", end="")
    print(f"the figures and their data are in {args.out}", file=sys.stderr)
    return 0
