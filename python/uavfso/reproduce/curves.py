"""Figure 6a, BER against SNR, and Figure 8, active layers against SNR."""

import numpy as np
from matplotlib.figure import Figure

from ..lab import Result
from ..lab.plots import draw_line, snr_axis
from ..lab.theory import awgn_ook_ber, hard_hamming_ber
from .study import SCHEMES, SNRS_DB, Study, scheme_style

_LOWEST_BER = 1e-4


def figure_6a(study: Study) -> tuple[Figure, list[Result]]:
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    snrs_db = np.linspace(SNRS_DB[0], SNRS_DB[-1], 200)
    chip_errors = awgn_ook_ber(snrs_db)
    for axes, per_bit in zip(figure.subplots(1, 2, sharey=True), (False, True), strict=True):
        x_of, x_label = snr_axis(per_bit)
        for name, curve in study.curves.items():
            label = f"{SCHEMES[name]}, rate {curve[0]['rate']:.2g}"
            draw_line(axes, curve, x_of, label, scheme_style(name))
        axes.plot(snrs_db, chip_errors, "k:", label="OOK in AWGN, theory")
        axes.plot(
            snrs_db + per_bit * 10 * np.log10(7 / 4),
            hard_hamming_ber(chip_errors),
            "k-.",
            linewidth=1,
            label="Hamming in AWGN, theory",
        )
        axes.set(xlabel=x_label, ylim=(_LOWEST_BER, 0.6))
        axes.label_outer()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", fontsize="small")
    figure.suptitle(f"Figure 6a: i.i.d. fading, no CSI, {study.environments} random environments")
    return figure, [result for curve in study.curves.values() for result in curve]


def figure_8(study: Study) -> tuple[Figure, list[Result]]:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    ber, layers = figure.subplots(1, 2)
    x_of, x_label = snr_axis(per_bit=False)
    names = [name for name in SCHEMES if name.startswith("paper")]
    for name in names:
        curve = study.curves[name]
        draw_line(ber, curve, x_of, SCHEMES[name], scheme_style(name))
        layers.plot(SNRS_DB, [result["active_layers"] for result in curve], **scheme_style(name))
    ber.set_xlabel(x_label)
    ber.legend(fontsize="small")
    layers.set(xlabel=x_label, ylabel="Mean active layers", ylim=(0, None))
    layers.grid(True, alpha=0.3)
    figure.suptitle("Figure 8: the DQN's choice of layers, rate 1/32")
    return figure, [result for name in names for result in study.curves[name]]
