"""The options that `tx` and `rx` share."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..link.devices import Device

DEFAULT_SPS = 4.0
ADDRESSES = (
    "a raw float32 file, .cf32, .sigmf-meta, .wav, tcp://HOST:PORT (ZeroMQ), "
    "uhd[:ARGS], soapy[:ARGS] or audio[:NAME]"
)
_AUDIO_RATE = 48000


def add_signal_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--modem", "--model", default="csi", help="a modem's name or a model file (default: csi)"
    )
    parser.add_argument("--sps", type=float, help="samples a chip, 2 to 256 (default: 4)")
    parser.add_argument(
        "--subcarrier", action="store_true", help="complex samples, for a radio that blocks DC"
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=30,
        metavar="S",
        help="seconds to wait for the other end of a live link (default: 30)",
    )
    radio = parser.add_argument_group("UHD and SoapySDR devices")
    radio.add_argument("--frequency", type=float, default=0, metavar="HZ", help="default: 0")
    radio.add_argument("--gain", type=float, metavar="DB")
    radio.add_argument("--antenna", metavar="NAME")
    radio.add_argument("--subdevice", metavar="SPEC", help="UHD's subdevice, such as A:A")


def sample_rate_for(address: str, given: float | None, sps: float) -> float:
    from ..link.recordings import is_wav
    from ..link.transmitter import check_sample_rate

    if given is None and (is_wav(address) or address.partition(":")[0] == "audio"):
        return _AUDIO_RATE
    return check_sample_rate(given, sps)


def device_from(args: argparse.Namespace, address: str, sample_rate: float) -> "Device":
    from ..link.devices import Device

    return Device(
        address,
        sample_rate,
        args.subcarrier,
        args.frequency,
        args.gain,
        args.antenna,
        args.subdevice,
    )
