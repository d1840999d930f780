"""Puts received segments back into a file, and knows exactly what is missing."""

from typing import BinaryIO

from .receiver import Segment

MAX_FILE_BYTES = 2**40


class Reassembly:
    """Writes the first stream that it sees. Holes read as zeros, or are left out of a pipe."""

    def __init__(self, file: BinaryIO | None) -> None:
        self.stream: int | None = None
        self.received = 0
        self.holes: list[range] = []
        self.ended = False
        self._file = file
        self._position = 0

    def add(self, segment: Segment) -> None:
        if self.stream is None:
            self.stream = segment.stream
        if segment.stream != self.stream or segment.offset < self._position or self.ended:
            return
        if segment.offset > MAX_FILE_BYTES:
            raise ValueError(f"the stream is longer than the limit of {MAX_FILE_BYTES} bytes")
        if segment.offset > self._position:
            self.holes.append(range(self._position, segment.offset))
            if self._file and self._file.seekable():
                self._file.seek(segment.offset)
        if self._file:
            self._file.write(segment.data)
        self._position = segment.offset + len(segment.data)
        self.received += len(segment.data)
        self.ended = segment.end

    def missing(self) -> list[str]:
        """Byte ranges with both ends included, such as "500-999"."""
        ranges = [f"{hole.start}-{hole.stop - 1}" for hole in self.holes]
        return ranges if self.ended else [*ranges, f"{self._position}-end"]
