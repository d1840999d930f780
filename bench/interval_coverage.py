"""How often the 95% intervals of 100 seeded OOK sweeps hold the BER that quadrature gives."""

import numpy as np
from gnuradio.uavfso.lab import ber_sweep

# (fading, SNR in dB, importance sampling)
LINKS = [
    ("none", 13, False),
    ("iid", 20, False),
    ("block", 20, False),
    ("correlated", 20, False),
    ("block", 146, True),
]


def main() -> None:
    print("| Fading | SNR | Intervals that hold the truth | Width over that of the runs' spread |")
    print("|---|---|---|---|")
    for fading, snr_db, weighted in LINKS:
        settings = {"fading": fading, "csi": True, "importance_sampling": weighted, "workers": 1}
        points = [ber_sweep("ook", snr_db, seed=seed, **settings)[0] for seed in range(100)]
        ber, low, high, truth = (
            np.array([point[key] for point in points])
            for key in ("ber", "ci_low", "ci_high", "theory_ber")
        )
        covered = np.count_nonzero((low <= truth) & (truth <= high))
        width = np.mean(high - low) / (2 * 1.96 * ber.std(ddof=1))
        name = f"`{fading}`" + ", importance sampling" * weighted
        print(f"| {name} | {snr_db} dB | {covered} of 100 | {width:.2f} |")


if __name__ == "__main__":
    main()
