"""Receive a file or a PRBS from the testbed link.

With no source, it listens to `uavfso tx` on this machine. The exit code is 0 for a whole file
or a finished PRBS test, 1 for a file with holes, and 2 when nothing could be decoded.

Examples:
  uavfso rx --out photo.jpg
  uavfso rx signal.f32 --out photo.jpg --sps 4
  uavfso rx capture.sigmf-meta --json
  uavfso rx uhd --subdevice A:A --sample-rate 2e6 --record capture.sigmf-meta
"""

import argparse
import contextlib
import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .. import checks, files
from .testbed_options import (
    ADDRESSES,
    DEFAULT_SPS,
    add_signal_arguments,
    device_from,
    sample_rate_for,
)

if TYPE_CHECKING:
    from ..link.reception import Reception
    from ..link.recordings import Source
    from ..link.waveform import Samples

_NAMED_HOLES = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", nargs="?", help=f"{ADDRESSES} (default: tcp://127.0.0.1:5555)")
    parser.add_argument("--out", help="where to write the file; a PRBS test needs none")
    add_signal_arguments(parser)
    parser.add_argument(
        "--sample-rate", type=float, help="of a device (default: sps x 1e6; audio: 48000)"
    )
    parser.add_argument("--record", metavar="FILE", help="also save the samples, raw or as SigMF")
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")


def run(args: argparse.Namespace) -> int:
    from ..link import recordings, sockets
    from ..link.receiver import Receiver
    from ..link.reception import Reception

    address = args.source or sockets.DEFAULT_ADDRESS
    timeout_s = checks.number("--timeout", args.timeout, 0.01, 1e6, "seconds")
    _check_outputs(args, address)
    source, live = _open(args, address)
    sps = (source.sps or DEFAULT_SPS) if args.sps is None else args.sps
    receiver = Receiver(args.modem, sps, subcarrier=source.is_complex)
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(files.atomic_path(args.out)).open("wb") if args.out else None
        reception = Reception(receiver, stack.enter_context(file) if file else None)
        pieces = _with_progress(reception, source, timeout_s if live else None)
        if args.record:
            rate = sample_rate_for(address, args.sample_rate, sps)
            recordings.write_recording(args.record, pieces, rate, sps, source.is_complex)
        for _ in pieces:
            pass
        if problem := reception.problem():
            if reception.interrupted:
                raise KeyboardInterrupt
            raise ValueError(problem)
    summary = reception.summary()
    _report(summary, args)
    if reception.interrupted:
        raise KeyboardInterrupt
    return 1 if summary.get("missing") else 0


def _check_outputs(args: argparse.Namespace, address: str) -> None:
    from ..link.recordings import files_of, is_wav

    recorded = files_of(args.record) if args.record else []
    if args.record and is_wav(args.record):
        raise ValueError("--record writes raw or SigMF files, since WAV would clip the samples")
    if args.out and any(path.resolve() == files_of(args.out)[0].resolve() for path in recorded):
        raise ValueError("--out and --record name the same file")
    for output in filter(None, [args.out, *recorded]):
        files.check_output(output, *files_of(address), args.modem)


def _open(args: argparse.Namespace, address: str) -> tuple["Source", bool]:
    """The source, and whether it is live."""
    from ..link import devices, recordings, sockets
    from ..link.waveform import check_sps

    if devices.is_device(address):
        sps = check_sps(DEFAULT_SPS if args.sps is None else args.sps)
        rate = sample_rate_for(address, args.sample_rate, sps)
        return devices.device_source(device_from(args, address, rate)), True
    if sockets.is_socket(address):
        print(f"listening to {address}", file=sys.stderr)
        return sockets.socket_source(address, args.subcarrier), True
    source = recordings.read_recording(address, args.subcarrier)
    if args.subcarrier and not source.is_complex:
        raise ValueError(f"{address} holds real samples; leave out --subcarrier")
    return source, False


def _with_progress(
    reception: "Reception", source: "Source", timeout_s: float | None
) -> Iterator["Samples"]:
    from tqdm import tqdm

    with tqdm(total=source.length, unit="S", unit_scale=True, disable=None, leave=False) as bar:
        for piece in reception.run(source.pieces, timeout_s):
            status = reception.status
            lock = f"{status.snr_db:.1f} dB, {status.frame_loss:.0%} lost" if status.locked else ""
            bar.set_postfix_str(lock or "no lock", refresh=False)
            bar.update(len(piece))
            yield piece


def _report(summary: dict[str, Any], args: argparse.Namespace) -> None:
    if missing := summary.get("missing"):
        more = len(missing) - _NAMED_HOLES
        rest = f" and {more} more ranges (--json lists all)" if more > 0 else ""
        print(
            f"the file has holes; missing bytes: {', '.join(missing[:_NAMED_HOLES])}{rest}",
            file=sys.stderr,
        )
    # A file may be on its way to standard output.
    stream = sys.stderr if args.out == "/dev/stdout" else sys.stdout
    if args.json:
        print(json.dumps(summary), file=stream)
        return
    if "bits" in summary:
        result = "PRBS: {errors} errors in {bits} bits, BER {ber:.3g}; {groups_lost} groups lost"
    elif "packets" in summary:
        result = "received {packets} packets, {bytes} bytes"
    else:
        result = "received {bytes} bytes" + ("" if missing else ", intact")
    print(
        result.format(**summary) + ("" if args.out or "bits" in summary else " (no --out)"),
        file=stream,
    )
    print(
        "SNR {snr_db:.1f} dB, deepest fade {fade_depth_db:.1f} dB, scintillation index "
        "{scintillation_index:.2f}, frame loss {frame_loss:.1%}, clock offset "
        "{clock_offset_ppm:+.0f} ppm".format(**summary),
        file=stream,
    )
