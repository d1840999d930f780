"""Writing files so that a failure or a slip of the user's never costs data."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` on success."""
    target = Path(path)
    check_output(target)
    if target.exists() and not target.is_file():
        # Renaming over a device or a pipe would destroy it.
        yield target
        return
    target = target.resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex[:12]}{target.suffix}")
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def check_output(path: PathLike, *inputs: PathLike | None) -> None:
    """Refuse, before any work is done, an output that cannot be written or is an input."""
    target = Path(path)
    if target.is_dir():
        raise ValueError(f"{target} is a folder; name a file to write")
    if not target.parent.is_dir():
        raise ValueError(f"cannot write {target}: there is no folder {target.parent}")
    for source in inputs:
        if source and target.exists() and Path(source).exists() and target.samefile(source):
            raise ValueError(f"the output {target} would overwrite the input {source}")
