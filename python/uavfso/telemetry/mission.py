"""Several sources on one clock."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..physics.atmosphere import hufnagel_valley
from ..physics.environment import LIMITS, PARAMETERS
from .series import Series

MAX_UPDATES = 100_000
_FRESH_S = 2 * 3600.0  # a source that ended this long before the mission still describes it
_USUAL_GROUND_WIND_M_S = 2.8  # gives the 21 m/s aloft of the standard profile

Columns = dict[str, np.ndarray]


class Mission:
    """The environment against time. Where two sources give one quantity, the later one wins.

    The first flight log, or else the longest source, sets the start and the length. A dated source
    that covers that time is aligned with it; any other starts together with it.
    `notes` lists what a user should know about how the sources were read.
    """

    def __init__(self, sources: Sequence[Series]) -> None:
        if not sources:
            raise ValueError("a mission needs at least one source")
        self.sources = tuple(sources)
        flights = [source for source in sources if source.kind == "flight"]
        self._clock = flights[0] if flights else max(sources, key=lambda each: each.duration_s)
        self.duration_s = self._clock.duration_s
        self.notes = [f"{source.name}: {note}" for source in sources for note in source.notes]
        self._leads_s = [self._lead_s(source) for source in sources]

    def at(self, times_s: ArrayLike) -> list[dict[str, float]]:
        """The parameters that are known at each time, ready to send to the channel."""
        return environments(self.sample(times_s))

    def sample(self, times_s: ArrayLike) -> Columns:
        """`time_s` and every quantity that the sources hold, with NaN where it is unknown."""
        times = np.atleast_1d(np.asarray(times_s, dtype=float))
        columns = {"time_s": times}
        for source, lead_s in zip(self.sources, self._leads_s, strict=True):
            for name in source.columns:
                values = source.sample(name, times + lead_s)
                columns[name] = np.where(np.isnan(values), columns.get(name, np.nan), values)
        return columns

    def rows(self) -> Columns:
        """A single source's own rows, or the mission at each row that any source has in it."""
        if len(self.sources) == 1:
            return completed({"time_s": self._clock.times_s, **self._clock.columns})
        pairs = zip(self.sources, self._leads_s, strict=True)
        times = np.unique(np.concatenate([source.times_s - lead_s for source, lead_s in pairs]))
        return completed(self.sample(times[(times >= 0) & (times <= self.duration_s)]))

    def schedule(
        self, sample_rate: float, update_rate: float = 10.0, speed: float = 1.0
    ) -> list[dict[str, float]]:
        """`env` messages that replay the mission, each with the `sample` at which it applies.

        `update_rate` is per second of samples, and is lowered to keep to MAX_UPDATES messages.
        `speed` is the seconds of mission that pass in one second of samples.
        """
        sample_rate = checks.number("sample_rate", sample_rate, 1e-3, 1e12, "Hz")
        update_rate = checks.number("update_rate", update_rate, 1e-6, 1e6, "Hz")
        samples_per_s = sample_rate / checks.number("speed", speed, 1e-6, 1e9)
        last = math.ceil(self.duration_s * samples_per_s)
        if last >= 2**62:
            raise ValueError("the mission is too long at this sample rate; raise its speed")
        step = max(round(sample_rate / update_rate), math.ceil(last / (MAX_UPDATES - 1)), 1)
        samples = [*range(0, last, step), last]
        states = self.at(np.array(samples) / samples_per_s)
        return [
            {**state, "sample": sample}
            for sample, state, before in zip(samples, states, [{}, *states], strict=False)
            if state and state != before
        ]

    def _lead_s(self, source: Series) -> float:
        """How far into `source` the mission starts."""
        start = self._clock.start_utc
        if source is self._clock or start is None or source.start_utc is None:
            return 0.0
        for lead_s in _possible_leads(self._clock, start, source, source.start_utc):
            if -self.duration_s <= lead_s <= source.duration_s + _FRESH_S:
                return lead_s
        self.notes.append(
            f"{source.name}: recorded at another time than {self._clock.name}, "
            "so the two start together"
        )
        return 0.0


def _possible_leads(clock: Series, start: float, source: Series, source_start: float) -> np.ndarray:
    """Weather reports name no month, so they may belong to the other's or to the one before."""
    lead_s = start - source_start
    if (clock.kind == "weather") == (source.kind == "weather"):
        return np.array([lead_s])
    dated, sign = (source_start, 1) if clock.kind == "weather" else (start, -1)
    months = np.datetime64(int(dated), "s").astype("datetime64[M]") - np.arange(2)
    return lead_s + sign * months.astype("datetime64[s]").astype(float)


def completed(columns: Mapping[str, np.ndarray]) -> Columns:
    """Add every missing parameter: Cn2 from height and wind where possible, the rest as NaN."""
    unknown = np.full(len(columns["time_s"]), np.nan)
    result = {"time_s": columns["time_s"], **dict.fromkeys(PARAMETERS, unknown), **columns}
    if "cn2" not in columns and "height_m" in columns:
        result["cn2"] = _mean_cn2(columns["height_m"], columns.get("wind_m_s", unknown))
    return result


def environments(columns: Mapping[str, np.ndarray]) -> list[dict[str, float]]:
    """One dict a row, holding the known parameters, kept within the channel's limits."""
    full = completed(columns)
    table = np.column_stack([np.clip(full[name], *LIMITS[name]) for name in PARAMETERS])
    return [
        {name: value for name, value in zip(PARAMETERS, row, strict=True) if not math.isnan(value)}
        for row in table.tolist()
    ]


def _mean_cn2(height_m: np.ndarray, ground_wind_m_s: np.ndarray) -> np.ndarray:
    """The Hufnagel-Valley profile, averaged along a straight path from the ground to `height_m`."""
    wind = np.nan_to_num(ground_wind_m_s, nan=_USUAL_GROUND_WIND_M_S)
    wind_aloft = np.sqrt(wind**2 + 30.69 * wind + 348.91)  # RMS of Bufton's model over 5-20 km
    height = np.maximum(np.nan_to_num(height_m), 0)
    total = np.zeros(len(height))
    for node, weight in zip(*np.polynomial.legendre.leggauss(32), strict=True):
        total += weight / 2 * hufnagel_valley(height * (node + 1) / 2, wind_aloft)
    return np.where(np.isnan(height_m), np.nan, total)
