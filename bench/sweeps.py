"""BER sweeps: one core against Sionna, two workers against one, and the command.

Set SIONNA_PYTHON to the interpreter of an environment that has Sionna, to measure the peer too.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from gnuradio.uavfso.lab import ber_sweep
from gnuradio.uavfso.modems.classical.ldpc import Ldpc
from gnuradio.uavfso.physics.theory import gain_distribution
from harness import Row, best_rate, one_core, report

# (modem, SNR in dB, bits, Sionna's source of gains, its fastest mode and batch size)
CHAINS = [
    ("ook", 10, 10**8, "drawn", "eager,256"),
    ("ook", 10, 10**8, "table", "eager,256"),
    ("ldpc", 11, 10**7, "table", "eager,128"),
    ("viterbi", 8, 10**7, "table", "eager,2048"),
]


def sweep_rate(modem: str, snr_db: float, bits: int, workers: int = 1) -> float:
    settings = {"fading": "iid", "csi": True, "min_errors": 0, "seed": 1}
    return best_rate(
        lambda: ber_sweep(modem, snr_db, max_bits=bits, workers=workers, **settings), bits
    )


def command_rate(bits: int) -> float:
    arguments = f"ber --modem ook --fading iid --csi --snr 10 --min-errors 0 --max-bits {bits}"
    script = "import sys; from gnuradio.uavfso.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", script, *arguments.split()]
    return best_rate(lambda: subprocess.run(command, check=True, capture_output=True), bits)


def sionna_rates() -> list[float | None]:
    python = os.environ.get("SIONNA_PYTHON")
    if not python:
        return [None] * len(CHAINS)
    code, entries = Ldpc(), 2**16
    cases = [f"{modem},{snr_db},{gains},{mode}" for modem, snr_db, _, gains, mode in CHAINS]
    with tempfile.TemporaryDirectory() as folder:
        chain = Path(folder) / "chain.npz"
        np.savez(
            chain,
            parity_checks=code.parity_checks,
            generator=code.encode(np.eye(code.block_bits, dtype=np.uint8)),
            gain_quantiles=gain_distribution().quantile((np.arange(entries) + 0.5) / entries),
        )
        peer = Path(__file__).with_name("sionna_peer.py")
        output = subprocess.check_output([python, peer, chain, *cases], text=True)
    return [float(line.split()[0]) for line in output.splitlines()]


def measure() -> list[Row]:
    rows = []
    with one_core():
        for (modem, snr_db, bits, gains, _), peer_rate in zip(CHAINS, sionna_rates(), strict=True):
            peer = f"Sionna sim_ber, {gains} gains" if peer_rate else ""
            rate = sweep_rate(modem, snr_db, bits)
            rows.append(
                Row(f"sweep, {modem}", "Python", f"{bits:.0e} bits", rate, "bit/s", peer, peer_rate)
            )
        rows.append(
            Row("sweep, ook", "Python", "1e+05 bits", sweep_rate("ook", 10, 10**5), "bit/s")
        )
    bits = 5 * 10**7
    one, two = (sweep_rate("ldpc", 11, bits, workers) for workers in (1, 2))
    rows.append(
        Row("sweep, ldpc, 2 workers", "Python", f"{bits:.0e} bits", two, "bit/s", "1 worker", one)
    )
    for bits in (10**5, 5 * 10**8):
        rows.append(Row("sweep, ook", "command", f"{bits:.0e} bits", command_rate(bits), "bit/s"))
    return rows


if __name__ == "__main__":
    report(measure())
