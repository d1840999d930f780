"""Reading missions: CSV files against pandas alone, and the command end to end."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from gnuradio.uavfso.telemetry import load_mission
from harness import Row, best_rate, report

_COMMAND = "from gnuradio.uavfso.cli import main; raise SystemExit(main())"
_LAYOUTS = {"seconds": {}, "dates and decimal commas": {"sep": ";", "decimal": ","}}


def _write(path: Path, count: int, dated: bool, layout: dict[str, str]) -> None:
    rng = np.random.default_rng(0)
    seconds = np.arange(count)
    columns = {
        "time": np.datetime64("2021-06-01T00:00:00") + seconds if dated else seconds,
        "Distance (m)": rng.uniform(1e3, 5e3, count),
        "Visibility (km)": rng.uniform(1, 10, count),
        "Cn2_3m": 10 ** rng.uniform(-16, -13, count),
        "sigma_s [cm]": rng.uniform(1, 5, count),
        "sigma_a [mrad]": rng.uniform(2, 5, count),
    }
    pd.DataFrame(columns).to_csv(path, index=False, float_format="%.6g", **layout)


def measure() -> list[Row]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "log.csv"
        for count in (100_000, 1_000_000):
            size = f"{count:,} rows"
            for name, layout in _LAYOUTS.items():
                _write(path, count, bool(layout), layout)
                rate = best_rate(partial(load_mission, path), count)
                dates = ["time"] if layout else None
                peer = best_rate(partial(pd.read_csv, path, parse_dates=dates, **layout), count)
                rows.append(Row(f"CSV, {name}", "Python", size, rate, "rows/s", "pandas", peer))
            command = [sys.executable, "-c", _COMMAND, "env", str(path)]
            run = partial(subprocess.run, command, check=True, capture_output=True)
            rows.append(Row(f"CSV, {name}", "command", size, best_rate(run, count), "rows/s"))
    return rows


if __name__ == "__main__":
    report(measure())
