"""Send a picture while fog rolls in and clears, with the learned modem and with plain OOK.

Examples:
  uavfso demo
  uavfso demo --picture photo.jpg --out figure.png
"""

import argparse
from typing import TYPE_CHECKING

import numpy as np

from ..files import atomic_path, check_output
from .send import print_report

if TYPE_CHECKING:
    from ..blocks.transfer import Transfer

_CLEAR_M, _FOG_M = 10_000.0, 2_100.0
_OOK_BONUS_DB = 10 * np.log10(2)  # a rate-1/2 code spends two chips' energy on each bit
_CLEAR_SNR_DB = 30.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--picture", metavar="FILE", help="default: a drawing of a drone")
    parser.add_argument(
        "--out", default="uavfso-demo.png", metavar="FILE", help="default: %(default)s"
    )
    parser.add_argument("--seed", type=int, help="default: a fresh one")


def _save_figure(path: str, sent: np.ndarray, results: dict[str, "Transfer"]) -> None:
    from matplotlib.figure import Figure

    from ..lab.pictures import psnr

    figure = Figure(figsize=(10, 6), layout="constrained")
    top, (snr, ber, layers) = figure.subplots(2, 3, height_ratios=(3, 2))
    top[0].imshow(sent)
    top[0].set_title("Sent, top row first")
    for axes, (label, result) in zip(top[1:], results.items(), strict=True):
        received = result.received.reshape(sent.shape)
        axes.imshow(received)
        axes.set_title(f"{label}: PSNR {psnr(sent, received):.1f} dB")
        times = [each.time_s for each in result.stretches]
        ber.semilogy(times, [each.ber or np.nan for each in result.stretches], ".-", label=label)
    for axes in top:
        axes.set_axis_off()
    learned = next(iter(results.values())).stretches
    snr.plot(times, [each.snr_db for each in learned], ".-")
    layers.step(times, [each.active_layers for each in learned], where="mid")
    layers.yaxis.get_major_locator().set_params(integer=True)
    ber.legend(fontsize="small", loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    labels = "SNR per chip (dB)", "BER (blank: no error)", "Active layers"
    for axes, label in zip((snr, ber, layers), labels, strict=True):
        axes.set(xlabel="Time (s)", ylabel=label)
        axes.grid(alpha=0.3)
    figure.suptitle("Fog rolls in and clears: i.i.d. fading, equal electrical energy per bit")
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=90)


def run(args: argparse.Namespace) -> int:
    from ..blocks.transfer import transfer
    from ..lab.pictures import load_picture, test_picture
    from ..telemetry import Mission
    from ..telemetry.series import Series

    check_output(args.out, args.picture)
    sent = load_picture(args.picture) if args.picture else test_picture(256)
    times_s = np.linspace(0, 60, 121)
    visibility_m = _CLEAR_M * (_FOG_M / _CLEAR_M) ** (np.sin(np.pi * times_s / 60) ** 2)
    weather = Mission([Series("passing fog", "table", times_s, {"visibility_m": visibility_m})])

    def send(modem: str, snr_db: float) -> "Transfer":
        return transfer(sent.ravel(), modem, snr_db=snr_db, mission=weather, seed=args.seed)

    learned = send("default", _CLEAR_SNR_DB)
    print_report(learned, timeline=True)
    ook = send("ook", _CLEAR_SNR_DB + _OOK_BONUS_DB)
    print(f"Plain OOK, at the same energy per bit: BER {ook.ber:.3g}")
    _save_figure(args.out, sent, {"Learned modem": learned, "Plain OOK": ook})
    print(f"Saved {args.out}")
    return 0
