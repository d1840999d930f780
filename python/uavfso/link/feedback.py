"""Turbo equalisation: decoded neighbours are fed back to cancel a slow emitter's smear.

After interleaving, a chip's neighbours belong to other codewords, so what the decoder has learned
about them is news to that chip.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .. import checks
from ..modems import Code, Modem
from ..modems.base import Bits, Floats

RECORD_KEY = "pulse_response"
PASSES = 3
_REACH = 6
_TAPS = 2 * _REACH + 1
_MIN_NOISE = 0.02  # as a share of what is left after cancelling


def fit_response(chips: Floats, gains: Floats, sent: Bits) -> list[float]:
    """Least-squares taps from the signs of known chips, [frames, n], to what arrived."""
    gram, moment = np.zeros((_TAPS, _TAPS)), np.zeros(_TAPS)
    for received, amplitude, bits in zip(chips, gains / 2, sent, strict=True):
        signs = sliding_window_view(np.pad(2.0 * bits - 1, _REACH), _TAPS) * amplitude[:, None]
        gram += signs.T @ signs
        moment += signs.T @ (received - amplitude)
    return np.linalg.lstsq(gram, moment, rcond=None)[0].tolist()


def response_of(modem: Modem) -> NDArray[np.float32] | None:
    """The taps that fine-tuning stored in a learned modem, if any."""
    taps = getattr(getattr(modem, "model", None), "record", {}).get(RECORD_KEY)
    if taps is None:
        return None
    if not isinstance(taps, list) or len(taps) != _TAPS:
        raise ValueError(f"the {RECORD_KEY} of {modem.name} must be a list of {_TAPS} numbers")
    return np.array([checks.number(f"a tap of {RECORD_KEY}", t, -1e3, 1e3) for t in taps], "f")


def expected_signs(code: Code, bit_llrs: Floats) -> Floats:
    """The mean of each chip's sign, for a linear code whose bits are taken as independent."""
    probes = code.encode(np.eye(code.block_bits + 1, code.block_bits, dtype=np.uint8))
    generator = (probes[:-1] ^ probes[-1]).astype(np.float32)
    sureness = np.exp(np.log(np.tanh(np.abs(bit_llrs) / 2) + np.float32(1e-9)) @ generator)
    return sureness * (2 * code.encode((bit_llrs > 0).view(np.uint8)).astype(np.float32) - 1)


def cancel_smear(response: Floats, chips: Floats, gains: Floats, signs: Floats) -> Floats:
    """LLRs for one frame: subtract the expected signal, then filter.

    The filter has the least squared error for the doubt that remains in `signs`.
    """
    amplitude, pulse = gains / 2, response[::-1]
    residual = chips - amplitude - amplitude * np.correlate(signs, response, "same")
    doubt = float(np.mean(amplitude**2 * (1 - signs**2)))
    correlation = np.correlate(response, response, "full")[_TAPS - 1 :]
    left = float(np.mean(residual**2)) + 1e-12
    noise = max(left - doubt * correlation[0], _MIN_NOISE * left)
    lags = np.abs(np.subtract.outer(np.arange(_TAPS), np.arange(_TAPS)))
    others = correlation[lags] - np.outer(pulse, pulse)
    taps = np.linalg.solve(noise * np.eye(_TAPS) + doubt * others, pulse).astype(np.float32)
    own_share = amplitude * signs * (taps @ pulse)
    return np.asarray(2 * amplitude * (np.correlate(residual, taps, "same") + own_share))
