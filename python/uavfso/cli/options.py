"""Options that several subcommands share."""

import argparse

from ..physics.channel import FADING_MODES
from ..physics.environment import PARAMETERS, check_parameters

_MEANINGS = {
    "distance_m": "path length",
    "visibility_m": "meteorological visibility",
    "cn2": "turbulence strength, m^(-2/3)",
    "sigma_s_m": "pointing jitter per axis",
    "sigma_a_rad": "angle-of-arrival jitter per axis",
}


def add_link_arguments(parser: argparse.ArgumentParser, fading: str | None = "correlated") -> None:
    group = parser.add_argument_group("the link (parameters default to the scenario's nominal)")
    group.add_argument("--scenario", default="paper", help="paper, uav, led or a TOML file")
    if fading:
        group.add_argument(
            "--fading", choices=FADING_MODES, default=fading, help="default: %(default)s"
        )
    group.add_argument("--seed", type=int, help="default: a fresh one")
    group.add_argument(
        "--sample-rate", type=float, default=1e6, metavar="HZ", help="samples a second"
    )
    for name in PARAMETERS:
        spellings = dict.fromkeys((f"--{name.replace('_', '-')}", f"--{name}"))
        group.add_argument(*spellings, type=float, metavar="X", help=_MEANINGS[name])


def environment_from(args: argparse.Namespace) -> dict[str, float]:
    return check_parameters({name: getattr(args, name) for name in PARAMETERS})
