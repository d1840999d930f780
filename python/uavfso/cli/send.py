"""Send a file through the simulated link, in a GNU Radio flowgraph, and count the errors.

When both files are pictures, the pixels are sent, so that errors show as speckle, and PSNR is
reported. Anything else is sent byte for byte, and the exit status is 1 if it arrives damaged.

Fading is iid by default, which describes a perfectly interleaved link. With --fading correlated,
deep fades wipe out whole codewords; `uavfso tx` has the real interleaver.

Examples:
  uavfso send report.pdf --out received.pdf
  uavfso send photo.jpg --out received.png --snr 9 --seed 1
  uavfso send photo.jpg --out received.png --scenario uav --mission fog
"""

import argparse
import json
import math
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..files import atomic_path, check_output
from .env import add_mission_arguments, mission_from
from .options import add_link_arguments, environment_from

if TYPE_CHECKING:
    from ..blocks.transfer import Transfer

MAX_BYTES = 1 << 28
PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".ppm", ".webp"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help=f"at most {MAX_BYTES >> 20} MiB")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE")
    parser.add_argument(
        "--modem", "--model", default="default", help="a name or a model file (default: default)"
    )
    parser.add_argument(
        "--snr", "--snr-db", type=float, metavar="DB", help="per chip; default: the scenario's"
    )
    parser.add_argument(
        "--bytes", action="store_true", help="send a picture's file, not its pixels"
    )
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    add_link_arguments(parser, fading="iid")
    add_mission_arguments(parser)


def print_report(result: "Transfer", timeline: bool) -> None:
    modem, channel = result.modem, result.channel
    depth = modem.encoder_depth + modem.decoder_depth
    print(
        f"{modem.name} modem, rate {modem.rate:.3g}; {channel.scenario.name} scenario, "
        f"{channel.fading} fading, seed {channel.seed}; the receiver knew the SNR"
        f"{' and each gain' if modem.needs_gains else ', not the gains'}"
    )
    if timeline:
        print("time (s)  gain (dB)  SNR (dB)       BER  availability  active layers")
        for each in result.stretches:
            print(
                f"{each.time_s:8.1f}  {each.gain_db:9.1f}  {each.snr_db:8.1f}  {each.ber:8.1e}  "
                f"{each.availability:12.1%}  {each.active_layers:8d} of {depth}"
            )
    elif result.stretches:
        print(f"SNR: {result.stretches[0].snr_db:.1f} dB per chip")
    print(f"BER: {result.ber:.3g} ({result.errors:,} errors in {result.bits:,} bits)")
    print(f"Throughput: {result.bits / result.seconds / 1e6:.3g} Mbit/s")
    if depth and result.stretches:
        mean = np.mean([each.active_layers for each in result.stretches])
        print(f"Active layers: {mean:.2f} of {depth} on average")


def _print_json(result: "Transfer", psnr_db: float | None) -> None:
    def finite(value: float | None) -> float | None:
        return value if value is not None and math.isfinite(value) else None

    report = {
        "modem": result.modem.name,
        "rate": result.modem.rate,
        "csi": result.modem.needs_gains,
        "scenario": result.channel.scenario.name,
        "fading": result.channel.fading,
        "seed": result.channel.seed,
        "bits": result.bits,
        "errors": result.errors,
        "ber": result.ber,
        "seconds": result.seconds,
        "psnr_db": finite(psnr_db),
        "timeline": [asdict(each) | {"snr_db": finite(each.snr_db)} for each in result.stretches],
    }
    print(json.dumps(report, indent=2))


def _read_bytes(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        if path.stat().st_size > MAX_BYTES or len(data := file.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise ValueError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB")
    return np.frombuffer(data, np.uint8)


def run(args: argparse.Namespace) -> int:
    from PIL import Image

    from ..blocks.transfer import transfer
    from ..lab.pictures import load_picture, psnr

    check_output(args.out, args.file, args.modem, args.scenario, *(args.mission or ()))
    suffixes = {args.file.suffix.lower(), args.out.suffix.lower()}
    as_pixels = suffixes <= PICTURE_SUFFIXES and not args.bytes
    sent = load_picture(args.file) if as_pixels else _read_bytes(args.file)
    mission = mission_from(args)
    link = args.scenario, environment_from(args), args.snr, mission, args.fading, args.sample_rate
    result = transfer(sent.ravel(), args.modem, *link, args.seed)
    received = result.received.reshape(sent.shape)
    with atomic_path(args.out) as scratch:
        if as_pixels:
            Image.fromarray(received).save(scratch, quality=95)
        else:
            scratch.write_bytes(received.data)

    psnr_db = psnr(sent, received) if as_pixels else None
    if args.json:
        _print_json(result, psnr_db)
    else:
        print_report(result, timeline=mission is not None)
        if psnr_db is not None:
            print(f"PSNR: {psnr_db:.1f} dB")
    if result.errors and not as_pixels:
        print(f"uavfso send: {args.out} has {result.errors:,} wrong bits", file=sys.stderr)
        return 1
    return 0
