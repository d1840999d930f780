"""The link budget: each loss, SNR, scintillation, outage probability and mean fade length.

An outage is a time when the instantaneous SNR is below --threshold-db.

Examples:
  uavfso budget --scenario uav --distance-m 2000 --visibility-m 4000
  uavfso budget --json
  uavfso budget --scenario uav --sweep distance_m=500:5000 --plot budget.png
"""

import argparse
import json
import math
from typing import Any

import numpy as np

from .. import checks
from ..files import atomic_path, check_output
from ..physics.environment import PARAMETERS
from ..physics.scenario import load_scenario
from ..physics.summary import LOSSES, summarise
from .options import add_link_arguments, environment_from

MAX_POINTS = 1000
_ROWS = {
    "attenuation_db": ("Attenuation", "dB"),
    "geometric_db": ("Beam spread", "dB"),
    "pointing_db": ("Pointing jitter", "dB"),
    "arrival_db": ("Angle of arrival", "dB"),
    "total_loss_db": ("Total optical loss", "dB"),
    "snr_db": ("SNR per chip", "dB"),
    "rytov_variance": ("Rytov variance", ""),
    "scintillation_index": ("Scintillation index", ""),
    "outage_probability": ("Outage probability", ""),
    "mean_fade_s": ("Mean fade length", "s"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_link_arguments(parser, fading=None)
    parser.add_argument(
        "--threshold-db",
        type=float,
        default=6.0,
        help="the SNR that the modem needs (default: %(default)g)",
    )
    parser.add_argument(
        "--sweep",
        metavar="NAME[=FIRST:LAST[:POINTS]]",
        help=f"one of {', '.join(PARAMETERS)}; over the scenario's range unless given",
    )
    parser.add_argument("--plot", metavar="FILE", help="plot the sweep (PNG, PDF or SVG)")
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")


def _sweep_values(text: str, ranges: dict[str, tuple[float, float]]) -> tuple[str, list[float]]:
    name, _, span = text.partition("=")
    name = checks.choice("--sweep", name.replace("-", "_"), PARAMETERS)
    try:
        first, last, *points = map(float, span.split(":")) if span else ranges[name]
        (count,) = points or [21]
    except ValueError:
        raise ValueError(f"--sweep must look like {name}=FIRST:LAST[:POINTS], not {text}") from None
    spacing = np.geomspace if min(first, last) > 0 and name == "cn2" else np.linspace
    return name, spacing(first, last, checks.integer("POINTS", count, 2, MAX_POINTS)).tolist()


def _cell(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.4g}"


def _print_single(summary: dict[str, Any]) -> None:
    print(
        f"Scenario {summary['scenario']}: " + ", ".join(f"{p} {summary[p]:g}" for p in PARAMETERS)
    )
    for key, (label, unit) in _ROWS.items():
        print(f"  {label:<22}{_cell(summary[key]):>10} {unit}".rstrip())
    print(f"An outage is an SNR below {summary['threshold_db']:g} dB.")
    if summary["mean_fade_s"] is None:
        print("Fades begin too seldom for their length to be measured.")


def _print_sweep(name: str, summaries: list[dict[str, Any]]) -> None:
    keys = [name, *_ROWS]
    for cells in [keys, *([_cell(summary[key]) for key in keys] for summary in summaries)]:
        print(
            "  ".join(cell.rjust(max(len(key), 9)) for key, cell in zip(keys, cells, strict=True))
        )


def _plot(path: str, name: str, summaries: list[dict[str, Any]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 6), layout="constrained")
    panels = {
        "Optical loss (dB)": [*LOSSES, "total_loss_db"],
        "SNR per chip (dB)": ["snr_db"],
        "Outage probability": ["outage_probability"],
        "Mean fade length (s)": ["mean_fade_s"],
    }
    for axes, (label, keys) in zip(figure.subplots(2, 2).flat, panels.items(), strict=True):
        for key in keys:
            values = np.array([summary[key] for summary in summaries], dtype=float)
            axes.plot([summary[name] for summary in summaries], values, ".-", label=_ROWS[key][0])
        is_log = "dB" not in label and (values > 0).any()
        axes.set(xlabel=name, ylabel=label, yscale="log" if is_log else "linear")
        axes.set_xscale("log" if name == "cn2" else "linear")
        axes.grid(alpha=0.3)
    figure.axes[0].legend(fontsize="small")
    figure.suptitle(f"Scenario {summaries[0]['scenario']}", parse_math=False)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=110)


def run(args: argparse.Namespace) -> int:
    scenario, environment = load_scenario(args.scenario), environment_from(args)
    threshold_db = checks.number("--threshold-db", args.threshold_db, -300, 300)
    chip_rate = checks.number("--sample-rate", args.sample_rate, 1e-3, math.inf)

    def at(changes: dict[str, float]) -> dict[str, Any]:
        return summarise(scenario, environment | changes, threshold_db, chip_rate, args.seed or 0)

    if not (args.sweep or args.plot):
        print(json.dumps(at({}), indent=2)) if args.json else _print_single(at({}))
        return 0
    from tqdm import tqdm

    if args.plot:
        check_output(args.plot, args.scenario)
    name, values = _sweep_values(args.sweep or "distance_m", scenario.ranges)
    summaries = [at({name: value}) for value in tqdm(values, disable=None, leave=False)]
    print(json.dumps(summaries, indent=2)) if args.json else _print_sweep(name, summaries)
    if args.plot:
        _plot(args.plot, name, summaries)
    return 0
