"""A sweep's results as a table, strict JSON, CSV or a plot."""

import csv
import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..files import PathLike, atomic_path, check_output
from ..physics.environment import PARAMETERS
from .point import Result

_PLOT_SUFFIXES = (".png", ".pdf", ".svg")


def check_result_path(path: PathLike, *inputs: PathLike | None) -> None:
    check_output(path, *inputs)
    if Path(path).suffix.lower() not in (".json", ".csv", *_PLOT_SUFFIXES):
        raise ValueError(f"{path} must end in .json, .csv, {', '.join(_PLOT_SUFFIXES)}")


def save_results(results: Sequence[Result], path: PathLike, per_bit: bool = False) -> None:
    """Write the format that the suffix names. `per_bit` plots against SNR per information bit."""
    check_result_path(path)
    if not results:
        raise ValueError("there are no results to save")
    suffix = Path(path).suffix.lower()
    with atomic_path(path) as scratch:
        if suffix == ".json":
            scratch.write_text(to_json(results) + "\n")
        elif suffix == ".csv":
            _write_csv(results, scratch)
        else:
            from .plots import sweep_figure

            sweep_figure(results, per_bit).savefig(scratch, dpi=200)


def to_json(value: object) -> str:
    """JSON has no infinity, so it is written as the text "inf"."""
    return json.dumps(_strict(value), indent=1, allow_nan=False)


def varied_parameters(results: Sequence[Result]) -> list[str]:
    environments = [result["environment"] for result in results if result["environment"]]
    return [name for name in PARAMETERS if len({each[name] for each in environments}) > 1]


def describe_link(result: Result) -> str:
    """What every curve must state beside its rate."""
    parts = [
        f"{result['scenario']['name']} scenario",
        "no fading" if result["fading"] == "none" else f"{result['fading']} fading",
    ]
    if result["environment"] is None:
        parts.append("random environments")
    if result["importance_sampling"]:
        parts.append("importance sampling")
    return ", ".join(parts)


def to_table(results: Sequence[Result]) -> str:
    mission = results[0]["time_s"] is not None
    varied = [] if mission else varied_parameters(results)
    layered = any(result["active_layers"] for result in results)
    rows = []
    for result in results:
        row = {
            "modem": result["modem"],
            "rate": f"{result['rate']:.3g}",
            "gains": "known" if result["csi"] else "unknown",
        }
        if mission:
            row |= {"time s": f"{result['time_s']:.1f}", "gain dB": f"{result['gain_db']:.1f}"}
        row |= {name: f"{result['environment'][name]:.4g}" for name in varied}
        row |= {
            "SNR dB": f"{result['snr_db']:.1f}",
            "per bit": f"{result['snr_per_bit_db']:.1f}",
            "bits": f"{result['bits']:,}",
            "errors": f"{result['errors']:,}",
            "BER": _rate(result["ber"], result["ci_high"]),
            "95% interval": f"{result['ci_low']:.2e} to {result['ci_high']:.2e}",
        }
        if mission:
            row["availability"] = f"{result['availability']:.2%}"
        else:
            row["BLER"] = _rate(result["bler"], result["bler_ci_high"])
        if result["outage"] is not None:
            row["outage"] = _rate(result["outage"], result["outage_ci_high"])
        if layered:
            row["layers"] = f"{result['active_layers']:.3g}"
        rows.append(row)
    widths = {name: max(len(name), *(len(row[name]) for row in rows)) for name in rows[0]}
    lines = [
        "  ".join(row[name].rjust(width) for name, width in widths.items())
        for row in [{name: name for name in widths}, *rows]
    ]
    return "\n".join([f"{describe_link(results[0])}, seed {results[0]['seed']}", *lines])


def _rate(rate: float, upper_bound: float) -> str:
    return f"{rate:.2e}" if rate else f"<{upper_bound:.1e}"


def _strict(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _write_csv(results: Sequence[Result], path: Path) -> None:
    rows = [_flat(result) for result in results]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list({name: None for row in rows for name in row}))
        writer.writeheader()
        writer.writerows(rows)


def _flat(mapping: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for key, value in mapping.items():
        if isinstance(value, Mapping):
            cells |= _flat(value, f"{prefix}{key}.")
        elif isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
            cells[prefix + key] = "'" + value  # a spreadsheet would run it as a formula
        else:
            cells[prefix + key] = value
    return cells
