"""Check the installation, and name the cause and the cure of whatever is wrong.

Examples:
  uavfso doctor
"""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from .grc import blocks_folder

_REBUILD = "rebuild with `pip install --force-reinstall --no-deps .` in the source folder"
_LIBRARIES = "PIL loky matplotlib pandas safetensors scipy sigmf threadpoolctl tqdm zmq".split()
_EXTRAS = {"telemetry": ("metar", "pymavlink", "pyulog"), "cluster": ("distributed",)}

# Each probe runs in a process of its own, since a mismatch may crash it.
_PROBES = {
    "GNU Radio": (
        "from gnuradio import gr; print(gr.version())",
        "install GNU Radio 3.10, and use its Python (a venv needs --system-site-packages)",
    ),
    "NumPy": (
        "import numpy, pmt; from gnuradio import blocks, gr\n"
        "x = numpy.arange(9, dtype='f'); graph = gr.top_block(); sink = blocks.vector_sink_f()\n"
        "graph.connect(blocks.vector_source_f(x), sink); graph.run()\n"
        "assert list(sink.data()) == list(pmt.to_python(pmt.to_pmt(x))) == list(x)\n"
        "print(numpy.__version__)",
        "GNU Radio was built for another NumPy; usually `pip install 'numpy<2'` cures it",
    ),
    "C++ blocks": (
        "from gnuradio import uavfso; uavfso.malaga_source()\n"
        "print('on', uavfso._kernels.simd_targets()[0])",
        f"they do not match this GNU Radio; {_REBUILD}",
    ),
    "QT displays": (
        "import importlib.util, os; os.environ['QT_QPA_PLATFORM'] = 'offscreen'\n"
        "if not importlib.util.find_spec('gnuradio.qtgui'): print('not installed'); exit()\n"
        "from PyQt5 import Qt; from gnuradio import qtgui; app = Qt.QApplication([])\n"
        "qtgui.time_sink_f(8, 1, '', 1, None); print('Qt', Qt.QT_VERSION_STR)",
        "Qwt may be built for another Qt; on conda-forge, install 'qwt=6.3.0=*_0'",
    ),
    "torch and the default model": (
        "import torch; from gnuradio import uavfso; uavfso.load_modem('default', 'eager')\n"
        "print(torch.__version__)",
        "`pip install torch`; the channel and the classical modems work without it",
    ),
}
_KNOWN_CAUSES = {
    "unknown base type": "the bindings were built with another pybind11 than GNU Radio's: "
    f"`pip uninstall pybind11`, install the one from GNU Radio's own source, and {_REBUILD}",
    "compiled using NumPy 1": _PROBES["NumPy"][1],
}


class Finding(NamedTuple):
    status: str
    subject: str
    detail: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def _probe(subject: str, code: str, cure: str) -> Finding:
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    known = [text for symptom, text in _KNOWN_CAUSES.items() if symptom in result.stderr]
    if not result.returncode and not known:
        return Finding("ok", subject, result.stdout.strip().rpartition("\n")[2])
    error = result.stderr.strip().rpartition("\n")[2] or f"exit status {result.returncode}"
    return Finding("FAIL", subject, f"{error}\n       Cure: {(known or [cure])[0]}")


def _companion() -> Finding:
    folder = blocks_folder()
    if folder is None:
        return Finding("FAIL", "GRC blocks", f"not installed\n       Cure: {_REBUILD}")
    searched = os.environ.get("GRC_BLOCKS_PATH", "").split(os.pathsep)
    searched += [f"{root}/share/gnuradio/grc/blocks" for root in (sys.base_prefix, "/usr/local")]
    if folder in {Path(path).resolve() for path in searched if path}:
        return Finding("ok", "GRC blocks", str(folder))
    cure = "start it with `uavfso grc`, or add that folder to GRC_BLOCKS_PATH"
    return Finding("note", "GRC blocks", f"GRC does not search {folder}\n       Cure: {cure}")


def _findings() -> Iterator[Finding]:
    for subject, (code, cure) in _PROBES.items():
        yield _probe(subject, code, cure)
    if missing := [name for name in _LIBRARIES if not find_spec(name)]:
        cure = "`pip install .` in the source folder, or install them from your distribution"
        yield Finding("FAIL", "Libraries", f"missing {', '.join(missing)}\n       Cure: {cure}")
    yield _companion()
    if compiler := shutil.which(os.environ.get("CXX", "g++")):
        yield Finding("ok", "C++ compiler", compiler)
    else:
        detail = "none, so learned modems run uncompiled and slower\n       Cure: install g++"
        yield Finding("note", "C++ compiler", detail)
    for extra, modules in _EXTRAS.items():
        if all(map(find_spec, modules)):
            yield Finding("ok", f"Extra '{extra}'", "installed")
        else:
            yield Finding("note", f"Extra '{extra}'", f"add it with `pip install '.[{extra}]'`")


def run(args: argparse.Namespace) -> int:
    failed = False
    for status, subject, detail in _findings():
        print(f"[{status:<4}] {subject}: {detail}", flush=True)
        failed |= status == "FAIL"
    return int(failed)
