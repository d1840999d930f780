"""What real hardware does to a signal, written without the link's own code."""

import numpy as np
from gnuradio.uavfso.link.receiver import Segment
from scipy import ndimage, signal


def add_noise(samples, snr_db, sps, rng):
    """Per-chip SNR = 1 / (2 sigma^2) after the matched filter, for levels 0 and 1."""
    sigma = np.sqrt(sps / (2 * 10 ** (snr_db / 10)))
    noise = rng.standard_normal(samples.view(np.float32).shape, np.float32) * np.float32(sigma)
    return samples + noise.view(samples.dtype)


def resample(samples, ppm, delay=0.0):
    """Another clock, by cubic splines."""
    times = np.arange(-delay, len(samples), 1 + ppm * 1e-6)
    return ndimage.map_coordinates(samples, [times])


def ac_couple(samples, cutoff):
    """One pole, at `cutoff` cycles a sample."""
    return signal.lfilter(*signal.butter(1, 2 * cutoff, "highpass"), samples).astype(np.float32)


def quantise(samples, bits=12):
    step = np.abs(samples).max() / (2 ** (bits - 1) - 1)
    return np.round(samples / step) * step


def everything(samples, sps, gain, ppm, seed=0):
    """Delay, clock offset, noise at 20 dB, AC coupling, inversion, gain and 12-bit samples."""
    rng = np.random.default_rng(seed)
    samples = add_noise(resample(samples, ppm, rng.uniform(0, 50000)), 20, sps, rng)
    return quantise(ac_couple(samples, 1e-3 / sps) * np.float32(-gain))


def stream_of(events):
    """The bytes received, if they are a whole stream, or else None."""
    segments = [event for event in events if isinstance(event, Segment)]
    data = b"".join(segment.data for segment in segments)
    whole = (
        segments and segments[-1].end and segments[-1].offset + len(segments[-1].data) == len(data)
    )
    return data if whole else None
