"""Figure 6b: the time to carry 200,000 bits, against BER."""

import functools
import time

import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from ..lab import Result
from .study import SCHEMES, TRAINING_SNR_DB, Study, scheme_style

STREAM_BITS = 200_000


@functools.lru_cache(maxsize=len(SCHEMES))
def stream_seconds(study: Study, name: str) -> float:
    """One core's time for encoder, channel and decoder in the nominal environment: best of two."""
    link = study.nominal_link(name, TRAINING_SNR_DB)
    bits = np.random.default_rng(study.seed).integers(0, 2, STREAM_BITS, np.uint8)

    def seconds() -> float:
        start = time.thread_time()
        link.carry(bits)
        return time.thread_time() - start

    with threadpool_limits(1):
        return min(seconds(), seconds())


def figure_6b(study: Study) -> tuple[Figure, list[Result]]:
    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    results = [
        {**study.at_training_snr(name), "seconds": stream_seconds(study, name)} for name in SCHEMES
    ]
    for result in results:
        look = {**scheme_style(result["modem"]), "markersize": 7, "linestyle": ""}
        label = f"{SCHEMES[result['modem']]}, rate {result['rate']:.2g}"
        axes.plot(result["seconds"], result["ber"], label=label, **look)
    axes.set(
        xscale="log",
        xlabel=f"Time for {STREAM_BITS:,} bits on one core (s)",
        ylabel=f"Bit error rate at {TRAINING_SNR_DB} dB per chip",
        yscale="log",
        title=f"Figure 6b: speed, with the {study.engine} engine",
    )
    axes.grid(True, alpha=0.3)
    figure.legend(loc="outside right center", fontsize="small")
    return figure, results
