"""Collects frames into the groups over which they were interleaved."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .frame import Header
from .levels import Levels
from .sync import Frame


@dataclass
class Group:
    index: int
    header: Header
    """One of the group's own headers if `heard` is above 0, and otherwise a neighbour's."""
    frames: list[Levels | None]
    heard: int = 0
    clock_offset: float = 0.0

    @property
    def present(self) -> list[Levels]:
        return [levels for levels in self.frames if levels]


class GroupCollector:
    def __init__(self) -> None:
        self._group: Group | None = None
        self._rows_to_come = 0

    def feed(self, frames: Iterable[Frame | None]) -> Iterator[Group | None]:
        """Yield each group once its time is over. A None, for no lock, passes through."""
        for frame in frames:
            if frame is None:
                self._rows_to_come -= 1
                if self._rows_to_come <= 0:
                    yield from self.flush()
                yield None
                continue
            header = frame.header
            index, row = divmod(frame.sequence, header.depth)
            group = self._group
            if group and (group.index, group.header.format) != (index, header.format):
                yield from self.flush()
            group = self._group = self._group or Group(index, header, [None] * header.depth)
            group.frames[row], group.clock_offset = frame.levels, frame.clock_offset
            if frame.heard:
                group.header = header
                group.heard += 1
            self._rows_to_come = header.depth - 1 - row
            if not self._rows_to_come:
                yield from self.flush()

    def flush(self) -> Iterator[Group]:
        group, self._group = self._group, None
        if group and group.present:
            yield group
