"""The `uavfso` command. Each subcommand is a module of this package, loaded only when it runs."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module

from .. import __version__

COMMANDS = {
    "demo": "send a picture through changing weather",
    "send": "send a file through the simulated link",
    "budget": "losses, SNR and outage of a link",
    "ber": "BER curves with confidence intervals",
    "train": "train a modem, or fine-tune one on a recording",
    "reproduce": "the paper's figures",
    "tx": "transmit on a testbed",
    "rx": "receive on a testbed",
    "env": "read flight logs and weather as environments",
    "grc": "open GNU Radio Companion with these blocks in it",
    "doctor": "check the installation",
}
EPILOG = """Examples:
  uavfso demo
  uavfso ber --modem default --fading iid --snr 8,10,12
  uavfso send --help

Exit status: 0 success, 1 data lost or a check failed, 2 bad input, 130 interrupted."""


def _parser(command: str | None) -> argparse.ArgumentParser:
    style = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        "uavfso", description="Laser links to drones.", epilog=EPILOG, formatter_class=style
    )
    parser.add_argument("--version", action="version", version=f"uavfso {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, formatter_class=style)
        if name == command:
            module = import_module(f".{name}", __name__)
            subparser.description = module.__doc__
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    return parser


def _with_negatives_attached(words: Sequence[str]) -> list[str]:
    """argparse would take the value in `--snr -10,0` or `--cn2 -1e-14` for an option."""
    joined: list[str] = []
    for word in words:
        if joined and re.fullmatch(r"--[\w-]+", joined[-1]) and re.match(r"-\.?\d", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def main(argv: Sequence[str] | None = None) -> int:
    words = _with_negatives_attached(sys.argv[1:] if argv is None else argv)
    command = words[0] if words else None
    try:
        args = _parser(command).parse_args(words)
        return args.run(args)
    except KeyboardInterrupt:
        print(f"uavfso {command}: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader has all it wants; keep Python from complaining as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, ImportError, MemoryError) as error:
        print(f"uavfso {command}: {str(error) or 'out of memory'}", file=sys.stderr)
        return 2
