"""A new model beside repetition and Hamming: a healthy loss can hide a collapsed code."""

import dataclasses
from pathlib import Path

from ..files import atomic_path
from ..lab import ber_sweep
from ..lab.plots import sweep_figure
from ..physics.scenario import load_scenario
from .recipe import Recipe

_SNRS_PER_BIT_DB = range(7, 26, 3)
_ENOUGH_ERRORS = 30


def compare_with_simple_codes(model: Path, recipe: Recipe, plot: Path) -> str:
    """Sweep the recipe's first link at equal energy per bit; save the plot and return a table."""
    link = recipe.links[0]
    scenario = dataclasses.replace(load_scenario(link.scenario), front_end=link.resolve_front_end())
    results = ber_sweep(
        [model.absolute(), "repetition", "hamming"],
        _SNRS_PER_BIT_DB,
        per_bit=True,
        scenario=scenario,
        fading=link.fading[0],
        sample_rate=link.chip_rate[1],
        csi=recipe.architecture.gains,
        max_bits=100_000,
        seed=0,
        workers=1,
        progress=True,
    )
    with atomic_path(plot) as scratch:
        sweep_figure(results, per_bit=True).savefig(scratch, dpi=150)

    count = len(_SNRS_PER_BIT_DB)
    rows = list(zip(*(results[i : i + count] for i in range(0, len(results), count)), strict=True))
    lines = [
        f"BER in scenario {scenario.name}, {link.fading[0]} fading",
        f"{'SNR/bit':>8}{'model':>12}{'repetition':>12}{'hamming':>12}",
    ]
    for snr_db, row in zip(_SNRS_PER_BIT_DB, rows, strict=True):
        lines.append(f"{snr_db:>5} dB" + "".join(f"{point['ber']:>12.1e}" for point in row))
    if not any(
        repeated["errors"] >= _ENOUGH_ERRORS and ours["ber"] < repeated["ber"] / 2
        for ours, repeated, _ in rows
    ):
        lines.append("The model is no better than repetition here: it has not learned a code.")
    return "\n".join(lines)
