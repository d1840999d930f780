"""Measure bit error rates, with 95% intervals, against SNR, an environment parameter or time.

Examples:
  uavfso ber --modem ook,ldpc,viterbi --fading iid --snr 0:20:2 --out ber.pdf --out ber.csv
  uavfso ber --modem ook --fading iid --csi --snr 0,10,20 --json
  uavfso ber --modem default+dqn --scenario uav --vary distance_m=1000:5000:500
  uavfso ber --modem ook --fading block --csi --importance-sampling --snr 0:160:20
  uavfso ber --modem ook,default+dqn --mission fog --out mission.png
"""

import argparse
import logging
import math
import sys
from pathlib import Path
from typing import Any

from .env import add_mission_arguments, mission_from
from .options import add_link_arguments, environment_from

_DEFAULT_SNRS_DB = range(0, 31, 5)
_MAX_VALUES = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--modem",
        action="append",
        metavar="NAME[,NAME]",
        help="ook, repetition, ppm, qam16, hamming-hard, hamming, ldpc, viterbi, conv9, a shipped "
        "model, a model file or module:Class; MODEL+dqn adds its controller (default: default)",
    )
    parser.add_argument(
        "--snr",
        type=_values,
        metavar="DB",
        help="a list such as 0,10,inf, or FIRST:LAST:STEP (default: 0:30:5; with --vary or "
        "--mission, what the scenario's power and noise give)",
    )
    parser.add_argument(
        "--per-bit", action="store_true", help="--snr is per information bit, not per chip"
    )
    parser.add_argument("--csi", action="store_true", help="the receiver knows each chip's gain")
    add_link_arguments(parser)

    group = parser.add_argument_group("the channel")
    group.add_argument(
        "--vary",
        type=_parameter_values,
        action="append",
        default=[],
        metavar="PARAMETER=VALUES",
        help="sweep an environment parameter, such as visibility_m=2000:10000:1000",
    )
    group.add_argument(
        "--random-environments",
        action="store_true",
        help="average over the scenario's ranges, at one transmit power",
    )
    group.add_argument(
        "--block-length",
        type=int,
        metavar="CHIPS",
        help="length of a block fade (default: the whole blocks nearest to 2048)",
    )
    for factor in ("turbulence", "jitter"):
        group.add_argument(
            f"--{factor}-coherence-s", type=float, metavar="S", help="for correlated fading"
        )
    add_mission_arguments(parser)
    group.add_argument(
        "--mission-steps", type=int, default=40, metavar="N", help="times measured (default: 40)"
    )

    group = parser.add_argument_group("the measurement")
    group.add_argument(
        "--min-errors",
        type=float,
        default=100,
        metavar="N",
        help="stop a point at the precision of N independent errors; 0: never (default: 100)",
    )
    group.add_argument(
        "--max-bits", type=float, default=1e7, metavar="N", help="or after N bits (default: 1e7)"
    )
    group.add_argument(
        "--importance-sampling",
        action="store_true",
        help="reach very low rates in block fading by drawing deep fades often",
    )
    group.add_argument(
        "--outage-threshold-db",
        type=float,
        metavar="DB",
        help="also measure how often a chip's own SNR is below this",
    )
    add_speed_arguments(group)
    group.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")

    group = parser.add_argument_group("output")
    group.add_argument("--json", action="store_true", help="print the points as JSON")
    group.add_argument(
        "--out",
        action="append",
        default=[],
        metavar="FILE",
        help="write .json, .csv, .png, .pdf or .svg; repeatable. If the sweep is interrupted, "
        "the same command resumes it from FILE.partial",
    )
    group.add_argument(
        "--checkpoint", metavar="FILE", help="keep counts here instead, and after the sweep too"
    )


def add_speed_arguments(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--engine",
        choices=["eager", "compiled"],
        default="eager",
        help="compiled Transformer layers are faster, after one wait for the compiler",
    )
    group.add_argument("--workers", type=int, metavar="N", help="processes (default: all cores)")


def run(args: argparse.Namespace) -> int:
    from ..files import check_output
    from ..lab import SweepInterrupted, ber_sweep, save_results
    from ..lab.report import check_result_path

    modems = [
        modem
        for given in args.modem or ["default"]
        for modem in ([given] if Path(given).is_file() else given.split(","))
    ]
    inputs = [args.scenario, *modems, *(args.mission or [])]
    for path in args.out:
        check_result_path(path, *inputs)
    checkpoint = args.checkpoint or (f"{args.out[0]}.partial" if args.out else None)
    if checkpoint:
        check_output(checkpoint, *inputs)
        if Path(checkpoint).exists():
            print(f"resuming from {checkpoint}", file=sys.stderr)
    if args.scheduler:
        logging.disable(logging.ERROR)  # Dask logs tracebacks for failures that it also raises
    try:
        results = ber_sweep(
            modems,
            args.snr or (None if args.vary or args.mission else _DEFAULT_SNRS_DB),
            per_bit=args.per_bit,
            scenario=args.scenario,
            environment=environment_from(args),
            vary=dict(args.vary),
            random_environments=args.random_environments,
            mission=mission_from(args),
            mission_steps=args.mission_steps,
            fading=args.fading,
            csi=args.csi,
            block_length=args.block_length,
            sample_rate=args.sample_rate,
            turbulence_coherence_s=args.turbulence_coherence_s,
            jitter_coherence_s=args.jitter_coherence_s,
            importance_sampling=args.importance_sampling,
            outage_threshold_db=args.outage_threshold_db,
            min_errors=args.min_errors,
            max_bits=args.max_bits,
            seed=args.seed,
            engine=args.engine,
            workers=args.workers,
            scheduler=args.scheduler,
            checkpoint=checkpoint,
            progress=True,
        )
    except SweepInterrupted as interruption:
        if interruption.results:
            _print(interruption.results, args.json)
        if checkpoint:
            print(f"the same command resumes from {checkpoint}", file=sys.stderr)
        raise
    if args.csi:
        for name in sorted({result["modem"] for result in results if not result["csi"]}):
            print(f"{name} takes no gains, so it ran without them", file=sys.stderr)
    for path in args.out:
        save_results(results, path, args.per_bit)
    if checkpoint and not args.checkpoint:
        Path(checkpoint).unlink(missing_ok=True)
    _print(results, args.json)
    return 0


def _print(results: list[dict[str, Any]], as_json: bool) -> None:
    from ..lab.report import to_json, to_table

    print(to_json(results) if as_json else to_table(results))


def _values(text: str) -> list[float]:
    """Numbers and inclusive FIRST:LAST:STEP ranges, separated by commas."""
    values: list[float] = []
    try:
        for part in text.split(","):
            if ":" not in part:
                values.append(float(part))
                continue
            first, last, step = map(float, part.split(":"))
            steps = math.floor((last - first) / step + 1e-9)
            if not 0 <= steps < _MAX_VALUES - len(values):
                raise ValueError
            # Rounding drops the residue that would turn 0.3 into 0.30000000000000004.
            values += [float(f"{first + index * step:.12g}") for index in range(steps + 1)]
    except (ValueError, ArithmeticError):
        raise argparse.ArgumentTypeError(
            f"expected up to {_MAX_VALUES:,} numbers, as 0,5,10 or FIRST:LAST:STEP, not {text!r}"
        ) from None
    return values


def _parameter_values(text: str) -> tuple[str, list[float]]:
    name, equals, values = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected PARAMETER=VALUES, not {text!r}")
    return name.replace("-", "_"), _values(values)
