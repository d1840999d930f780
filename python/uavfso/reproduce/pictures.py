"""Figure 9: a picture sent as pixels, with its PSNR."""

import numpy as np
from matplotlib.figure import Figure

from ..lab import Result, pictures
from .study import SCHEMES, Study

_SCHEMES = ("fcn", "cnn", "paper", "paper+dqn", "ldpc", "default+dqn")
_SNRS_DB = (-20, -16, 0, 10)
_QUICK_SIZE, _FULL_SIZE = 64, 192


def figure_9(study: Study) -> tuple[Figure, list[Result]]:
    original = pictures.test_picture(_QUICK_SIZE if study.quick else _FULL_SIZE)
    figure = Figure(figsize=(9, 6.9), layout="constrained")
    results = []
    for row, snr_db in zip(figure.subplots(len(_SNRS_DB), len(_SCHEMES)), _SNRS_DB, strict=True):
        for axes, name in zip(row, _SCHEMES, strict=True):
            bits = study.nominal_link(name, snr_db).carry(np.unpackbits(original))
            received = np.packbits(bits).reshape(original.shape)
            psnr_db = pictures.psnr(original, received)
            results.append(
                {"modem": name, "snr_db": snr_db, "psnr_db": psnr_db, "seed": study.seed}
            )
            axes.imshow(received, interpolation="nearest")
            axes.set(xticks=[], yticks=[], xlabel=f"PSNR {psnr_db:.1f} dB")
            if snr_db == _SNRS_DB[0]:
                axes.set_title(SCHEMES[name], fontsize="small")
        row[0].set_ylabel(f"{snr_db} dB per chip")
    figure.suptitle("Figure 9: i.i.d. fading, no CSI, nominal environment")
    return figure, results
