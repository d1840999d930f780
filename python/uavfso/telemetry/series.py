"""What every reader returns: quantities against time."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

_SMALLEST_CN2 = 1e-30  # gives a Cn2 of zero a logarithm


@dataclass(frozen=True, eq=False)
class Series:
    """Rows in the source's own order, in SI units, with NaN where it does not say.

    `times_s` counts from the earliest row, whose Unix time is `start_utc` if the source has one.
    Weather reports name no month, so theirs lies in January 1970.
    """

    name: str
    kind: Literal["table", "flight", "weather"]
    times_s: np.ndarray
    columns: dict[str, np.ndarray]
    start_utc: float | None = None
    notes: list[str] = field(default_factory=list)

    @cached_property
    def duration_s(self) -> float:
        return float(self.times_s.max())

    def sample(self, name: str, times_s: np.ndarray) -> np.ndarray:
        """One column at any times: NaN before its first value, and held after its last."""
        times, values = self._knots[name]
        if not len(times):
            return np.full(len(times_s), np.nan)
        if self.kind == "weather":  # a report stands until the next, even one that says nothing
            return np.r_[np.nan, values][np.searchsorted(times, times_s, side="right")]
        sampled = np.interp(times_s, times, values, left=np.nan)
        return np.exp(sampled) if name == "cn2" else sampled

    @cached_property
    def _knots(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        order = np.argsort(self.times_s, kind="stable")
        knots = {}
        for name, values in self.columns.items():
            rows = order if self.kind == "weather" else order[~np.isnan(values[order])]
            known = values[rows]
            if name == "cn2":  # it moves by decades between samples
                known = np.log(np.maximum(known, _SMALLEST_CN2))
            knots[name] = self.times_s[rows], known
        return knots
