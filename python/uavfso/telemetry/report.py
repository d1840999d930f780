"""A mission's rows as a summary, as JSON and as a plot."""

from collections.abc import Iterator, Mapping

import numpy as np

from ..files import PathLike, atomic_path

_ROWS_AT_ONCE = 50_000
_AXES = {
    "distance_m": ("Distance (m)", 1),
    "visibility_m": ("Visibility (km)", 1e-3),
    "cn2": ("$C_n^2$ (m$^{-2/3}$)", 1),
    "sigma_s_m": ("Pointing\njitter (cm)", 100),
    "sigma_a_rad": ("Angular\njitter (mrad)", 1000),
}


def summary(rows: Mapping[str, np.ndarray]) -> str:
    times = rows["time_s"]
    lines = [
        f"{len(times)} rows over {times.max():.6g} s",
        f"{'':16}{'known':>9}{'min':>13}{'median':>13}{'max':>13}",
    ]
    for name, values in rows.items():
        if name != "time_s":
            known = values[~np.isnan(values)]
            figures = np.quantile(known, [0, 0.5, 1]) if len(known) else []
            lines.append(f"{name:16}{len(known):9}" + "".join(f"{x:13.6g}" for x in figures))
    return "\n".join(lines)


def json_text(rows: Mapping[str, np.ndarray]) -> Iterator[str]:
    """A JSON list with one row a line and null for NaN, in pieces so that memory stays flat."""
    template = "{" + ", ".join(f'"{name}": %.12g' for name in rows) + "}"
    for start in range(0, len(rows["time_s"]), _ROWS_AT_ONCE):
        table = np.column_stack([values[start : start + _ROWS_AT_ONCE] for values in rows.values()])
        text = ",\n".join([template] * len(table)) % tuple(table.ravel().tolist())
        yield (",\n" if start else "[\n") + text.replace(": nan", ": null")
    yield "\n]\n"


def plot(rows: Mapping[str, np.ndarray], path: PathLike) -> None:
    """One panel for each parameter that is known."""
    from matplotlib.figure import Figure

    names = [name for name in _AXES if not np.isnan(rows[name]).all()]
    if not names:
        raise ValueError("there is nothing to plot: the sources give none of the five parameters")
    order = np.argsort(rows["time_s"], kind="stable")
    times = rows["time_s"][order]
    unit, unit_s = ("h", 3600) if times[-1] > 2 * 3600 else ("s", 1)
    figure = Figure(figsize=(8, 0.7 + 1.4 * len(names)), layout="constrained")
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    for name, panel in zip(names, panels, strict=True):
        label, scale = _AXES[name]
        values = rows[name][order] * scale
        known = ~np.isnan(values)
        panel.plot(times[known] / unit_s, values[known], ".-" if known.sum() < 200 else "-", lw=1)
        panel.set(ylabel=label, yscale="log" if name == "cn2" and values[known].all() else "linear")
        panel.grid(alpha=0.3)
    panels[-1].set_xlabel(f"Time ({unit})")
    figure.align_ylabels()
    with atomic_path(path) as scratch:
        figure.savefig(scratch)
