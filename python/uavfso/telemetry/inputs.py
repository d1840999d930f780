"""Opening the files and the optional libraries that the readers need."""

import importlib
import json
from pathlib import Path
from types import ModuleType

MAX_FILE_BYTES = 2**30


def check_size(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a regular file")
    size = path.stat().st_size
    if size == 0:
        raise ValueError(f"{path} is empty")
    if size > MAX_FILE_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB; split it")


def read_bytes(path: Path, count: int = -1) -> bytes:
    check_size(path)
    with path.open("rb") as file:
        return file.read(count)


def read_text(path: Path, count: int = -1) -> str:
    """UTF-8, -16 or -32 text, with its line ends as newlines."""
    with path.open(encoding=json.detect_encoding(read_bytes(path, 4)), errors="replace") as file:
        return file.read(count)


def optional_library(module: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(
            f"{purpose} needs {package}, from the telemetry extra: pip install {package}"
        ) from error
