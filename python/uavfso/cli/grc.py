"""Open GNU Radio Companion with this module's blocks, wherever they were installed.

GRC does not look into virtual environments, and may start another Python than this one.

Examples:
  uavfso grc
  uavfso grc examples/sliders.grc
"""

import argparse
import os
import shutil
import sys
import sysconfig
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("flowgraphs", nargs="*", metavar="FILE")
    parser.add_argument(
        "--compile", metavar="FOLDER", help="run grcc in place of the editor, writing to FOLDER"
    )


def blocks_folder() -> Path | None:
    """The GRC definitions under the prefix that this package was installed to."""
    package = Path(__file__).resolve().parents[1]
    for prefix in package.parents:
        for folder in (prefix / "share/gnuradio/grc/blocks", prefix / "grc"):
            if (folder / "uavfso_channel.block.yml").is_file():
                return folder
    return None


def _prepended(variable: str, *folders: object) -> str:
    return os.pathsep.join(filter(None, [*map(str, folders), os.environ.get(variable)]))


def run(args: argparse.Namespace) -> int:
    name = "grcc" if args.compile else "gnuradio-companion"
    path = _prepended("PATH", sysconfig.get_path("scripts"))
    program, folder = shutil.which(name, path=path), blocks_folder()
    if not program or not folder:
        missing = "the GRC block definitions" if program else name
        raise OSError(f"cannot find {missing}; `uavfso doctor` gives the cure")
    environment = os.environ | {
        "PATH": path,
        "PYTHONPATH": _prepended("PYTHONPATH", Path(__file__).parents[3]),
        "GRC_BLOCKS_PATH": _prepended("GRC_BLOCKS_PATH", folder),
    }
    options = ["--output", args.compile] if args.compile else []
    os.execve(sys.executable, [sys.executable, program, *options, *args.flowgraphs], environment)
