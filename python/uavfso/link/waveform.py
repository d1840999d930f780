"""Chips to samples and back: pulse shaping, the matched filter and the complex subcarrier."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .. import checks
from ..modems.base import Floats

Samples = NDArray[Any]  # float32, or complex64 on a subcarrier
PULSES = ("rectangular", "smooth")
MAX_SPS = 256
# The subcarrier sits at a quarter of the sample rate, as far from DC as from the band's edge.
_CARRIER = np.array([1, 1j, -1, -1j], np.complex64)


def check_sps(sps: object) -> float:
    return checks.number("sps", sps, 2, MAX_SPS, "samples a chip")


class Shaper:
    """Turns levels into samples. Every sample is a mean of levels, so none overshoots."""

    def __init__(self, sps: float, pulse: str, start_level: float) -> None:
        self._sps = sps
        smooth = checks.choice("pulse", pulse, PULSES) == "smooth"
        taps = np.hanning(round(sps) + 2)[1:-1] if smooth else np.ones(1)
        self._taps = (taps / taps.sum()).astype(np.float32)
        self._history = np.full(len(taps) - 1, start_level, np.float32)
        self._previous = np.float32(start_level)
        self._phase = 0.0

    def __call__(self, levels: Floats) -> Floats:
        samples = self._rectangles(levels)
        if not len(self._history):
            return samples
        padded = np.concatenate([self._history, samples])
        self._history = padded[-len(self._history) :]
        return np.convolve(padded, self._taps, "valid")

    def _rectangles(self, levels: Floats) -> Floats:
        if self._sps.is_integer():
            return np.repeat(levels, int(self._sps))
        edges = self._phase + self._sps * np.arange(len(levels) + 1)
        whole = edges.astype(np.int64)
        samples = np.repeat(levels, np.diff(whole))
        # A sample that straddles an edge takes from each chip by its share of the time.
        before = np.concatenate([[self._previous], levels[:-1]])
        samples[whole[:-1]] += ((edges - whole)[:-1] * (before - levels)).astype(np.float32)
        self._previous, self._phase = levels[-1], edges[-1] - whole[-1]
        return samples


def running_integral(samples: Floats) -> NDArray[np.float64]:
    integral = np.zeros(len(samples) + 1)
    np.cumsum(samples, dtype=np.float64, out=integral[1:])
    return integral


def integral_at(integral: NDArray[np.float64], times: NDArray[np.float64]) -> NDArray[np.float64]:
    whole = times.astype(np.intp)
    below = integral.take(whole, mode="clip")
    return below + (times - whole) * (integral.take(whole + 1, mode="clip") - below)


def upconvert(envelope: Floats, first_sample: int) -> NDArray[np.complex64]:
    carrier = np.tile(np.roll(_CARRIER, -(first_sample % 4)), len(envelope) // 4 + 1)
    return envelope * carrier[: len(envelope)]


class Downconverter:
    """Recovers the envelope of a subcarrier up to an eighth of the sample rate off tune.

    On-off chips leave half their power in a carrier line. A narrow band around that line is the
    phase reference, so there is no loop to lose lock in a fade.
    """

    _BLOCK_CHIPS = 8192
    _BANDWIDTH_CHIPS = 128

    def __init__(self, sps: float) -> None:
        self._size = 1 << math.ceil(math.log2(self._BLOCK_CHIPS * sps))
        self._margin = self._size // 32
        reach = int(self._size / (sps * self._BANDWIDTH_CHIPS))
        self._bins = np.arange(-reach, reach + 1)
        self._window = np.hanning(len(self._bins)).astype(np.float32)
        self._pending = np.zeros(self._margin, np.complex64)

    def __call__(self, samples: Samples) -> Floats:
        pending = np.concatenate([self._pending, samples.astype(np.complex64, copy=False)])
        hop = self._size - 2 * self._margin
        starts = range(0, len(pending) - self._size + 1, hop)
        envelopes = [self._envelope(pending[start : start + self._size]) for start in starts]
        self._pending = pending[len(starts) * hop :]
        return np.concatenate([np.zeros(0, np.float32), *envelopes])

    def flush(self) -> Floats:
        count = len(self._pending) - self._margin
        return self(np.zeros(self._size, np.complex64))[:count]

    def _envelope(self, block: NDArray[np.complex64]) -> Floats:
        block = block - block.mean()  # an SDR's own leakage
        spectrum = fft.fft(block)
        lowest = self._size // 8
        line = lowest + int(np.abs(spectrum[lowest : 3 * lowest + 1]).argmax())
        narrow = np.zeros_like(spectrum)
        narrow[line + self._bins] = spectrum[line + self._bins] * self._window
        reference = fft.ifft(narrow)
        reference /= np.abs(reference) + np.float32(1e-30)
        return (block * reference.conj()).real[self._margin : -self._margin]
