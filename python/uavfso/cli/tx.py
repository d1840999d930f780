"""Transmit a file or a PRBS over the testbed link.

With no --out, the samples cross the emulated channel and go to `uavfso rx` on this machine.

Examples:
  uavfso tx photo.jpg
  uavfso tx photo.jpg --out signal.f32 --sps 4
  uavfso tx photo.jpg --out faded.sigmf-meta --emulate --snr-db 15
  uavfso tx --prbs 10 --out uhd --subdevice A:A --sample-rate 2e6
  uavfso tx notes.txt --out audio
"""

import argparse
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from .. import checks, files
from .options import add_link_arguments, environment_from
from .testbed_options import (
    ADDRESSES,
    DEFAULT_SPS,
    add_signal_arguments,
    device_from,
    sample_rate_for,
)

if TYPE_CHECKING:
    from ..link.transmitter import Transmitter
    from ..link.waveform import Samples

_DEVICE_SWING = 0.7  # leaves a converter's interpolation filter room to overshoot
_EMULATED_SNR_DB = 25.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    content = parser.add_mutually_exclusive_group(required=True)
    content.add_argument("file", nargs="?", help="the file to send")
    content.add_argument("--prbs", type=float, metavar="S", help="send S seconds of PRBS-15")
    parser.add_argument("--out", help=f"{ADDRESSES} (default: tcp://127.0.0.1:5555)")
    add_signal_arguments(parser)
    parser.add_argument(
        "--interleaver-ms", type=float, default=200, metavar="MS", help="depth (default: 200)"
    )
    parser.add_argument("--outer-code", action="store_true", help="add a K = 7, rate 1/2 code")
    parser.add_argument("--pulse", choices=("rectangular", "smooth"), default="rectangular")
    parser.add_argument("--low", type=float, help="a dark chip (default: 0; devices and WAV: -0.7)")
    parser.add_argument("--high", type=float, help="a lit chip (default: 1; devices and WAV: 0.7)")
    parser.add_argument("--idle", type=float, help="the final level (default: nearest to 0)")
    parser.add_argument(
        "--emulate",
        action=argparse.BooleanOptionalAction,
        help="apply the emulated channel (default: with --snr-db, or with no --out)",
    )
    parser.add_argument("--snr-db", type=float, help="of the emulated channel (default: 25)")
    add_link_arguments(parser)
    parser.set_defaults(sample_rate=None)


def run(args: argparse.Namespace) -> int:
    from ..link import devices, recordings, sockets
    from ..link.transmitter import Transmitter
    from ..link.waveform import check_sps

    address = args.out or sockets.DEFAULT_ADDRESS
    timeout_s = checks.number("--timeout", args.timeout, 0.01, 1e6, "seconds")
    to_device, to_socket = devices.is_device(address), sockets.is_socket(address)
    if args.file and (not Path(args.file).exists() or Path(args.file).is_dir()):
        raise ValueError(f"there is no file {args.file}")
    if not (to_device or to_socket):
        args.subcarrier |= recordings.holds_complex(address)
        for path in recordings.files_of(address):
            files.check_output(path, args.file, args.modem)
    to_converter = to_device or recordings.is_wav(address)
    emulate = (not args.out or args.snr_db is not None) if args.emulate is None else args.emulate
    if emulate and (to_converter or args.low is not None or args.high is not None):
        raise ValueError(
            "the emulated channel takes levels 0 to 1, for raw, SigMF or ZeroMQ output"
        )
    sps = check_sps(DEFAULT_SPS if args.sps is None else args.sps)
    low, high = _levels(args, to_converter)
    transmitter = Transmitter(
        args.modem,
        sps,
        sample_rate_for(address, args.sample_rate, sps),
        args.interleaver_ms,
        content="bytes" if args.file else "prbs",
        outer_code=args.outer_code,
        low=low,
        high=high,
        idle=args.idle,
        pulse=args.pulse,
        subcarrier=args.subcarrier,
        seed=args.seed,
    )
    if args.file:
        pieces = _file_samples(transmitter, Path(args.file))
    else:
        seconds = checks.number("--prbs", args.prbs, 0, 1e7, "seconds")
        pieces = _prbs_samples(transmitter, max(1, math.ceil(seconds / transmitter.group_seconds)))
    if emulate:
        pieces = _emulated(pieces, transmitter, args)
    if to_device:
        device = device_from(args, address, transmitter.sample_rate)
        devices.play_samples(device, pieces, transmitter.idle)
    elif to_socket:
        print(f"sending on {address}; run `uavfso rx` to receive", file=sys.stderr)
        sockets.send_samples(address, pieces, timeout_s)
    else:
        recordings.write_recording(address, pieces, transmitter.sample_rate, sps, args.subcarrier)
    print(
        f"sent {transmitter.samples_sent} samples to {address}: "
        f"{transmitter.samples_sent / transmitter.sample_rate:.3g} s at "
        f"{transmitter.sample_rate:.9g} samples a second, {sps:g} a chip",
        file=sys.stderr,
    )
    return 0


def _levels(args: argparse.Namespace, to_converter: bool) -> tuple[float, float]:
    high = _DEVICE_SWING if to_converter else 1.0
    low = -_DEVICE_SWING if to_converter and not args.subcarrier else 0.0
    low, high = (low if args.low is None else args.low), (high if args.high is None else args.high)
    if to_converter:
        checks.number("--low", low, -1, 1, "(a converter's full scale)")
        checks.number("--high", high, -1, 1, "(a converter's full scale)")
    return low, high


def _file_samples(transmitter: "Transmitter", path: Path) -> Iterator["Samples"]:
    from tqdm import tqdm

    size = path.stat().st_size or None
    with (
        path.open("rb") as file,
        tqdm(total=size, unit="B", unit_scale=True, disable=None, leave=False) as progress,
    ):
        while data := file.read(transmitter.group_bytes):
            transmitter.write(data)
            yield from transmitter.full_groups()
            progress.update(len(data))
    yield from transmitter.finish()


def _prbs_samples(transmitter: "Transmitter", groups: int) -> Iterator["Samples"]:
    from tqdm import trange

    for _ in trange(groups - 1, unit="group", disable=None, leave=False):
        yield from transmitter.group()
    yield from transmitter.finish()


def _emulated(
    pieces: Iterator["Samples"], transmitter: "Transmitter", args: argparse.Namespace
) -> Iterator["Samples"]:
    from ..physics.channel import Channel

    channel = Channel(
        args.scenario,
        environment_from(args),
        _EMULATED_SNR_DB if args.snr_db is None else args.snr_db,
        args.fading,
        transmitter.sample_rate,
        seed=args.seed,
        samples_per_chip=transmitter.sps,
    )
    return map(channel, pieces)
