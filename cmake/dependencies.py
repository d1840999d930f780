"""The package's requirements, with NumPy held to what the installed GNU Radio can use."""

import subprocess
import sys
from pathlib import Path
from typing import Any

REQUIREMENTS = [
    "loky",
    "matplotlib>=3.7",
    "pandas>=2",
    "pillow",
    "pyzmq",
    "safetensors",
    "scipy>=1.10",
    "sigmf",
    "threadpoolctl",
    "torch>=2.8",
    "tqdm",
]


def _numpy_beside_gnuradio() -> str:
    """Asks the base interpreter, since pip hides installed packages from a build."""
    python = Path(sys.base_prefix, "bin", "python3")
    code = "import gnuradio.gr, numpy; print(numpy.__version__)"
    return subprocess.run([python, "-I", "-c", code], capture_output=True, text=True).stdout


def dynamic_metadata(field: str, settings: dict[str, Any] | None = None) -> list[str]:
    # Bindings built for NumPy 1 misread NumPy 2's arrays, so stay with 1 unless 2 is in use.
    numpy = "numpy>=2" if _numpy_beside_gnuradio().startswith("2.") else "numpy>=1.24,<2"
    return [numpy, *REQUIREMENTS]
