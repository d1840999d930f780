"""Finds frames in a stream of samples and resamples them to one value a chip.

Timing is fed forward, since a loop would lose lock in every fade. An anchor is a preamble whose
header passed its CRC. The frames between two anchors, those with a lost header too, are timed by
interpolating between them.
"""

import math
import statistics
from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..modems.base import Floats
from .frame import (
    FRAME_CHIPS,
    PREAMBLE,
    PREAMBLE_CHIPS,
    SYNC_CHIPS,
    VERSION,
    Header,
    read_header,
    signs_of,
    sync_words,
)
from .levels import Levels, estimate_levels, fit_known
from .waveform import Downconverter, Samples, integral_at, running_integral

MAX_CLOCK_OFFSET = 2e-3
_MAX_GAP_FRAMES = 16
_COAST_FRAMES = 4
_SLIP_CHIPS = 0.75
_SEARCH_PHASES = 4
# Noise correlates with the preamble with a deviation of 1 / sqrt(128), so this is 4.5 sigma.
_THRESHOLD = 0.4
_MAX_CANDIDATES = 4
_MAX_SAMPLE = 1e12
_PREAMBLE_SIGNS = signs_of(PREAMBLE)
_CENTRE = SYNC_CHIPS / 2


@dataclass(frozen=True)
class Frame:
    sequence: int
    header: Header
    """The frame's own header if `heard`, and otherwise a neighbour's."""
    heard: bool
    levels: Levels | None
    clock_offset: float


@dataclass(frozen=True)
class _Anchor:
    header: Header
    centre: float
    """The sample at the middle of the sync word, whose timing a clock offset does not bias."""
    polarity: float
    signs: Floats


def _patience(header: Header) -> int:
    """How many frames to wait for the next anchor. None can follow the end of a stream."""
    remaining = header.depth - header.sequence % header.depth
    return min(remaining, _MAX_GAP_FRAMES) if header.last else _MAX_GAP_FRAMES


class Synchroniser:
    """`feed` returns the same frames however the samples are split between calls.

    A None among the frames means no lock: one ends each run, and one stands for each frame's
    time until the next.
    """

    def __init__(self, sps: float, subcarrier: bool = False, swing: float = 1.0) -> None:
        self._swing = swing
        self.sps, self.subcarrier = sps, subcarrier
        self.other_version: int | None = None
        """The format version of the last header that this release cannot read."""
        self._downconverter = Downconverter(sps) if subcarrier else None
        self._buffer = np.zeros(0, np.float32)
        self._first = 0  # the stream index of _buffer[0]
        self._end = 0
        self._cursor = -sps  # no preamble starts before this
        self._predicted = False
        self._anchor: _Anchor | None = None
        self._opening = True  # whether _anchor is the first of its run
        self._settled: tuple[tuple[int, ...], int] = ((), 0)  # a format, its next new frame
        self._rates: deque[float] = deque(maxlen=7)
        self._frames: list[Frame | None] = []

    @property
    def measured_sps(self) -> float:
        return statistics.median(self._rates) if self._rates else self.sps

    def feed(self, samples: Samples) -> list[Frame | None]:
        usable = np.abs(samples) < _MAX_SAMPLE
        if not usable.all():
            samples = np.where(usable, samples, 0).astype(samples.dtype)
        self._append(self._downconverter(samples) if self._downconverter else samples.real)
        while self._advance(self._end):
            pass
        return self._take()

    def flush(self) -> list[Frame | None]:
        """Give up what is left, as if silence followed."""
        if self._downconverter:
            self._append(self._downconverter.flush())
        while self._cursor < self._end:
            self._advance(math.inf)
        self._coast()
        return self._take()

    def _take(self) -> list[Frame | None]:
        frames, self._frames = self._frames, []
        return frames

    def _append(self, samples: Floats) -> None:
        used = self._end - self._first
        if used + len(samples) > len(self._buffer):
            history = (_MAX_GAP_FRAMES + _COAST_FRAMES + 3) * FRAME_CHIPS * self.sps
            drop = min(used, max(0, int(self._cursor - history) - self._first))
            kept = self._buffer[drop:used]
            self._first, used = self._first + drop, len(kept)
            self._buffer = np.empty(2 * used + len(samples), np.float32)
            self._buffer[:used] = kept
        self._buffer[used : used + len(samples)] = samples
        self._end += len(samples)

    def _chips(self, starts: NDArray[np.float64], count: int, sps: float) -> Floats:
        """[starts, count] matched-filter outputs. Samples outside the stream count as zero."""
        low, high = math.floor(starts.min()), math.ceil(starts.max() + count * sps) + 1
        begin = min(max(low, self._first), self._end)
        held = self._buffer[begin - self._first : max(min(high, self._end), begin) - self._first]
        edges = (starts - begin)[:, None] + sps * np.arange(count + 1)
        if low < begin:
            np.maximum(edges, 0, out=edges)
        areas = np.diff(integral_at(running_integral(held), edges))
        return areas.astype(np.float32) / np.float32(sps)

    def _advance(self, available: float) -> bool:
        """Look for one anchor within a frame of the cursor. False if that needs more samples."""
        sps = self.measured_sps
        period, reach = FRAME_CHIPS * sps, (SYNC_CHIPS + 4) * sps
        if self._anchor and self._rates and not self._predicted:
            last = self._anchor.centre - _CENTRE * sps
            start = last + period * math.ceil((self._cursor - last) / period)
            if start + reach > available:
                return False
            self._predicted = True
            if self._try(start, self._anchor.polarity, sps):
                return True
        if self._cursor + FRAME_CHIPS * self.sps + reach > available:
            return False
        self._predicted = False
        if not any(self._try(start, polarity, self.sps) for start, polarity in self._candidates()):
            self._cursor += FRAME_CHIPS * self.sps
            if self._anchor is None:
                self._frames.append(None)
            elif self._cursor - self._anchor.centre > _patience(self._anchor.header) * period:
                self._coast()
        return True

    def _candidates(self) -> list[tuple[float, float]]:
        """The start and polarity of the best matches to the preamble, earliest first."""
        step = self.sps / _SEARCH_PHASES
        starts = self._cursor + step * np.arange(_SEARCH_PHASES)
        rows = self._chips(starts, FRAME_CHIPS + PREAMBLE_CHIPS - 1, self.sps)
        rows -= rows.mean()
        matches = np.stack([np.correlate(row, _PREAMBLE_SIGNS) for row in rows], axis=1)
        # The energy barely depends on the phase, so two of them stand for all.
        sums = np.zeros((2, 2, rows.shape[1] + 1))
        np.cumsum(rows[::2], axis=1, dtype=np.float64, out=sums[0, :, 1:])
        np.cumsum(rows[::2].astype(np.float64) ** 2, axis=1, out=sums[1, :, 1:])
        total, squares = sums[..., PREAMBLE_CHIPS:] - sums[..., :-PREAMBLE_CHIPS]
        energy = (PREAMBLE_CHIPS * squares - total**2).mean(axis=0)
        floor = 1e-9 * PREAMBLE_CHIPS * squares.max() + 1e-60
        scores = (matches / np.sqrt(np.maximum(energy, floor))[:, None]).ravel()
        strengths, found = np.abs(scores), []
        for _ in range(_MAX_CANDIDATES):
            best = int(strengths.argmax())
            if strengths[best] < _THRESHOLD:
                break
            found.append((self._cursor + best * step, math.copysign(1, scores[best])))
            strengths[max(0, best - 2 * _SEARCH_PHASES) : best + 2 * _SEARCH_PHASES] = 0
        return sorted(found)

    def _try(self, start: float, polarity: float, sps: float) -> bool:
        """Accept the sync word at `start` as an anchor if its header holds."""
        chips = polarity * self._chips(np.array([start]), SYNC_CHIPS, sps)[0]
        amplitude, variance = fit_known(chips[:PREAMBLE_CHIPS], _PREAMBLE_SIGNS)
        if amplitude <= 0 or amplitude**2 < 0.1 * variance:
            return False
        coded = chips[PREAMBLE_CHIPS:]
        weight = 2 * amplitude / max(variance, 0.25 * amplitude**2)
        header = read_header(np.clip((coded - coded.mean()) * np.float32(weight), -30, 30))
        if header is None:
            return False
        self._cursor, self._predicted = start + SYNC_CHIPS * sps, False
        if header.version != VERSION:
            self.other_version = header.version
            return True
        signs = signs_of(sync_words([header])[0])
        start = self._refine(start, polarity * (signs - signs.mean()), sps)
        self._link(_Anchor(header, start + _CENTRE * sps, polarity, signs))
        return True

    def _refine(self, start: float, template: Floats, sps: float) -> float:
        """The time at which the correlations a third of a chip early and late are equal."""
        offsets = np.arange(-6, 7) / 6
        match = self._chips(start + sps * offsets, SYNC_CHIPS, sps) @ template
        imbalance = np.maximum.accumulate(match[:-4] - match[4:])
        return start + sps * float(np.interp(0, imbalance, offsets[2:-2]))

    def _link(self, anchor: _Anchor) -> None:
        before, header = self._anchor, anchor.header
        if before and before.header.format == header.format:
            count = header.sequence - before.header.sequence
        else:
            count = 0
        if before is None or count <= 0:
            self._coast()
        elif sps := self._rate_between(before, anchor, count):
            first = before.header.sequence
            self._emit(before, first - _COAST_FRAMES * self._opening, first + count, sps)
            self._opening = False
        else:
            # Samples were dropped between the two, and an erasure does less harm than a guess.
            self._settled, self._opening = (header.format, header.sequence), True
        self._anchor = anchor
        if header.closing:
            if self._opening:
                self._emit(anchor, header.sequence - _COAST_FRAMES, header.sequence, self.sps)
            self._anchor, self._opening = None, True
            self._frames.append(None)

    def _rate_between(self, before: _Anchor, after: _Anchor, frames: int) -> float | None:
        """Samples a chip from one anchor to the next, or None if the timing slipped."""
        sps = (after.centre - before.centre) / (frames * FRAME_CHIPS)
        if abs(sps / self.sps - 1) > MAX_CLOCK_OFFSET or before.polarity != after.polarity:
            return None
        steady = len(self._rates) < 3 or (
            abs(sps / self.measured_sps - 1) * FRAME_CHIPS * math.sqrt(frames) < _SLIP_CHIPS
        )
        self._rates.append(sps)
        return sps if steady else None

    def _coast(self) -> None:
        """End the run, timing a few more frames from the last anchor alone."""
        if anchor := self._anchor:
            header = anchor.header
            stop = header.sequence + _COAST_FRAMES
            if header.last:
                stop = min(stop, (header.group + 1) * header.depth)
            first = header.sequence - _COAST_FRAMES * self._opening
            self._emit(anchor, first, stop, self.measured_sps)
            self._frames.append(None)
        self._anchor, self._opening = None, True

    def _emit(self, anchor: _Anchor, first: int, stop: int, sps: float) -> None:
        header = anchor.header
        unsettled = self._settled[1] if self._settled[0] == header.format else 0
        for sequence in range(max(first, min(unsettled, header.sequence)), stop):
            start = anchor.centre + ((sequence - header.sequence) * FRAME_CHIPS - _CENTRE) * sps
            if not self._first - FRAME_CHIPS * sps / 2 < start < self._end - 2 * SYNC_CHIPS * sps:
                continue
            heard = sequence == header.sequence
            chips = anchor.polarity * self._chips(np.array([start]), FRAME_CHIPS, sps)[0]
            levels = estimate_levels(chips, anchor.signs if heard else _PREAMBLE_SIGNS, self._swing)
            self._frames.append(
                Frame(sequence, header, heard, levels, self.measured_sps / self.sps - 1)
            )
        self._settled = (header.format, stop)
