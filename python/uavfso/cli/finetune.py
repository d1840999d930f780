"""`uavfso train --recording`: adapt a model's receiver to a recorded PRBS transmission."""

import argparse

from .. import checks, files
from .testbed_options import DEFAULT_SPS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """`train` itself supplies --out, --start and --seed."""
    group = parser.add_argument_group("fine-tuning on a recording of `uavfso tx --prbs`")
    group.add_argument(
        "--recording", metavar="FILE", help="raw, SigMF or WAV samples; --start defaults to csi"
    )
    group.add_argument("--sps", type=float, help="the recording's samples a chip (default: 4)")
    group.add_argument("--subcarrier", action="store_true", help="it holds complex samples")
    group.add_argument("--steps", type=int, default=1500, help="training steps (default: 1500)")


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from ..link.capture import read_capture
    from ..link.interrupts import deferred_interrupt
    from ..link.receiver import Receiver
    from ..link.recordings import files_of, read_recording
    from ..modems import load_modem
    from ..modems.learned.modem import LearnedCodedModem
    from ..modems.learned.storage import write_model
    from ..training.recording import fine_tune

    start = args.start or "csi"
    steps = checks.integer("--steps", args.steps, 1, 10**7)
    files.check_output(args.out, *files_of(args.recording), start)
    source = read_recording(args.recording, args.subcarrier)
    modem = load_modem(start, "eager")
    if not isinstance(modem, LearnedCodedModem):
        raise ValueError(f"{start} cannot be fine-tuned on a recording; start from csi or default")
    sps = (source.sps or DEFAULT_SPS) if args.sps is None else args.sps
    receiver = Receiver(modem, sps, subcarrier=source.is_complex)
    capture = read_capture(receiver, source.pieces)
    with deferred_interrupt() as interrupted, tqdm(total=steps, disable=None, leave=False) as bar:

        def keep_going() -> bool:
            bar.update()
            return not interrupted.is_set()

        model, report = fine_tune(
            modem, capture, receiver.knowledge, steps, args.seed or 0, keep_going
        )
    write_model(args.out, model)
    print(f"BER on the last {report.bits} bits of the recording, which were not trained on:")
    for label, errors in (
        ("before", report.errors_before),
        ("after", report.errors_after),
        ("after, with no feedback", report.errors_network),
        ("linear equaliser, same code", report.errors_linear),
    ):
        print(f"  {label:28} {errors / report.bits:.2e} ({errors} errors)")
    if report.errors_after >= report.errors_before:
        print(f"No gain was measured: keep {start}, or record again at a level that gives errors.")
    print(f"Wrote {args.out}; use it with `uavfso rx --modem {args.out}`")
    if interrupted.is_set():
        raise KeyboardInterrupt
    return 0
