"""One transmission, received from start to end, with its totals."""

import time
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from .diagnosis import Diagnosis
from .interrupts import deferred_interrupt
from .reassembly import Reassembly
from .receiver import Event, Packet, PrbsCount, Receiver, Segment
from .status import Status
from .waveform import Samples

_AVERAGED = ("snr_db", "scintillation_index", "frame_loss", "clock_offset_ppm")


class Reception:
    def __init__(self, receiver: Receiver, file: BinaryIO | None) -> None:
        self.status = Status(locked=False)
        self.interrupted = False
        self._receiver, self._file = receiver, file
        self._reassembly = Reassembly(file)
        self._diagnosis = Diagnosis(receiver.sync.sps, receiver.sync.subcarrier)
        self._counts: dict[str, int] = {}
        self._last_prbs_group: int | None = None
        self._sums = dict.fromkeys(_AVERAGED, 0.0)
        self._groups = 0
        self._deepest_fade_db = 0.0

    def run(self, pieces: Iterable[Samples], timeout_s: float | None) -> Iterator[Samples]:
        """Receive `pieces`, yielding each, until the stream ends or Ctrl-C is pressed.

        A live source also ends after `timeout_s` with no frame, or at once for a wrong model.
        """
        receiver = self._receiver
        heard, heard_at = 0, time.monotonic()
        with deferred_interrupt() as interrupted:
            for piece in pieces:
                self._note(receiver.feed(piece))
                if not receiver.frames_heard:
                    self._diagnosis.feed(piece)
                yield piece
                if receiver.frames_heard > heard:
                    heard, heard_at = receiver.frames_heard, time.monotonic()
                silent_s = time.monotonic() - heard_at
                self.interrupted = interrupted.is_set()
                if self.interrupted or (receiver.ended and self._delivered):
                    break
                if timeout_s and (silent_s > timeout_s or receiver.problem or receiver.ended):
                    break
            self._note(receiver.flush())

    @property
    def _delivered(self) -> bool:
        return bool(self._counts) or self._reassembly.stream is not None

    def problem(self) -> str | None:
        """Why nothing was delivered, if nothing was."""
        if self._file and "bits" in self._counts:
            return "the transmission is a PRBS test, which holds no file; leave out --out"
        if self._delivered or self._receiver.problem:
            return None if self._delivered else self._receiver.problem
        if self._groups:
            return (
                f"frames were found, but no data survived: the SNR is {self._mean('snr_db'):.1f} "
                "dB; missing bytes: 0-end"
            )
        return "interrupted" if self.interrupted else self._diagnosis.explain()

    def summary(self) -> dict[str, Any]:
        result: dict[str, Any] = dict(self._counts)
        if "bits" in result:
            result["ber"] = result["errors"] / result["bits"]
        elif not result:
            result = {"bytes": self._reassembly.received, "missing": self._reassembly.missing()}
        means = {name: self._mean(name) for name in _AVERAGED}
        return {**result, **means, "fade_depth_db": self._deepest_fade_db}

    def _mean(self, name: str) -> float:
        return self._sums[name] / max(1, self._groups)

    def _count(self, **amounts: int) -> None:
        for name, amount in amounts.items():
            self._counts[name] = self._counts.get(name, 0) + amount

    def _note(self, events: Iterable[Event]) -> None:
        for event in events:
            if isinstance(event, Segment):
                self._reassembly.add(event)
            elif isinstance(event, Packet):
                self._count(packets=1, bytes=len(event.data))
                if self._file:
                    self._file.write(event.data)
            elif isinstance(event, PrbsCount):
                self._note_prbs(event)
            else:
                self._note_status(event)

    def _note_prbs(self, count: PrbsCount) -> None:
        previous, self._last_prbs_group = self._last_prbs_group, count.group
        lost = 0 if previous is None else max(0, count.group - previous - 1)
        self._count(bits=count.bits, errors=count.errors, groups_lost=lost)

    def _note_status(self, status: Status) -> None:
        self.status = status
        if status.locked:
            self._groups += 1
            self._deepest_fade_db = max(self._deepest_fade_db, status.fade_depth_db or 0)
            for name in _AVERAGED:
                self._sums[name] += getattr(status, name)
