"""Error rates in closed form or by quadrature, for the links that have them."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from ..physics.theory import gain_distribution
from .experiment import Experiment

Values = NDArray[np.float64] | float


def awgn_ook_ber(snr_db: Values) -> Values:
    return ndtr(-np.sqrt(10 ** (snr_db / 10) / 2))


def hard_hamming_ber(chip_error_rate: Values) -> Values:
    """Hamming (7,4) with syndrome decoding, when chips err independently."""
    wrong_bits = (0, 0, 9, 19, 16, 12, 7, 1)  # a bit, summed over the patterns of each weight
    p = chip_error_rate
    return sum(
        count * p**weight * (1 - p) ** (7 - weight) for weight, count in enumerate(wrong_bits)
    )


def theory_ber(experiment: Experiment) -> float | None:
    """The BER of an ideal front end and a receiver that knows the gain; None if there is none."""
    name, fading = experiment.scheme.source, experiment.fading
    scenario, environment = experiment.scenario, experiment.environment
    if environment is None or scenario.front_end or not (experiment.csi or fading == "none"):
        return None
    if name == "ook" or (name == "hamming-hard" and fading in ("none", "iid")):
        if fading == "none":
            chip_error_rate = awgn_ook_ber(experiment.snr_db)
        else:
            chip_error_rate = gain_distribution(scenario, environment).ook_ber(experiment.snr_db)
        return float(chip_error_rate if name == "ook" else hard_hamming_ber(chip_error_rate))
    return None
