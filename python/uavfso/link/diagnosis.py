"""Says why a signal held no frames."""

import numpy as np
from scipy import fft

from .frame import FRAME_CHIPS
from .sync import Synchroniser
from .waveform import MAX_SPS, Samples

_WINDOW_SAMPLES = 1 << 20
_COMMON_SPS = (2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 32)
_MAX_LINES = 8


class Diagnosis:
    """Keeps the liveliest stretch of a stream, and tries other settings on it."""

    def __init__(self, sps: float, subcarrier: bool) -> None:
        self._sps, self._subcarrier = sps, subcarrier
        self._pieces: list[Samples] = []
        self._held = self._total = 0
        self._best: Samples = np.zeros(0, np.float32)
        self._best_energy = 0.0

    def feed(self, samples: Samples) -> None:
        if len(samples):
            self._pieces.append(samples)
            self._held += len(samples)
            self._total += len(samples)
        if self._held >= _WINDOW_SAMPLES:
            self._close_window()

    def explain(self) -> str:
        self._close_window()
        if not self._total:
            return "no frames found: there are no samples"
        if not self._best_energy:
            return f"no frames found: all {self._total} samples have the same value"
        (samples, subcarrier), (other_samples, other_mode) = self._readings()
        if _measure_sps(other_samples, self._sps, other_mode):
            kind, cure = ("complex", "use") if other_mode else ("real", "leave out")
            return f"no frames found: the samples are {kind}; {cure} --subcarrier"
        for sps in (*_chip_lines(samples, subcarrier), *_COMMON_SPS):
            if found := _measure_sps(samples, sps, subcarrier):
                return (
                    f"wrong sample rate: the signal has {found:.5g} samples a chip, "
                    f"not {self._sps:g}; use --sps {found:.5g}"
                )
        return (
            f"no frames found in {self._total} samples at {self._sps:g} samples a chip; "
            "check the sample rate, the sample format and the signal's level"
        )

    def _readings(self) -> list[tuple[Samples, bool]]:
        """The samples and mode as given, then as a raw file of the other kind."""
        floats = self._best.view(np.float32)
        pairs = floats[: len(floats) // 2 * 2].view(np.complex64)
        return [
            (self._best, self._subcarrier),
            (floats, False) if self._subcarrier else (pairs, True),
        ]

    def _close_window(self) -> None:
        if self._pieces:
            window = np.concatenate(self._pieces)
            window = np.where(np.abs(window) < 1e12, window, 0).astype(window.dtype)
            energy = float(np.abs(np.diff(window)).sum(dtype=np.float64))
            if energy > self._best_energy:
                self._best, self._best_energy = window, energy
        self._pieces, self._held = [], 0


def _chip_lines(samples: Samples, subcarrier: bool) -> list[float]:
    """Edges come only between chips, so their power has spectral lines at the chip rate."""
    envelope = np.abs(samples) if subcarrier else samples.real
    edges = np.diff(envelope[:_WINDOW_SAMPLES].astype(np.float64)) ** 2
    if len(edges) < FRAME_CHIPS:
        return []
    spectrum = np.abs(fft.rfft(edges - edges.mean(), _WINDOW_SAMPLES))
    lowest = _WINDOW_SAMPLES // MAX_SPS
    strong = max(spectrum[lowest:].max() / 2, 6 * np.median(spectrum))
    lines: list[float] = []
    while len(lines) < MAX_SPS and spectrum[peak := lowest + spectrum[lowest:].argmax()] > strong:
        lines.append(_WINDOW_SAMPLES / float(peak))
        spectrum[peak - 64 : peak + 64] = 0
    return sorted(lines, reverse=True)[:_MAX_LINES]


def _measure_sps(samples: Samples, sps: float, subcarrier: bool) -> float | None:
    sync = Synchroniser(sps, subcarrier)
    frames = sync.feed(samples) + sync.flush()
    return sync.measured_sps if any(frames) else None
