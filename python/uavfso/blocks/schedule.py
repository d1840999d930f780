"""Updates that wait for their place in the stream."""

import heapq
import itertools
from collections.abc import Iterator

from .messages import Update

MAX_WAITING = 1_000_000


class Schedule:
    def __init__(self) -> None:
        self._waiting: list[tuple[int, int, Update]] = []
        self._arrivals = itertools.count()

    def add(self, update: Update) -> None:
        if len(self._waiting) >= MAX_WAITING:
            raise ValueError(f"{MAX_WAITING} updates are already waiting for their sample")
        heapq.heappush(self._waiting, (update.sample or 0, next(self._arrivals), update))

    def due(self, position: int) -> Iterator[Update]:
        while self._waiting and self._waiting[0][0] <= position:
            yield heapq.heappop(self._waiting)[2]

    def free_run(self, position: int, most: int) -> int:
        """How many samples may pass before the next update."""
        return min(most, self._waiting[0][0] - position) if self._waiting else most
