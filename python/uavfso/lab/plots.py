"""Figures of a sweep's results. They use no pyplot state and need no display."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .point import Result
from .report import describe_link, varied_parameters

Style = dict[str, Any]
Abscissa = Callable[[Result], float]

_PARAMETER_LABELS = {
    "distance_m": "Distance (m)",
    "visibility_m": "Visibility (m)",
    "cn2": r"$C_n^2$ (m$^{-2/3}$)",
    "sigma_s_m": "Pointing jitter (m)",
    "sigma_a_rad": "Angular jitter (rad)",
}
_MARKERS = "os^DPX<>p*h"  # not "v", which marks an upper bound
_COLOURS = [*map(colormaps["tab10"], range(10)), *map(colormaps["tab20b"], range(0, 20, 4))]


def style(index: int) -> Style:
    return {
        "color": _COLOURS[index % len(_COLOURS)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "markersize": 4,
        "linewidth": 1.1,
    }


def snr_axis(per_bit: bool) -> tuple[Abscissa, str]:
    if per_bit:
        return lambda result: result["snr_per_bit_db"], "SNR per information bit (dB)"
    return lambda result: result["snr_db"], "SNR per chip (dB)"


def draw_line(axes: Axes, curve: Sequence[Result], x_of: Abscissa, label: str, look: Style) -> None:
    """BER alone, with a gap at any point that has no errors."""
    curve = sorted(curve, key=x_of)
    rates = [result["ber"] or math.nan for result in curve]
    axes.plot([x_of(result) for result in curve], rates, label=_literal(label), **look)
    axes.set(yscale="log", ylabel="Bit error rate")
    axes.grid(True, alpha=0.3)


def _draw_curve(
    axes: Axes, curve: Sequence[Result], x_of: Abscissa, label: str, look: Style
) -> None:
    """BER with its 95% interval. A point with no errors is a hollow triangle at its upper bound."""
    curve = [result for result in curve if math.isfinite(x_of(result))]
    draw_line(axes, curve, x_of, label, look)
    x = np.array([x_of(result) for result in curve])
    ber, low, high = (
        np.array([result[key] for result in curve]) for key in ("ber", "ci_low", "ci_high")
    )
    seen = ber > 0
    # A lower limit from one or two events is decades down, and would stretch the axis.
    lowest = np.maximum(low, ber / 30)
    axes.vlines(x[seen], lowest[seen], high[seen], color=look["color"], linewidth=0.8)
    axes.plot(x[~seen], high[~seen], "v", color=look["color"], fillstyle="none", markersize=5)


def sweep_figure(results: Sequence[Result], per_bit: bool = False) -> Figure:
    """BER against whichever of time, SNR and an environment parameter the sweep moved."""
    if results[0]["time_s"] is not None:
        return _mission_figure(results)
    figure = Figure(figsize=(6.4, 4.6), layout="constrained")
    axes = figure.subplots()
    x_of, x_label = snr_axis(per_bit)
    in_legend = varied_parameters(results)
    environments = {str(result["environment"]) for result in results}
    snrs = {(str(result["environment"]), round(x_of(result), 6)) for result in results}
    if in_legend and len(snrs) == len(environments):
        parameter = in_legend.pop(0)
        x_of, x_label = (
            lambda result: result["environment"][parameter],
            _PARAMETER_LABELS[parameter],
        )
        axes.set_xscale("log" if parameter == "cn2" else "linear")
    theory_label = "theory"
    for index, (label, curve) in enumerate(_curves(results, in_legend).items()):
        _draw_curve(axes, curve, x_of, label, style(index))
        theory = sorted((x_of(each), each["theory_ber"]) for each in curve if each["theory_ber"])
        if theory:
            bottom = axes.get_ylim()[0]
            axes.plot(*zip(*theory, strict=True), "k:", linewidth=1, label=theory_label, zorder=3)
            axes.set_ylim(bottom=bottom, auto=None)
            theory_label = ""
    if not all(result["errors"] for result in results):
        axes.plot([], [], "kv", fillstyle="none", markersize=5, label="no errors: 95% upper bound")
    axes.set_xlabel(x_label)
    axes.set_title(_literal(describe_link(results[0])), fontsize="medium")
    axes.legend(fontsize="small")
    return figure


def _mission_figure(results: Sequence[Result]) -> Figure:
    layered = any(result["active_layers"] for result in results)
    figure = Figure(figsize=(6.4, 7.2), layout="constrained")
    gain, ber, availability, *layers = figure.subplots(3 + layered, sharex=True)
    for index, (label, curve) in enumerate(_curves(results, []).items()):
        times = [result["time_s"] for result in curve]
        _draw_curve(ber, curve, lambda result: result["time_s"], label, style(index))
        availability.plot(times, [100 * each["availability"] for each in curve], **style(index))
        if layers and curve[0]["active_layers"]:
            layers[0].plot(times, [each["active_layers"] for each in curve], **style(index))
        if index == 0:
            gain.plot(times, [result["gain_db"] for result in curve], "k")
    labels = "Mean optical gain (dB)", "Bit error rate", "Availability (%)", "Active layers"
    for axes, label in zip(figure.axes, labels, strict=False):
        axes.set_ylabel(label)
        axes.grid(True, alpha=0.3)
    for axes in layers:
        axes.set_ylim(bottom=0)
    gain.set_title(_literal(describe_link(results[0])), fontsize="medium")
    figure.legend(loc="outside lower center", ncols=2, fontsize="small")
    figure.axes[-1].set_xlabel("Time (s)")
    return figure


def _curves(results: Sequence[Result], parameters: Sequence[str]) -> dict[str, list[Result]]:
    """Group by label. Results joined from several sweeps are told apart by link and model."""
    mixed_links = len({describe_link(result) for result in results}) > 1
    models = {(result["modem"], result["model_sha256"]) for result in results}
    namesakes = {a[0] for a, b in itertools.combinations(models, 2) if a[0] == b[0]}
    curves: dict[str, list[Result]] = {}
    for result in results:
        parts = [
            result["modem"],
            f"rate {result['rate']:.2g}",
            "CSI" if result["csi"] else "no CSI",
        ]
        parts += [f"{name} = {result['environment'][name]:.3g}" for name in parameters]
        if result["modem"] in namesakes:
            parts.append(str(result["model_sha256"])[:8])
        if mixed_links:
            parts.append(describe_link(result))
        curves.setdefault(", ".join(parts), []).append(result)
    return curves


def _literal(text: str) -> str:
    """Matplotlib reads $...$ as mathematics, and hides a label that starts with an underscore."""
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")
