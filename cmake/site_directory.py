"""Print where Python packages go under an install prefix, relative to it."""

import site
import sys
from pathlib import Path

prefix = Path(sys.argv[1])
searched = [Path(folder) for folder in site.getsitepackages()]
usual = prefix / f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
folder = next((path for path in searched if path.is_relative_to(prefix / "lib")), usual)
print(folder.relative_to(prefix))
