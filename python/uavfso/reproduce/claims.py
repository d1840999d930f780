"""The paper's numerical claims beside the measurements of Figures 6 and 8, as Markdown."""

import math
from fractions import Fraction
from statistics import fmean

from .study import PER_BIT_SNRS_DB, SCHEMES, TRAINING_SNR_DB, Study
from .timing import STREAM_BITS, stream_seconds


def claims(study: Study) -> str:
    return f"{_table(_claim_rows(study))}\n\n{_table(_scheme_rows(study))}\n"


def _claim_rows(study: Study) -> list[list[str]]:
    def reduction(name: str, reference: str) -> float:
        """Above the training SNR these models make too few errors for a ratio."""
        ratios = [
            ours["ber"] / theirs["ber"]
            for ours, theirs in zip(study.curves[name], study.curves[reference], strict=True)
            if theirs["ber"] and theirs["snr_db"] <= TRAINING_SNR_DB
        ]
        return 1 - fmean(ratios or [math.nan])

    def layers_saved(name: str) -> str:
        full, chosen = (
            fmean(result["active_layers"] for result in study.curves[variant])
            for variant in (name, f"{name}+dqn")
        )
        return (
            f"{full - chosen:.2f}, with the BER changed by {-reduction(f'{name}+dqn', name):+.0%}"
        )

    return [
        ["Claim", "Paper", "Measured"],
        ["BER saved by the environment", "83.53%", f"{reduction('paper', 'paper-noenv'):.1%}"],
        ["Layers saved of 8, with the environment", "5.13", layers_saved("paper")],
        ["Layers saved of 8, without it", "4.39", layers_saved("paper-noenv")],
    ]


def _scheme_rows(study: Study) -> list[list[str]]:
    per_bit = [f"{snr_db} dB per bit" for snr_db in PER_BIT_SNRS_DB]
    rows = [
        ["Scheme", "Rate", f"BER, {TRAINING_SNR_DB} dB per chip", *per_bit, f"{STREAM_BITS:,} bits"]
    ]
    for name, label in SCHEMES.items():
        points = [study.at_training_snr(name), *study.at_equal_energy[name]]
        rates = [f"{p['ber']:.1e}" if p["errors"] else "no errors" for p in points]
        time = f"{1e3 * stream_seconds(study, name):,.1f} ms"
        rows.append([label, str(Fraction(points[0]["rate"]).limit_denominator()), *rates, time])
    return rows


def _table(rows: list[list[str]]) -> str:
    ruled = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(row)} |" for row in ruled)
