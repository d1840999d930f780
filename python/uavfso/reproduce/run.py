"""Making the figures and writing each one as soon as it is ready."""

import sys
from collections.abc import Iterable
from pathlib import Path

from .. import checks
from ..files import PathLike, atomic_path
from ..lab import save_results
from .claims import claims
from .curves import figure_6a, figure_8
from .epochs import figure_7
from .pictures import figure_9
from .study import Study
from .timing import figure_6b

FIGURES = {"6a": figure_6a, "6b": figure_6b, "8": figure_8, "9": figure_9, "7": figure_7}
"""Figure 7 is last because it trains models, and so takes longest."""


def reproduce(
    folder: PathLike,
    figures: Iterable[str] = FIGURES,
    *,
    quick: bool = False,
    seed: int | None = None,
    engine: str = "eager",
    workers: int | None = None,
    progress: bool = False,
) -> str | None:
    """Write figure-N.png, .pdf and .json for each figure.

    With Figure 6b, also write claims.md and return its text.
    """
    names = [checks.choice("figure", name, FIGURES) for name in figures]
    study = Study(quick, checks.seed_or_fresh(seed), engine, workers, progress)
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    table = None
    for name in names:
        if progress:
            print(f"Figure {name}", file=sys.stderr)
        figure, results = FIGURES[name](study)
        save_results(results, folder / f"figure-{name}.json")
        for suffix in ("png", "pdf"):
            with atomic_path(folder / f"figure-{name}.{suffix}") as scratch:
                figure.savefig(scratch, dpi=150)
        if name == "6b":
            table = claims(study)
            with atomic_path(folder / "claims.md") as scratch:
                scratch.write_text(table)
    return table
