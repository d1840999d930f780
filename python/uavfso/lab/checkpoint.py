"""The counts of a sweep on disk, so that an interrupted one goes on where it stopped."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import checks
from ..files import PathLike, atomic_path, check_output
from .intervals import Tally
from .point import Point
from .simulation import Counts

_FORMAT = "uavfso-sweep-checkpoint/1"
_MAX_BYTES = 64 * 2**20
_MAX_COUNT = 2**63


class Checkpoint:
    """Points are filed under a hash of their settings, so a changed setting starts afresh."""

    def __init__(self, path: PathLike) -> None:
        self._path = Path(path)
        check_output(self._path)
        self.seed: int | None = None
        self._saved: dict[str, tuple[int, Counts]] = {}
        if self._path.exists():
            try:
                self._read()
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
                raise ValueError(
                    f"{self._path} is not a sweep checkpoint; remove it or name another file"
                ) from error

    def restore(self, points: Sequence[Point]) -> None:
        for point in points:
            point.tasks, point.counts = self._saved.get(point.experiment.key(), (0, Counts()))

    def save(self, points: Sequence[Point]) -> None:
        for point in points:
            if point.tasks:
                self._saved[point.experiment.key()] = point.tasks, point.counts
        saved = {
            key: {"tasks": tasks, **dataclasses.asdict(counts)}
            for key, (tasks, counts) in self._saved.items()
        }
        document = {"format": _FORMAT, "seed": points[0].experiment.seed, "points": saved}
        with atomic_path(self._path) as scratch:
            scratch.write_text(json.dumps(document))

    def _read(self) -> None:
        if not self._path.is_file() or self._path.stat().st_size > _MAX_BYTES:
            raise ValueError("not a file of a checkpoint's size")
        document = json.loads(self._path.read_bytes())
        checks.choice("format", document["format"], [_FORMAT])
        self.seed = checks.seed_or_fresh(document["seed"])
        for key, saved in document["points"].items():
            counts = Counts(
                _tally(saved["bit_errors"], least_units=1),
                _tally(saved["block_errors"], least_units=1),
                _tally(saved["outage_chips"], least_units=0),
                checks.integer("active_layers", saved["active_layers"], 0, _MAX_COUNT),
            )
            self._saved[key] = checks.integer("tasks", saved["tasks"], 1, _MAX_COUNT), counts


def _tally(saved: dict[str, Any], least_units: int) -> Tally:
    return Tally(
        checks.integer("units", saved["units"], least_units, _MAX_COUNT),
        checks.integer("count", saved["count"], 0, _MAX_COUNT),
        *(checks.number(name, saved[name], 0, 1e60) for name in ("total", "squares", "largest")),
    )
